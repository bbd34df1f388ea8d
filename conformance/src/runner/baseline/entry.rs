//! One accepted outcome of one check, and what it means for a failure to be the same failure.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::acceptance::Expiry;
use crate::outcome::{CheckResult, Mismatch, Run, Verdict};
use crate::runner::signature::signature;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    pub check: String,
    pub verdict: Verdict,
    /// The documented defects that a failure names.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub defects: BTreeSet<String>,
    /// The rest of a failure: one line for each mismatch that no documented defect explains.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    deviations: BTreeSet<String>,
    pub reason: String,
    pub expires: Option<Expiry>,
}

impl Entry {
    /// None for a pass, which needs no entry, and for an error, which says nothing about the deployment.
    pub fn of(check: &CheckResult, earlier: Option<&Self>) -> Option<Self> {
        if matches!(check.verdict, Verdict::Pass | Verdict::Error) {
            return None;
        }
        let mut entry = Self {
            check: check.id.clone(),
            verdict: check.verdict,
            defects: check.defects.iter().cloned().collect(),
            deviations: check
                .mismatches
                .iter()
                .filter(|each| each.defect.is_none())
                .map(signature)
                .collect(),
            reason: String::new(),
            expires: earlier.and_then(|earlier| earlier.expires),
        };
        entry.reason = match (earlier, &check.reason) {
            (Some(earlier), _) if earlier.reason != earlier.stock_reason() => {
                earlier.reason.clone()
            }
            (_, Some(reason)) if check.verdict != Verdict::Fail => reason.clone(),
            _ => entry.stock_reason(),
        };
        Some(entry)
    }

    /// Whether the check fails in just this way, apart from the defects that are accepted everywhere.
    pub fn describes(&self, check: &CheckResult, is_accepted: impl Fn(&String) -> bool) -> bool {
        Self::of(check, None).is_some_and(|seen| {
            seen.deviations == self.deviations
                && seen.defects.symmetric_difference(&self.defects).all(is_accepted)
        })
    }

    pub fn lists(&self, deviation: &Mismatch) -> bool {
        self.deviations.contains(&signature(deviation))
    }

    /// Those of its deviations.
    pub fn broken_clauses(&self) -> impl Iterator<Item = &str> {
        self.deviations.iter().filter_map(|deviation| Some(deviation.split_once(':')?.0))
    }

    /// Whether documented defects explain all of it.
    pub fn is_documented(&self) -> bool {
        self.deviations.is_empty()
    }

    /// None if the harness supplied the reason.
    pub fn written_reason(&self, run: &Run) -> Option<&str> {
        let of_run = run.check(&self.check).and_then(|check| check.reason.as_ref());
        let is_stock = self.reason == self.stock_reason() || of_run == Some(&self.reason);
        (!is_stock).then_some(&self.reason)
    }

    /// Whether the entry stays when its check ends with a different verdict: it does unless that disproves it.
    pub fn outlives(&self, verdict: Verdict) -> bool {
        verdict != self.verdict
            && match self.verdict {
                Verdict::Fail => verdict != Verdict::Pass,
                Verdict::Skip => verdict == Verdict::Error,
                _ => true,
            }
    }

    /// What stands as the reason until somebody writes a better one.
    fn stock_reason(&self) -> String {
        let documented = self.defects.iter().filter_map(|id| agents_fixtures::defect(id));
        let titles: Vec<_> = documented.map(|defect| format!("{}.", defect.title)).collect();
        if titles.is_empty() {
            "No documented defect explains this.".to_owned()
        } else {
            titles.join(" ")
        }
    }
}
