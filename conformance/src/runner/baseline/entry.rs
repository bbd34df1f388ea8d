//! One accepted outcome of one check, and what it means for a failure to be the same failure.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex_lite::{Captures, Regex};
use serde::{Deserialize, Serialize};

use crate::outcome::{CheckResult, Mismatch, Verdict};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    pub check: String,
    pub verdict: Verdict,
    /// The documented defects that a failure names.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    defects: BTreeSet<String>,
    /// The rest of a failure: one line for each mismatch that no documented defect explains.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    deviations: BTreeSet<String>,
    pub reason: String,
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
                .map(deviation)
                .collect(),
            reason: String::new(),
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

    pub fn describes(&self, check: &CheckResult) -> bool {
        Self::of(check, None)
            .is_some_and(|seen| seen.defects == self.defects && seen.deviations == self.deviations)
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

/// The clause, the subject and the status. Ids and values are left out, because they differ from run to run.
fn deviation(mismatch: &Mismatch) -> String {
    static LONG_WORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[\w-]{8,}").expect("the pattern is well formed"));
    let subject = LONG_WORD.replace_all(&mismatch.subject, |word: &Captures| {
        if word[0].contains(|character: char| character.is_ascii_digit()) {
            "*".to_owned()
        } else {
            word[0].to_owned()
        }
    });
    match mismatch.exchange.as_ref().and_then(|exchange| exchange.response.as_ref()) {
        Some(response) => format!("{}: {subject} (HTTP {})", mismatch.clause, response.status),
        None => format!("{}: {subject}", mismatch.clause),
    }
}
