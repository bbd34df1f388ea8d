//! Compliance by area and by clause. Only a pass counts toward it: a check that did not run proves nothing.

use agents_fixtures::{Area, Clause};

use crate::outcome::{CheckResult, Run, Verdict};

pub struct AreaCompliance<'a> {
    pub area: &'static Area,
    /// A check belongs to the area of its first clause.
    pub checks: Vec<&'a CheckResult>,
    /// The documented clauses.
    pub clauses: Vec<(&'static Clause, ClauseStatus)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum ClauseStatus {
    /// Every check of it passed.
    Holds,
    Broken,
    /// Nothing contradicts it, but some check of it did not pass.
    Open,
    /// No check of it was in the run.
    Unchecked,
}

impl AreaCompliance<'_> {
    pub fn count(&self, verdict: Verdict) -> usize {
        self.checks.iter().filter(|check| check.verdict == verdict).count()
    }

    /// Such as "7/9", or a dash where only other areas' checks touched this one.
    pub fn passed(&self) -> String {
        match self.checks.len() {
            0 => "–".to_owned(),
            all => format!("{}/{all}", self.count(Verdict::Pass)),
        }
    }

    /// The ids of the clauses that stand so, with commas between them.
    pub fn ids(&self, wanted: ClauseStatus) -> String {
        let clauses = self.clauses.iter().filter(|(_, status)| *status == wanted);
        clauses.map(|(clause, _)| clause.id.as_str()).collect::<Vec<_>>().join(", ")
    }
}

/// The areas that the run touched, in the contract's order.
pub fn by_area(run: &Run) -> Vec<AreaCompliance<'_>> {
    let areas = agents_fixtures::areas().iter().map(|area| {
        let belongs = |check: &&CheckResult| {
            area.clauses.iter().any(|clause| check.clauses.first() == Some(&clause.id))
        };
        let documented = area.clauses.iter().filter(|clause| clause.is_documented());
        AreaCompliance {
            area,
            checks: run.checks.iter().filter(belongs).collect(),
            clauses: documented.map(|clause| (clause, status_of(run, clause))).collect(),
        }
    });
    areas
        .filter(|area| area.clauses.iter().any(|(_, status)| *status != ClauseStatus::Unchecked))
        .collect()
}

fn status_of(run: &Run, clause: &Clause) -> ClauseStatus {
    let mut checks =
        run.checks.iter().filter(|check| check.clauses.contains(&clause.id)).peekable();
    if run
        .checks
        .iter()
        .flat_map(|check| &check.mismatches)
        .any(|mismatch| mismatch.clause == clause.id)
    {
        ClauseStatus::Broken
    } else if checks.peek().is_none() {
        ClauseStatus::Unchecked
    } else if checks.all(|check| check.verdict == Verdict::Pass) {
        ClauseStatus::Holds
    } else {
        ClauseStatus::Open
    }
}
