//! A benchmark as one HTML file that needs nothing else, and has no script.

use askama::Template;

use super::{Chart, cells, remarks, wording};
use crate::bench::BenchReport;

#[derive(Template)]
#[template(path = "bench/page.html")]
struct BenchPage<'a> {
    run: &'a BenchReport,
}

pub fn html(run: &BenchReport) -> anyhow::Result<String> {
    Ok(BenchPage { run }.render()? + "\n")
}
