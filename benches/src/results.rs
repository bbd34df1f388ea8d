//! Each system's rates at its best setting, as a Markdown table and as a chart.

use std::collections::BTreeMap;

use agents_conformance::report::bench::{Chart, amount};

use crate::plan::{Rates, Workload};

struct Row {
    system: String,
    setting: String,
    rates: Rates,
}

/// A workload's rows are in the order in which the systems ran.
#[derive(Default)]
pub struct Results(BTreeMap<Workload, Vec<Row>>);

impl Results {
    pub fn add(&mut self, workload: Workload, system: &str, setting: &str, rates: Rates) {
        eprintln!("{}: {system}, {setting}: {:.0} a second", workload.title(), rates.median);
        let row = Row { system: system.to_owned(), setting: setting.to_owned(), rates };
        let rows = self.0.entry(workload).or_default();
        match rows.iter_mut().find(|best| best.system == system) {
            Some(best) if best.rates.median < rates.median => *best = row,
            Some(_) => {}
            None => rows.push(row),
        }
    }

    pub fn print_table(&self) {
        println!("| workload | system | setting | a second | range | the first row is |");
        println!("|---|---|---|--:|--:|---|");
        for (workload, rows) in &self.0 {
            for (index, Row { system, setting, rates }) in rows.iter().enumerate() {
                let (title, ratio) = match index {
                    0 => (workload.title(), String::new()),
                    _ => ("", format!("{:.2}x {system}", rows[0].rates.median / rates.median)),
                };
                let [median, min, max] = [rates.median, rates.min, rates.max].map(amount);
                println!("| {title} | {system} | {setting} | {median} | {min}–{max} | {ratio} |");
            }
        }
    }

    /// As SVG. The filtered replay is left out, since it has no peer.
    pub fn chart(&self) -> String {
        let compared = self.0.iter().filter(|(workload, _)| **workload != Workload::Filtered);
        Chart::stack(compared.map(|(workload, rows)| {
            let bars: Vec<_> = rows.iter().map(|row| (&*row.system, row.rates.median)).collect();
            Chart::bars(workload.title(), &bars)
        }))
    }
}
