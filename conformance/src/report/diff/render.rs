//! A comparison in each format. Only JSON and HTML hold every row.

use askama::Template;

use super::model::{Diff, Trend, groups, totals};
use crate::report::style::{BOLD, DIM, TerminalText, of_verdict, paint};
use crate::report::text::{clip, wrap};

/// Of each section and kind of change.
const ROWS_ON_A_TERMINAL: usize = 5;
/// Markdown shows no more, and HTML folds a longer one.
const LONG_LIST: usize = 50;
const PROSE_WIDTH: usize = 86;

#[derive(Template)]
#[template(path = "diff/page.html")]
struct DiffPage<'a> {
    diff: &'a Diff,
}

#[derive(Template)]
#[template(path = "diff/summary.md")]
struct DiffSummary<'a> {
    diff: &'a Diff,
}

impl Diff {
    pub fn to_json(&self) -> serde_json::Result<String> {
        Ok(serde_json::to_string_pretty(self)? + "\n")
    }

    pub fn to_html(&self) -> askama::Result<String> {
        Ok(DiffPage { diff: self }.render()? + "\n")
    }

    pub fn to_markdown(&self) -> askama::Result<String> {
        Ok(DiffSummary { diff: self }.render()? + "\n")
    }

    /// Has ANSI styles.
    pub fn to_terminal(&self) -> String {
        let mut screen = TerminalText::default();
        for (name, rows) in self.sections() {
            screen.heading(format!("{}  {}", paint(BOLD, name.to_uppercase()), totals(rows)));
            for (change, rows) in groups(rows) {
                // Every defect is named, since there are few and they say the most.
                let limit = if name == "Defects" { LONG_LIST } else { ROWS_ON_A_TERMINAL };
                let (shown, rest) = rows.split_at(rows.len().min(limit));
                let label = paint(of_verdict(change.tone()), format!("{change}:"));
                let more = (!rest.is_empty()).then(|| format!("and {} more", rest.len()));
                if change == Trend::Unchanged {
                    let ids: Vec<_> = shown.iter().map(|row| row.id.clone()).chain(more).collect();
                    let mut lines = wrap(&ids.join(", "), PROSE_WIDTH).into_iter();
                    screen.line(format!("  {label} {}", lines.next().unwrap_or_default()));
                    lines.for_each(|line| screen.line(format!("      {line}")));
                    continue;
                }
                for row in shown {
                    screen.line(format!("  {label} {}  {}", row.id, paint(DIM, &row.title)));
                    let detail = wrap(&clip(&row.detail, 2 * PROSE_WIDTH - 20), PROSE_WIDTH);
                    detail.iter().for_each(|line| screen.line(format!("      {line}")));
                }
                if let Some(more) = more {
                    screen.line(format!("  {label} {more}, which --html shows"));
                }
            }
        }
        let headline = paint(of_verdict(self.exit_status.tone()), self.headline().to_uppercase());
        screen.heading(format!("{headline}  {}", self.doubt.as_deref().unwrap_or_default()));
        for (label, run) in self.runs() {
            screen.prose(&format!("{} run", label.to_lowercase()), &run);
        }
        screen.finish()
    }
}
