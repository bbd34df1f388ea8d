//! An inspection on a terminal. The log comes last, so that `--follow` continues it.

use anstyle::Style;

use super::Inspection;
use super::board::{Board, Task};
use super::log_lines::LogLine;
use super::tail::Tail;
use super::wording::{dollars, joined, padded_dollars};
use crate::report::style::{BAD, BOLD, DIM, DOUBT, GOOD, TerminalText, paint};
use crate::report::text::{clip, count, wrap};

const TASK_TEXT_CHARS: usize = 28;
const DETAIL_CHARS: usize = 80;
/// Of the text in one line of the tail. While following, all of it is shown.
const TEXT_CHARS: usize = 480;

impl Inspection {
    /// With the newest so many tasks, and the last so many lines of the log.
    pub fn terminal(&self, tasks: usize, lines: usize) -> String {
        let (state, mut screen) = (&self.state, TerminalText::default());
        let status = paint(if state.needs_attention { DOUBT } else { GOOD }, &state.status);
        screen.heading(format!("{} {}  {status}", paint(DIM, "Agent"), paint(BOLD, &state.name)));
        state.facts.iter().for_each(|(label, value)| screen.field(label, value));
        screen.field("Read", self.origin());
        match &self.board {
            Ok(board) => self.board(&mut screen, board, tasks),
            Err(reason) => unread(&mut screen, "Board", reason),
        }
        self.spend(&mut screen);
        match &self.tail {
            Ok(tail) => log(&mut screen, tail, lines),
            Err(reason) => unread(&mut screen, "Log", reason),
        }
        screen.finish()
    }

    fn board(&self, screen: &mut TerminalText, board: &Board, shown: usize) {
        let counts = board.counts().into_iter().map(|(status, count)| format!("{count} {status}"));
        let summary = joined([count(board.tasks.len(), "task"), joined(counts, ", ")], ": ");
        screen.heading(format!("{}  {summary}", paint(BOLD, "Board")));
        // What is still open matters more than what has ended since.
        let (open, ended): (Vec<_>, Vec<_>) = board.tasks.iter().partition(|task| task.is_open());
        let tasks: Vec<&Task> = open.into_iter().chain(ended).take(shown).collect();
        let id_width = tasks.iter().map(|task| task.id.chars().count().min(64)).max();
        if let Some(id_width) = id_width {
            let columns =
                format!("{:9} {:19} {:>5} {:>10}  text", "status", "created", "took", "spent");
            screen.line(paint(DIM, format!("  {:id_width$}  {columns}", "task")));
            tasks.iter().for_each(|task| self.task(screen, task, id_width));
        }
        if board.tasks.len() > tasks.len() {
            let rest = board.tasks.len() - tasks.len();
            screen.line(paint(DIM, format!("  and {rest} more, which --tasks N or --html shows")));
        }
        board.omission().iter().for_each(|omission| remark(screen, omission));
    }

    fn task(&self, screen: &mut TerminalText, task: &Task, id_width: usize) {
        let tone = match task.class() {
            "done" => GOOD,
            "failed" | "braked" => BAD,
            "running" | "waiting" => DOUBT,
            _ => Style::new(),
        };
        let is_above = task.is_above(self.state.ceiling);
        let spent = format!("{:>10}", padded_dollars(task.spent));
        screen.line(format!(
            "  {:id_width$}  {} {:19} {:>5} {}  {}",
            without_command(&task.id),
            paint(tone, format!("{:9}", task.status)),
            task.created_text(),
            task.took(),
            paint(if is_above { BAD } else { Style::new() }, spent),
            clip(&task.text, TASK_TEXT_CHARS),
        ));
        let above = if is_above { "above the ceiling" } else { "" };
        let trouble = joined([above.to_owned(), task.trouble.clone()], "; ");
        if !trouble.is_empty() {
            screen.line(paint(DIM, format!("    ↳ {}", clip(&trouble, 110))));
        }
    }

    fn spend(&self, screen: &mut TerminalText) {
        screen.heading(format!("{}  {}", paint(BOLD, "Spend"), self.period()));
        self.state.limits().iter().for_each(|(label, limit)| screen.field(label, limit));
        match &self.spend {
            Ok(spend) => {
                let width = spend.lines.iter().map(|line| line.credits.len()).max().unwrap_or(0);
                for line in &spend.lines {
                    let label = without_command(&line.label);
                    screen.field(&label, format!("{:>width$} {}", line.credits, line.remark));
                }
            }
            Err(reason) => {
                screen.field(
                    "board",
                    format!("{} in this period", dollars(self.spent_on_the_board())),
                );
                remark(screen, &format!("Could not be read: {reason}"));
            }
        }
        self.doubts_about_spend().iter().for_each(|doubt| remark(screen, doubt));
    }
}

fn log(screen: &mut TerminalText, tail: &Tail, shown: usize) {
    let (earlier, last) = tail.lines.split_at(tail.lines.len().saturating_sub(shown));
    let span = match (last.first(), tail.span) {
        (Some(first), Some((_, last))) => format!("events {} to {last}", first.seq),
        (None, Some((_, last))) => format!("up to event {last}"),
        (_, None) => "no events".to_owned(),
    };
    screen.heading(format!("{}  {span}", paint(BOLD, "Log")));
    let mut task = earlier.iter().rev().find_map(|line| line.new_task.clone());
    for line in last {
        let new_task = line.new_task.clone().or(task.take());
        log_line(screen, &LogLine { new_task, ..line.ending(TEXT_CHARS) });
    }
    tail.obstacle.iter().for_each(|obstacle| remark(screen, obstacle));
}

/// Lines of the log, as they continue the tail.
pub fn log_text(lines: impl IntoIterator<Item = LogLine>) -> String {
    let mut screen = TerminalText::default();
    lines.into_iter().for_each(|line| log_line(&mut screen, &line));
    screen.finish()
}

fn log_line(screen: &mut TerminalText, line: &LogLine) {
    if let Some(task) = &line.new_task {
        screen.line(paint(DIM, format!("  task {task}")));
    }
    let tone = match &*line.kind {
        "error" => BAD,
        "text" | "tool_call" | "task_started" | "task_finished" | "delivered" => BOLD,
        _ => DIM,
    };
    let place = paint(DIM, format!("{:>7} {:8}", line.seq, line.time));
    let head = format!("{place}  {}", paint(tone, format!("{:17}", line.kind)));
    let rows = match &*line.kind {
        "text" | "error" => line.detail.lines().flat_map(|row| wrap(row, DETAIL_CHARS)).collect(),
        _ => vec![clip(&line.detail, DETAIL_CHARS)],
    };
    screen.line(format!("{head} {}", rows.first().map_or("", |row| row)));
    for row in rows.iter().skip(1) {
        screen.line(format!("{:35} {}", "", without_command(row)));
    }
}

fn unread(screen: &mut TerminalText, part: &str, reason: &str) {
    screen.heading(paint(BOLD, part));
    remark(screen, &format!("Could not be read: {reason}"));
}

fn remark(screen: &mut TerminalText, text: &str) {
    for row in wrap(text, 110) {
        screen.line(format!("  {}", paint(DOUBT, row)));
    }
}

/// For text that starts a line, where GitHub's runner would obey two colons.
fn without_command(text: &str) -> String {
    let rest = text.trim_start().strip_prefix("::");
    rest.map_or_else(|| text.to_owned(), |rest| format!("\\u{{3a}}:{rest}"))
}
