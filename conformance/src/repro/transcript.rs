//! A fault's steps on a terminal, each with what the server under test answered and what a conforming one does.

use agents_fixtures::{Generated, InstantFormat, Signing, Step};
use serde_json::json;

use super::{Fault, Observation, ReproResult, ReproVerdict};
use crate::report::style::{BAD, BOLD, DOUBT, GOOD, TerminalText, paint};
use crate::report::text::{clip, visible};
use crate::steps::variables::unquoted;

const LINE_LIMIT: usize = 400;

/// The steps alone, unplayed.
pub fn listing(fault: &Fault) -> String {
    let mut screen = introduce(fault);
    for (index, step) in fault.repro.steps.iter().enumerate() {
        show_request(&mut screen, index, step);
        screen.prose("conforming", &conforming_answer(step));
    }
    if !fault.repro.steps.iter().any(Step::judges) {
        screen.heading("No step can judge this fault by itself: compare the last answer with what was expected.");
    }
    screen.finish()
}

/// `tested` comes with the word that labels it. A build with no reference server has no `conforming`.
pub fn transcript(
    fault: &Fault,
    (name, tested): (&str, &ReproResult),
    conforming: Option<&ReproResult>,
) -> String {
    let mut screen = introduce(fault);
    for (index, seen) in &tested.observations {
        let step = &fault.repro.steps[*index];
        show_request(&mut screen, *index, step);
        let beside = conforming.and_then(|played| played.observations.get(index));
        if beside.is_some() && step.expect.is_some() {
            screen.field("expect", conforming_answer(step));
        }
        match beside {
            Some(expected) if expected.line == seen.line && seen.verdict.is_none() => {
                screen.field("both", answer(seen))
            }
            Some(expected) => {
                screen.field("conforming", answer(expected));
                screen.field(name, answer(seen));
            }
            None => {
                screen.prose("conforming", &conforming_answer(step));
                screen.field(name, answer(seen));
            }
        }
    }
    screen.heading(match &tested.verdict {
        ReproVerdict::Present => {
            format!("{}  The server under test has this defect.", paint(BAD, "PRESENT"))
        }
        ReproVerdict::Fixed => {
            format!("{}  The server under test does not have this defect.", paint(GOOD, "ABSENT"))
        }
        ReproVerdict::CannotTell(reason) => {
            format!("{}  Because {}.", paint(DOUBT, "CANNOT TELL"), visible(reason))
        }
    });
    screen.finish()
}

fn introduce(fault: &Fault) -> TerminalText {
    let mut screen = TerminalText::default();
    screen.line(format!("DEFECT {}  {}", paint(BOLD, &fault.id), fault.title));
    fault.clauses.iter().for_each(|clause| screen.prose(&clause.id, &clause.text));
    fault.account.iter().for_each(|(label, text)| screen.prose(label, text));
    screen
}

fn show_request(screen: &mut TerminalText, index: usize, step: &Step) {
    let moment = if step.races { " At the same moment as the step before." } else { "" };
    screen.heading(paint(BOLD, format!("{}. {}{moment}", index + 1, line(&step.say))));
    for (index, text) in request_lines(step).iter().enumerate() {
        screen.field(if index == 0 { "request" } else { "" }, text);
    }
}

/// The request, and then all else that the step does with it. Safe to print.
pub(super) fn request_lines(step: &Step) -> Vec<String> {
    let mut lines = vec![format!("{} {}", step.method, step.path)];
    lines.extend(step.headers.iter().map(|(name, value)| format!("{name}: {value}")));
    lines.extend(step.written_body().map(|body| unquoted(&body)));
    lines.extend(
        step.set.iter().map(|(name, value)| format!("where ${name} is {}", in_words(value))),
    );
    lines.extend(step.key.iter().map(|variable| format!("with the key ${variable}")));
    lines.extend(step.is_keyless.then(|| "with no key".to_owned()));
    lines.extend(step.secret.iter().map(|secret| format!("signed with {secret}")));
    lines.extend((step.signing != Signing::default()).then(|| json!(step.signing).to_string()));
    lines.extend(step.paged_by.iter().map(|_| "and each further page".to_owned()));
    let is_plain = |field: &str| field == "id" || field.ends_with(".id");
    let kept = step.keep.iter().filter(|(_, field)| !is_plain(field));
    lines.extend(kept.map(|(name, field)| format!("keeping {field} as ${name}")));
    lines.iter().map(|text| line(text)).collect()
}

fn in_words(generated: &Generated) -> String {
    match generated {
        Generated::Repeat { text, times } => format!("{} × {times}", json!(text)),
        Generated::Instant { seconds_ahead, format: InstantFormat::Cron } => {
            format!("the minute that is {seconds_ahead} s from now")
        }
        Generated::Instant { seconds_ahead, .. } => format!("{seconds_ahead} s from now"),
    }
}

pub(super) fn conforming_answer(step: &Step) -> String {
    let stated = step.expect.as_ref().map(|assertion| unquoted(&assertion.to_string()));
    line(&stated.unwrap_or_else(|| step.conforming.join(" or ")))
}

fn line(text: &str) -> String {
    visible(&clip(text, LINE_LIMIT))
}

fn answer(observation: &Observation) -> String {
    let line = line(&observation.line);
    match observation.verdict {
        Some(ReproVerdict::Present) => paint(BAD, format!("{line}  ← the defect")),
        Some(ReproVerdict::Fixed) => paint(GOOD, line),
        Some(ReproVerdict::CannotTell(_)) => paint(DOUBT, format!("{line}  ← neither")),
        None => line,
    }
}
