//! The report on a terminal: a summary that fits one screen, or with `-v` all that is needed to act on each failure.

mod conclusion;
mod entries;
mod tables;

use entries::Entry;

use super::style::{BAD, BOLD, DIM, DOUBT, TerminalText, of_verdict, paint};
use super::text::{count, wrap};
use super::{Invocation, RunView, changes};
use crate::outcome::ExitStatus;

const SCREEN_LINES: usize = 36;
/// With what goes to standard error, that stays under 15.
const GREEN_LINES: usize = 10;
const LEAD_WIDTH: usize = 100;
const DIFFERENCES_SHOWN: usize = 4;

pub fn render(view: &RunView, invocation: &Invocation) -> String {
    let (mut screen, mut ending) = (TerminalText::default(), TerminalText::default());
    lead(&mut screen, view, invocation);
    conclusion::write(&mut ending, view, invocation);
    let entries = entries::of_run(view, invocation.is_verbose);
    if invocation.is_verbose {
        entries.iter().for_each(|entry| screen.paragraph(&entry.full));
        tables::write(&mut screen, view);
    } else {
        let is_green = view.run.exit_status == ExitStatus::Conforms;
        let lines = if is_green { GREEN_LINES } else { SCREEN_LINES };
        let taken = screen.height() + usize::from(screen.height() > 0) + 1 + ending.height();
        fit(&mut screen, &entries, lines.saturating_sub(taken).max(1));
    }
    screen.paragraph(&ending);
    screen.finish()
}

/// What has changed, before anything else.
fn lead(screen: &mut TerminalText, view: &RunView, invocation: &Invocation) {
    let Some(review) = &view.run.baseline else { return };
    let (accepted, differences) =
        (count(review.accepted.len(), "check"), count(review.differences.len(), "difference"));
    for (tone, line) in changes::lines(&view.run) {
        wrap(&line, LEAD_WIDTH).iter().for_each(|part| screen.line(paint(of_verdict(tone), part)));
    }
    screen.line(format!("{}  {accepted} accepted, {differences}.", paint(BOLD, "BASELINE")));
    let shown = if invocation.is_verbose { usize::MAX } else { DIFFERENCES_SHOWN };
    for difference in review.differences.iter().take(shown) {
        let style = if difference.kind.exit_status() == ExitStatus::Failed { BAD } else { DOUBT };
        screen.line(format!("  - {} {}", paint(style, &difference.check), difference.kind));
    }
}

/// Writes as many entries in full as there is room for and the rest on a line each, in at most `room` lines.
fn fit(screen: &mut TerminalText, entries: &[Entry], room: usize) {
    // In full, an entry adds its own height to its one line, which becomes the empty one after it.
    let all_fit = entries.iter().map(|entry| entry.full.height() + 1).sum::<usize>() <= room + 1;
    let (mut taken, mut brief) = (entries.len(), Vec::new());
    for (index, entry) in entries.iter().enumerate() {
        let fits = index == 0 && entry.full.height() < room || taken + entry.full.height() <= room;
        if all_fit || entry.needs_room && fits {
            taken += entry.full.height();
            screen.paragraph(&entry.full);
        } else {
            brief.push(&entry.brief);
        }
    }
    let left = room.saturating_sub(taken - brief.len());
    let shown = if brief.len() <= left { brief.len() } else { left.saturating_sub(1) };
    let mut list = TerminalText::default();
    brief[..shown].iter().for_each(|line| list.line(line));
    if shown < brief.len() {
        list.line(paint(DIM, format!("… and {} more, which -v shows", brief.len() - shown)));
    }
    screen.paragraph(&list);
}
