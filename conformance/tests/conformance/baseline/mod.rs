//! `--baseline` and `--write-baseline`.

mod causes;
mod command;
mod file;
mod rules;

use agents_conformance::outcome::{CheckResult, ExitStatus, Run, Verdict};
use agents_conformance::report::{self, Format};
use agents_conformance::runner::baseline::Baseline;

use crate::reports::render;
use crate::reports::sample::{check, failure};

const ID: &str = "events/kind-filter";
const DEFECT: &str = "kind-filter-ignored";

fn ending(verdict: Verdict) -> CheckResult {
    match verdict {
        Verdict::Fail => failure(ID, "EVENT-3", Some(DEFECT)),
        _ => check(ID, "EVENT-3", verdict),
    }
}

/// A run of this check beside one that passes.
fn run_of(result: CheckResult) -> Run {
    Run::of(vec![result, check("tasks/body", "TASK-1", Verdict::Pass)])
}

fn written_from(result: CheckResult) -> Baseline {
    Baseline::default().updated(&run_of(result), |_| true)
}

/// Also holds JUnit to the same answer, since some pipelines gate on that file alone.
fn judged(baseline: &Baseline, mut run: Run) -> Run {
    baseline.judge(&mut run, |id| id != "events/renamed");
    let junit = render(Format::Junit, &run);
    let is_red = junit.contains("<failure") || junit.contains("<error");
    assert_eq!(is_red, run.exit_status != ExitStatus::Conforms, "{junit}");
    run
}

fn changes(run: &Run) -> String {
    let lines: Vec<_> = report::changes::lines(run).into_iter().map(|(_, line)| line).collect();
    lines.join("; ")
}
