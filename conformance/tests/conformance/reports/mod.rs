//! The reports, rendered from made-up runs.

mod browser;
mod coverage;
mod golden;
mod hostile;
mod outside_tools;
pub mod sample;
mod summary;

use agents_conformance::outcome::Run;
use agents_conformance::report::{self, Format, Invocation};

/// The report as it is written to a file or a pipe.
pub fn render(format: Format, run: &Run) -> String {
    unstyled(&format.render(run).unwrap())
}

/// The terminal's report under `-v`.
pub fn verbose(run: &Run) -> String {
    let invocation = Invocation { command: "check".into(), is_verbose: true, ..Default::default() };
    unstyled(&report::terminal(run, &invocation).unwrap())
}

fn unstyled(report: &str) -> String {
    regex_lite::Regex::new("\x1b\\[[0-9]+m").unwrap().replace_all(report, "").into_owned()
}
