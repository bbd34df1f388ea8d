//! `--baseline` and `--write-baseline`.

mod command;
mod file;
mod rules;

use agents_conformance::outcome::{CheckResult, Run, Verdict};
use agents_conformance::runner::baseline::Baseline;

use crate::reports::sample::{check, failure};

const ID: &str = "events/kind-filter";

fn ending(verdict: Verdict) -> CheckResult {
    match verdict {
        Verdict::Fail => failure(ID, "EVENT-3", Some("kind-filter-ignored")),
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
