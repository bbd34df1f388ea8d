//! A benchmark, written out as a table, as JSON and as a page with plots.

mod figures;
mod plot;
mod terminal;
mod wording;

use askama::Template;
pub use terminal::table;

use crate::bench::{Benchmark, Measurement, WorkloadResult};
use plot::Plot;

pub fn json(run: &Benchmark) -> anyhow::Result<String> {
    Ok(serde_json::to_string_pretty(run)? + "\n")
}

#[derive(Template)]
#[template(path = "bench/page.html")]
struct Page<'a> {
    run: &'a Benchmark,
}

/// One file that needs nothing else, and has no script.
pub fn html(run: &Benchmark) -> anyhow::Result<String> {
    Ok(Page { run }.render()? + "\n")
}

impl Page<'_> {
    fn plots(&self, result: &WorkloadResult, measured: &Measurement) -> [Plot; 2] {
        [Plot::throughput(measured, result.workload.unit()), Plot::latency(&measured.latency_us)]
    }
}
