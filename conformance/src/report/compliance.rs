//! A run's checks and clauses, area by area.

use agents_fixtures::{Area, Clause};

use super::RunView;
use super::coverage::ClauseStatus;
use crate::outcome::{CheckResult, Verdict};

pub struct AreaCompliance<'a> {
    pub area: &'static Area,
    /// A check belongs to the area of its first clause.
    pub checks: Vec<&'a CheckResult>,
    /// The documented clauses.
    pub clauses: Vec<(&'static Clause, ClauseStatus)>,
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

    /// Such as "4/12".
    pub fn verified(&self) -> String {
        let verified = self.clauses.iter().filter(|(_, status)| *status == ClauseStatus::Verified);
        format!("{}/{}", verified.count(), self.clauses.len())
    }

    /// The ids of the clauses that stand so, with commas between them.
    pub fn ids(&self, wanted: ClauseStatus) -> String {
        let clauses = self.clauses.iter().filter(|(_, status)| *status == wanted);
        clauses.map(|(clause, _)| clause.id.as_str()).collect::<Vec<_>>().join(", ")
    }
}

/// The areas that the run touched, in the contract's order.
pub fn by_area(RunView { run, coverage, .. }: &RunView) -> Vec<AreaCompliance<'_>> {
    let has = |area: &Area, id: &String| area.clauses.iter().any(|clause| clause.id == *id);
    let is_touched =
        |area: &&Area| run.checks.iter().flat_map(|check| &check.clauses).any(|id| has(area, id));
    let areas = agents_fixtures::areas().iter().filter(is_touched).map(|area| {
        let belongs = |check: &&CheckResult| check.clauses.first().is_some_and(|id| has(area, id));
        let with_status =
            |clause: &'static Clause| Some((clause, *coverage.clauses.get(&*clause.id)?));
        AreaCompliance {
            area,
            checks: run.checks.iter().filter(belongs).collect(),
            clauses: area.clauses.iter().filter_map(with_status).collect(),
        }
    });
    areas.collect()
}
