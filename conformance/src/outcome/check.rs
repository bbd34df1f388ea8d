//! What one check found.

use agents_fixtures::Step;
use serde::{Deserialize, Serialize};

use super::{Capability, Exchange};

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumIter,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    /// Every expectation held. There may be warnings.
    Pass,
    /// A documented clause is broken.
    Fail,
    /// The deployment or the options lack something that the check needs, or a defect hides its subject.
    #[default]
    Skip,
    /// The check ran and could not tell.
    Inconclusive,
    /// Its set-up failed, or the network did.
    Error,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CheckResult {
    /// Unique and slash-separated. The first segment is the area.
    pub id: String,
    pub title: String,
    pub clauses: Vec<String>,
    pub tags: Vec<String>,
    /// The documented defects that the check looks for, whether or not it found them.
    pub looks_for: Vec<String>,
    pub verdict: Verdict,
    /// Why the check was skipped, could not tell or broke off. A failure has one if it also broke off.
    pub reason: Option<String>,
    /// Of a skip: the first capability that it lacks, if that is why.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lacks: Option<Capability>,
    /// Of a skip: the documented defect that hides its subject. In a stored report, any other check may have the clause
    /// that its [`Diagnosis`](super::Diagnosis) put it down to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hidden_by: Option<String>,
    /// The documented defects whose signatures the mismatches match, sorted.
    pub defects: Vec<String>,
    /// Every expectation that did not hold. Not empty exactly when the verdict is `fail`.
    pub mismatches: Vec<Mismatch>,
    pub warnings: Vec<String>,
    pub figures: Vec<Figure>,
    /// The requests that lead up to the verdict, oldest first. Empty for a pass or a skip.
    pub exchanges: Vec<Exchange>,
    pub duration_ms: u64,
}

impl CheckResult {
    /// The first segment of the id, such as `events`.
    pub fn area(&self) -> &str {
        self.id.split_once('/').map_or(&self.id, |(area, _)| area)
    }

    /// Whether it passed or failed.
    pub fn is_judged(&self) -> bool {
        matches!(self.verdict, Verdict::Pass | Verdict::Fail)
    }

    /// Whether some mismatch matches no documented defect.
    pub fn has_new_deviation(&self) -> bool {
        self.mismatches.iter().any(|mismatch| mismatch.defect.is_none())
    }
}

/// One expectation that did not hold.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mismatch {
    pub clause: String,
    /// What was looked at, such as "the task's window".
    pub subject: String,
    pub expected: String,
    pub actual: String,
    /// The documented defect whose signature this matches. None means a new deviation.
    pub defect: Option<String>,
    /// Of a finding of the oracle in a run of `check`: the check whose traffic showed it, if that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub provoked_by: Option<String>,
    /// The exchange that shows it.
    pub exchange: Option<Exchange>,
    /// Where in the body of that exchange's answer, as a dotted path such as `items.3.seq`. The field may be absent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    /// If that body is cut: the field and its neighbours, as a JSON object.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub excerpt: Option<String>,
    /// The requests that lead to it. The last judges a deployment by itself, where a step can.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<Step>,
}

/// Something that a check measured.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Figure {
    pub label: String,
    pub value: String,
    /// The defect beside whose published measurement this belongs, whether or not the deployment has it.
    pub defect: Option<String>,
}
