//! A benchmark on a terminal.

use super::cells::{self, CHANGE_COLUMNS, COLUMNS};
use super::{remarks, wording};
use crate::bench::{BenchReport, Comparison, MetricVerdict, WorkloadStatus};
use crate::outcome::ExitStatus;
use crate::report::style::{BAD, BOLD, DIM, DOUBT, GOOD, TerminalText, paint};

const WIDTHS: [usize; 8] = [16, 6, 8, 9, 9, 8, 12, 11];
const CHANGE_WIDTHS: [usize; 5] = [10, 15, 15, 7, 16];

/// Has ANSI styles. Print it through `anstream`, which drops them where they are not wanted.
pub fn table(run: &BenchReport) -> String {
    let mut text = TerminalText::default();
    let names = run.workloads.iter().map(|result| cells::name(result).chars().count());
    let name_width = names.fold("workload".len(), usize::max);
    text.line(paint(BOLD, row("workload", name_width, &COLUMNS, &WIDTHS)));
    for result in &run.workloads {
        let name = cells::name(result);
        let style = if result.status == WorkloadStatus::Failed { BAD } else { DOUBT };
        let status = paint(style, format!("{:>1$}", result.status, WIDTHS[0]));
        text.line(match &result.measurement {
            Some(measured) => row(&name, name_width, &cells::figures(result, measured), &WIDTHS),
            None => format!("{name:name_width$} {status}"),
        });
    }
    for footnote in wording::footnotes(run) {
        text.line(paint(DIM, footnote));
    }
    text.line("");
    for results in run.by_workload() {
        text.prose(&results[0].workload.to_string(), &remarks::of(run, results));
    }
    if let Some(comparison) = &run.comparison {
        changes(&mut text, comparison, name_width);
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

fn changes(text: &mut TerminalText, comparison: &Comparison, name_width: usize) {
    let header = row("workload", name_width, &CHANGE_COLUMNS, &CHANGE_WIDTHS);
    text.heading(paint(BOLD, format!("{header}  finding")));
    for change in &comparison.changes {
        let style = match change.finding {
            MetricVerdict::Steady | MetricVerdict::Unjudged => DIM,
            MetricVerdict::Improved => GOOD,
            MetricVerdict::Regressed => BAD,
            MetricVerdict::Inconclusive => DOUBT,
        };
        let (name, figures) = (cells::change_name(change), cells::change_figures(change));
        let figures = row(&name, name_width, &figures, &CHANGE_WIDTHS);
        let reason = change.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
        text.line(format!("{figures}  {}{reason}", paint(style, change.finding)));
    }
    text.line(paint(DIM, wording::comparison_note(comparison)));
}

fn row(name: &str, name_width: usize, cells: &[impl AsRef<str>], widths: &[usize]) -> String {
    let cells = cells.iter().zip(widths).map(|(cell, width)| format!(" {:>width$}", cell.as_ref()));
    format!("{name:name_width$}{}", cells.collect::<String>())
}
