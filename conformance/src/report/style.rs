//! The look of everything that is printed to a terminal.

use std::fmt::Display;

use anstyle::{AnsiColor, Style};

use super::text::wrap;
use crate::outcome::Verdict;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const DOUBT: Style = AnsiColor::Yellow.on_default().bold();

pub const WIDTH: usize = 100;
const LABEL_WIDTH: usize = 11;
pub const VALUE_WIDTH: usize = WIDTH - LABEL_WIDTH - 3;

pub fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

pub fn of_verdict(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Pass => GOOD,
        Verdict::Fail => BAD,
        Verdict::Skip | Verdict::Inconclusive | Verdict::Error => DOUBT,
    }
}

/// Styled text, built a line at a time.
#[derive(Default)]
pub struct TerminalText(String);

impl TerminalText {
    pub fn line(&mut self, text: impl AsRef<str>) {
        self.0.push_str(text.as_ref().trim_end());
        self.0.push('\n');
    }

    /// A line with an empty one before it.
    pub fn heading(&mut self, text: impl AsRef<str>) {
        if !self.0.is_empty() {
            self.line("");
        }
        self.line(text);
    }

    /// A labelled value that stays on one line, so that it can be copied.
    pub fn field(&mut self, label: &str, value: impl Display) {
        self.line(format!("  {} {value}", paint(DIM, format!("{label:LABEL_WIDTH$}"))));
    }

    /// A labelled paragraph.
    pub fn prose(&mut self, label: &str, text: &str) {
        for (index, line) in wrap(text, VALUE_WIDTH).iter().enumerate() {
            self.field(if index == 0 { label } else { "" }, line);
        }
    }

    /// Other text, if there is any, with an empty line before it.
    pub fn paragraph(&mut self, other: &Self) {
        if !other.0.is_empty() {
            self.heading(&other.0);
        }
    }

    /// How many lines it has.
    pub fn height(&self) -> usize {
        self.0.lines().count()
    }

    pub fn finish(self) -> String {
        self.0
    }
}
