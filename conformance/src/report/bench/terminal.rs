//! A benchmark on a terminal.

use super::wording::{self, CHANGE_COLUMNS, COLUMNS, FEW_SAMPLES};
use crate::bench::{BenchReport, Comparison, MetricVerdict, WorkloadStatus};
use crate::outcome::ExitStatus;
use crate::report::style::{BAD, BOLD, DIM, DOUBT, GOOD, TerminalText, paint};

const NAME_WIDTH: usize = 12;
const WIDTHS: [usize; 7] = [16, 9, 9, 9, 8, 12, 11];
const CHANGE_WIDTHS: [usize; 4] = [11, 16, 16, 9];

/// Has ANSI styles. Print it through `anstream`, which drops them where they are not wanted.
pub fn table(run: &BenchReport) -> String {
    let mut text = TerminalText::default();
    text.line(paint(BOLD, row("workload", &COLUMNS, &WIDTHS)));
    for result in &run.workloads {
        let name = result.workload.to_string();
        let style = if result.status == WorkloadStatus::Failed { BAD } else { DOUBT };
        let status = paint(style, format!("{:>1$}", result.status, WIDTHS[0]));
        text.line(match &result.measurement {
            Some(measured) => row(&name, &wording::cells(result, measured), &WIDTHS),
            None => format!("{name:NAME_WIDTH$} {status}"),
        });
    }
    if wording::has_few_samples(run) {
        text.line(paint(DIM, FEW_SAMPLES));
    }
    text.line("");
    for result in &run.workloads {
        text.prose(&result.workload.to_string(), &wording::remarks(result));
    }
    if let Some(comparison) = &run.comparison {
        changes(&mut text, comparison);
    }
    let style = match run.exit_status {
        ExitStatus::Conforms => GOOD,
        ExitStatus::Failed => BAD,
        _ => DOUBT,
    };
    text.heading(paint(style, wording::headline(run)));
    for (label, value) in wording::facts(run) {
        text.field(label, value);
    }
    text.finish()
}

fn changes(text: &mut TerminalText, comparison: &Comparison) {
    let header = row("workload", &CHANGE_COLUMNS, &CHANGE_WIDTHS);
    let threshold = comparison.threshold_percent;
    text.heading(paint(BOLD, format!("{header}  at a threshold of {threshold}%")));
    for change in &comparison.changes {
        let style = match change.finding {
            MetricVerdict::Steady | MetricVerdict::Unjudged => DIM,
            MetricVerdict::Improved => GOOD,
            MetricVerdict::Regressed => BAD,
            MetricVerdict::Inconclusive => DOUBT,
        };
        let figures =
            row(&change.workload.to_string(), &wording::change_cells(change), &CHANGE_WIDTHS);
        let reason = change.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
        text.line(format!("{figures}  {}{reason}", paint(style, change.finding)));
    }
}

fn row(name: &str, cells: &[impl AsRef<str>], widths: &[usize]) -> String {
    let cells = cells.iter().zip(widths).map(|(cell, width)| format!(" {:>width$}", cell.as_ref()));
    format!("{name:NAME_WIDTH$}{}", cells.collect::<String>())
}
