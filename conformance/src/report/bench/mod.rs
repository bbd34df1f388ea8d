//! A benchmark, written out as a table, as JSON, as Markdown and as a page with charts.

mod cells;
mod chart;
mod html;
mod markdown;
mod numbers;
mod remarks;
mod terminal;
mod wording;

pub use chart::Chart;
pub use html::html;
pub use markdown::markdown;
pub use numbers::amount;
pub use terminal::table;

pub fn json(run: &crate::bench::BenchReport) -> anyhow::Result<String> {
    Ok(serde_json::to_string_pretty(run)? + "\n")
}
