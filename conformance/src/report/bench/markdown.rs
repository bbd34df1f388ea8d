//! A benchmark as a summary for a job's page.

use askama::Template;

use super::{cells, remarks, wording};
use crate::bench::BenchReport;

#[derive(Template)]
#[template(path = "bench/summary.md")]
struct BenchSummary<'a> {
    run: &'a BenchReport,
}

pub fn markdown(run: &BenchReport) -> anyhow::Result<String> {
    Ok(BenchSummary { run }.render()? + "\n")
}
