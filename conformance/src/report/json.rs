//! The JSON report: the run as it is, and its findings and coverage, which follow from it.

use serde::Serialize;

use super::coverage::Coverage;
use crate::outcome::{Diagnosis, Run, RunFinding, Verdict};

#[derive(Serialize)]
struct JsonReport {
    #[serde(flatten)]
    run: Run,
    findings: Vec<RunFinding>,
    coverage: Coverage,
}

pub fn render(run: &Run) -> serde_json::Result<String> {
    let (diagnosis, coverage, mut run) = (Diagnosis::of(run), Coverage::of(run), run.clone());
    for check in run.checks.iter_mut().filter(|check| check.verdict != Verdict::Skip) {
        check.hidden_by = diagnosis.hidden_by(check).map(|finding| finding.clause.clone());
    }
    let report = JsonReport { run, findings: diagnosis.findings, coverage };
    Ok(serde_json::to_string_pretty(&report)? + "\n")
}
