//! How much of the contract a run verified, and what would widen that. A check that did not run proves nothing.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use agents_fixtures::Clause;
use serde::Serialize;
use strum::IntoEnumIterator;

use super::remedy::Remedy;
use super::text::count;
use crate::checks::{Check, catalogue};
use crate::outcome::{Diagnosis, Run, Verdict};
use crate::runner::is_the_oracles;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display, strum::EnumIter,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "kebab-case")]
pub enum ClauseStatus {
    /// Every check of it in the catalogue passed.
    Verified,
    /// Some did, and nothing contradicts it.
    PartlyVerified,
    Broken,
    /// Nothing in the run speaks for it or against it.
    NotChecked,
}

impl ClauseStatus {
    pub fn words(self) -> &'static str {
        match self {
            Self::Verified => "verified",
            Self::PartlyVerified => "partly verified",
            Self::Broken => "broken",
            Self::NotChecked => "could not be checked",
        }
    }
}

#[derive(Serialize)]
pub struct Coverage {
    #[serde(flatten)]
    pub counts: BTreeMap<ClauseStatus, usize>,
    /// The most useful first.
    pub widenings: Vec<Widening>,
    /// The documented clauses, by id.
    pub clauses: BTreeMap<&'static str, ClauseStatus>,
}

/// What would let more checks pass, and how many clauses those belong to.
#[derive(Default, Serialize)]
pub struct Widening {
    /// All of these together.
    with: BTreeSet<Remedy>,
    /// Clauses that could not be checked.
    adds: usize,
    /// Clauses that are partly verified.
    deepens: usize,
}

impl Coverage {
    pub fn of(run: &Run) -> Self {
        let selected: HashSet<_> = run.checks.iter().map(|result| &result.id).collect();
        let left_out: Vec<_> =
            catalogue().iter().filter(|check| !selected.contains(&check.id)).collect();
        let mut counts: BTreeMap<_, _> = ClauseStatus::iter().map(|status| (status, 0)).collect();
        let mut widenings: BTreeMap<_, Widening> = BTreeMap::new();
        let (mut clauses, broken) = (BTreeMap::new(), broken_clauses(run));
        for clause in agents_fixtures::clauses().filter(|clause| clause.is_documented()) {
            let (status, remedies) = match broken.contains(&clause.id) {
                true => (ClauseStatus::Broken, BTreeSet::new()),
                false => judge(clause, run, &left_out),
            };
            *counts.entry(status).or_default() += 1;
            clauses.insert(clause.id.as_str(), status);
            for with in remedies {
                let widening = widenings
                    .entry(with.clone())
                    .or_insert(Widening { with, ..Widening::default() });
                match status {
                    ClauseStatus::NotChecked => widening.adds += 1,
                    _ => widening.deepens += 1,
                }
            }
        }
        let mut widenings: Vec<_> = widenings.into_values().collect();
        widenings.sort_by_key(|widening| std::cmp::Reverse((widening.adds, widening.deepens)));
        Self { counts, widenings, clauses }
    }

    /// Such as "Of 9 clauses: 5 verified, 2 partly verified, 1 broken, 1 could not be checked."
    pub fn summary(&self) -> String {
        let counts =
            self.counts.iter().map(|(status, number)| format!("{number} {}", status.words()));
        let all = count(self.clauses.len(), "clause");
        format!("Of {all}: {}.", counts.collect::<Vec<_>>().join(", "))
    }
}

impl Widening {
    /// Such as "With the control routes and --extended: 3 more clauses, and more of 2 partly verified."
    pub fn describe(&self) -> String {
        let with: Vec<_> = self.with.iter().map(Remedy::to_string).collect();
        let gains = [
            (self.adds > 0).then(|| count(self.adds, "more clause")),
            (self.deepens > 0).then(|| format!("more of {} partly verified", self.deepens)),
        ];
        let gains: Vec<_> = gains.into_iter().flatten().collect();
        format!("With {}: {}.", with.join(" and "), gains.join(", and "))
    }
}

/// A mismatch that is only a consequence of another clause's says nothing of its own clause.
fn broken_clauses(run: &Run) -> HashSet<String> {
    let mismatches = run.checks.iter().flat_map(|result| &result.mismatches);
    let documented = mismatches.filter(|it| it.defect.is_some()).map(|it| it.clause.clone());
    Diagnosis::of(run).findings.into_iter().map(|it| it.clause).chain(documented).collect()
}

/// The status of a clause that is not broken, and each set of remedies that would let another of its checks pass.
fn judge(
    clause: &Clause,
    run: &Run,
    left_out: &[&Check],
) -> (ClauseStatus, BTreeSet<BTreeSet<Remedy>>) {
    // The oracle only listens. It lists the clauses that it heard of, so its failure on one still speaks for the rest.
    let (passed, unpassed): (Vec<_>, Vec<_>) = (run.checks.iter())
        .filter(|result| result.clauses.contains(&clause.id))
        .filter(|result| !(result.verdict == Verdict::Skip && is_the_oracles(result)))
        .partition(|result| {
            result.verdict == Verdict::Pass
                || (result.verdict == Verdict::Fail
                    && is_the_oracles(result)
                    && result.mismatches.iter().all(|it| it.clause != clause.id))
        });
    let left_out: Vec<_> =
        left_out.iter().filter(|check| check.clauses.contains(&clause.id)).collect();
    let status = match (passed.is_empty(), unpassed.is_empty() && left_out.is_empty()) {
        (true, _) => ClauseStatus::NotChecked,
        (false, true) => ClauseStatus::Verified,
        (false, false) => ClauseStatus::PartlyVerified,
    };
    let selecting =
        left_out.iter().filter_map(|check| Some([Remedy::for_left_out(check, run)?].into()));
    (
        status,
        unpassed.iter().map(|result| Remedy::for_result(result, run)).chain(selecting).collect(),
    )
}
