//! A benchmark, written out as a table, as JSON and as a page with charts.

mod chart;
mod html;
mod numbers;
mod terminal;
mod wording;

pub use chart::Chart;
pub use html::html;
pub use numbers::amount;
pub use terminal::table;

pub fn json(run: &crate::bench::BenchReport) -> anyhow::Result<String> {
    Ok(serde_json::to_string_pretty(run)? + "\n")
}
