//! A benchmark on a terminal.

use super::wording::{self, CHANGE_COLUMNS, COLUMNS, FEW_SAMPLES};
use crate::bench::{Benchmark, Comparison, Finding, Status};
use crate::outcome::ExitStatus;
use crate::report::style::{BAD, BOLD, DIM, DOUBT, GOOD, TerminalText, paint};

const NAME_WIDTH: usize = 12;
const WIDTHS: [usize; 7] = [16, 9, 9, 9, 8, 12, 11];
const CHANGE_WIDTHS: [usize; 4] = [11, 16, 16, 9];

/// Has ANSI styles. Print it through `anstream`, which drops them where they are not wanted.
pub fn table(run: &Benchmark) -> String {
    let mut screen = TerminalText::default();
    screen.line(paint(BOLD, row("workload", &COLUMNS, &WIDTHS)));
    for result in &run.workloads {
        let name = result.workload.to_string();
        let style = if result.status == Status::Failed { BAD } else { DOUBT };
        screen.line(match &result.measurement {
            Some(measured) => row(&name, &wording::cells(result, measured), &WIDTHS),
            None => format!(
                "{name:NAME_WIDTH$} {}",
                paint(style, format!("{:>1$}", result.status, WIDTHS[0]))
            ),
        });
    }
    if wording::has_few_samples(run) {
        screen.line(paint(DIM, FEW_SAMPLES));
    }
    screen.line("");
    for result in &run.workloads {
        let remarks =
            result.measurement.as_ref().map(|measured| wording::remarks(result, measured));
        screen.prose(
            &result.workload.to_string(),
            &remarks.unwrap_or_else(|| wording::why_not(result)),
        );
    }
    if let Some(comparison) = &run.comparison {
        changes(&mut screen, comparison);
    }
    let style = match run.exit_status {
        ExitStatus::Conforms => GOOD,
        ExitStatus::Failed => BAD,
        _ => DOUBT,
    };
    screen.heading(paint(style, wording::headline(run)));
    for (label, value) in wording::facts(run) {
        screen.field(label, value);
    }
    screen.finish()
}

fn changes(screen: &mut TerminalText, comparison: &Comparison) {
    let header = row("workload", &CHANGE_COLUMNS, &CHANGE_WIDTHS);
    screen.heading(paint(
        BOLD,
        format!("{header}  at a threshold of {}%", comparison.threshold_percent),
    ));
    for change in &comparison.changes {
        let style = match change.finding {
            Finding::Steady | Finding::Unjudged => DIM,
            Finding::Improved => GOOD,
            Finding::Regressed => BAD,
            Finding::Inconclusive => DOUBT,
        };
        let figures =
            row(&change.workload.to_string(), &wording::change_cells(change), &CHANGE_WIDTHS);
        let reason = change.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
        screen.line(format!("{figures}  {}{reason}", paint(style, change.finding)));
    }
}

fn row(name: &str, cells: &[impl AsRef<str>], widths: &[usize]) -> String {
    let cells = cells.iter().zip(widths).map(|(cell, width)| format!(" {:>width$}", cell.as_ref()));
    format!("{name:NAME_WIDTH$}{}", cells.collect::<String>())
}
