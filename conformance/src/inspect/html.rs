//! An inspection as one HTML file that needs nothing else, and has no script.

use askama::Template;

use super::charts::Charts;
use super::{Inspection, wording};

/// Of the text in one line of the log.
const TEXT_CHARS: usize = 8_000;

#[derive(Template)]
#[template(path = "inspect/page.html")]
struct InspectionPage<'a> {
    seen: &'a Inspection,
    /// None if no task has a date.
    charts: Option<Charts>,
}

impl Inspection {
    pub fn html(&self) -> anyhow::Result<String> {
        Ok(InspectionPage { seen: self, charts: Charts::of(self) }.render()? + "\n")
    }
}
