//! What a run says about each documented defect, to be set beside the vendor's measurement.

use agents_fixtures::Defect;

use crate::outcome::{CheckResult, Run, Verdict};

pub struct DefectEvidence<'a> {
    pub defect: &'static Defect,
    pub presence: DefectPresence,
    /// The checks that named it.
    pub checks: Vec<&'a CheckResult>,
    /// What this run measured where the vendor did.
    pub figures: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum DefectPresence {
    Found,
    /// Some check that looks for it reached no verdict, or none passed.
    Unknown,
    Absent,
}

/// The defects that the run found or looked for: those that it found first.
pub fn looked_for(run: &Run) -> Vec<DefectEvidence<'_>> {
    let mut looked_for: Vec<_> =
        agents_fixtures::defects().iter().filter_map(|defect| evidence_for(run, defect)).collect();
    looked_for.sort_by_key(|seen| seen.presence);
    looked_for
}

pub fn found(run: &Run) -> Vec<DefectEvidence<'_>> {
    looked_for(run).into_iter().filter(|seen| seen.presence == DefectPresence::Found).collect()
}

fn evidence_for<'a>(run: &'a Run, defect: &'static Defect) -> Option<DefectEvidence<'a>> {
    let checks: Vec<_> =
        run.checks.iter().filter(|check| check.defects.contains(&defect.id)).collect();
    let looked: Vec<_> =
        run.checks.iter().filter(|check| check.looks_for.contains(&defect.id)).collect();
    let presence = if !checks.is_empty() {
        DefectPresence::Found
    } else if looked.is_empty() {
        return None;
    } else if looked.iter().any(|check| check.verdict == Verdict::Pass)
        && looked.iter().all(|check| matches!(check.verdict, Verdict::Pass | Verdict::Fail))
    {
        DefectPresence::Absent
    } else {
        DefectPresence::Unknown
    };
    let is_about = |named: &Option<String>| named.as_ref() == Some(&defect.id);
    let measured = run
        .checks
        .iter()
        .flat_map(|check| &check.figures)
        .filter(|figure| is_about(&figure.defect));
    let mut figures: Vec<_> =
        measured.map(|figure| format!("{}: {}", figure.label, figure.value)).collect();
    if figures.is_empty() {
        let first = checks
            .iter()
            .flat_map(|check| &check.mismatches)
            .find(|mismatch| is_about(&mismatch.defect));
        figures.extend(first.map(|mismatch| format!("{}: {}", mismatch.subject, mismatch.actual)));
    }
    Some(DefectEvidence { defect, presence, checks, figures })
}
