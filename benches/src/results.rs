//! Each system's figures at its best setting, as a Markdown table and as a chart.

use std::collections::BTreeMap;

use agents_conformance::report::bench::{Chart, amount};

use crate::plan::{Spread, Workload};

struct Row {
    system: String,
    setting: String,
    figure: Spread,
}

/// A workload's rows are in the order in which the systems ran.
#[derive(Default)]
pub struct Results(BTreeMap<Workload, Vec<Row>>);

impl Results {
    pub fn add(&mut self, workload: Workload, system: &str, setting: &str, figure: Spread) {
        let median = shown(workload, figure.median);
        eprintln!("{}: {system}, {setting}: {median}", workload.title());
        let row = Row { system: system.to_owned(), setting: setting.to_owned(), figure };
        let rows = self.0.entry(workload).or_default();
        match rows.iter_mut().find(|best| best.system == system) {
            Some(best) if lead(workload, &row, best) > 1.0 => *best = row,
            Some(_) => {}
            None => rows.push(row),
        }
    }

    pub fn print_table(&self) {
        println!("| workload | system | setting | median | range | the first row's lead |");
        println!("|---|---|---|--:|--:|--:|");
        for (&workload, rows) in &self.0 {
            for (index, row @ Row { system, setting, figure }) in rows.iter().enumerate() {
                let (title, lead) = match index {
                    0 => (workload.title(), String::new()),
                    _ => ("", format!("{:.2}x", lead(workload, &rows[0], row))),
                };
                let [median, min, max] =
                    [figure.median, figure.min, figure.max].map(|each| shown(workload, each));
                println!("| {title} | {system} | {setting} | {median} | {min}–{max} | {lead} |");
            }
        }
    }

    /// As SVG: the rates that have peers.
    pub fn chart(&self) -> String {
        let compared = self.0.iter().filter(|(workload, _)| {
            !workload.is_delay() && !matches!(workload, Workload::Filtered | Workload::Scattered)
        });
        Chart::stack(compared.map(|(workload, rows)| {
            let bars: Vec<_> = rows.iter().map(|row| (&*row.system, row.figure.median)).collect();
            Chart::bars(workload.title(), &bars)
        }))
    }
}

/// How many times as good `row` is as `other`.
fn lead(workload: Workload, row: &Row, other: &Row) -> f64 {
    let ratio = row.figure.median / other.figure.median;
    if workload.is_delay() { ratio.recip() } else { ratio }
}

fn shown(workload: Workload, figure: f64) -> String {
    if workload.is_delay() { format!("{figure:.0} ms") } else { amount(figure) }
}
