//! A whole run.

use std::collections::BTreeSet;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::{
    Audit, BaselineReview, CheckResult, EarlierRun, ExitStatus, Exploration, Kept, Verdict,
    WindowMatrix,
};

/// Rises when a field of the JSON report is removed or changes its meaning.
pub const SCHEMA_VERSION: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub schema_version: u32,
    pub harness_version: String,
    /// Carried by everything that the run made, for `cleanup --run`.
    pub run_id: String,
    pub target: TargetInfo,
    pub options: Options,
    pub started_at: DateTime<Utc>,
    pub duration_ms: u64,
    /// What the run's tasks cost, by their records, their `usage` events or the meter, whichever is highest.
    pub spent_micro_usd: u64,
    /// What the spend guard counted on top, for calls whose cost never showed.
    #[serde(default)]
    pub presumed_micro_usd: u64,
    /// How many of those tasks called a model.
    pub model_tasks: u64,
    #[serde(default)]
    pub requests: CallCounts,
    /// Each attempt that ended in an error and was made again.
    #[serde(default)]
    pub retries: Vec<Retry>,
    /// With `--rerun`: the runs before this one, oldest first. Times, requests and spend are the sums of all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub earlier_runs: Vec<EarlierRun>,
    /// Every documented defect that a check named, sorted.
    pub defects: Vec<String>,
    /// Whether a signal ended the run early.
    pub interrupted: bool,
    /// What the run made and did not delete, such as "agent 7c9e…: 503".
    pub leftovers: Vec<String>,
    /// What `--keep` left. The agents of checks that did not pass come first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub kept: Vec<Kept>,
    pub exit_status: ExitStatus,
    /// None without `--baseline`. With it, `exit_status` follows from this.
    pub baseline: Option<BaselineReview>,
    /// None when no cell was measured.
    pub window_matrix: Option<WindowMatrix>,
    /// None unless the run is one of `explore`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exploration: Option<Exploration>,
    /// None unless the run is one of `audit`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub audit: Option<Audit>,
    /// The selected checks, in the catalogue's order.
    pub checks: Vec<CheckResult>,
}

impl Run {
    /// A run of these checks, with the defects and the exit status that follow from them.
    pub fn of(checks: Vec<CheckResult>) -> Self {
        let defects: BTreeSet<_> =
            checks.iter().flat_map(|check| check.defects.iter().cloned()).collect();
        Self {
            schema_version: SCHEMA_VERSION,
            harness_version: env!("CARGO_PKG_VERSION").to_owned(),
            defects: defects.into_iter().collect(),
            exit_status: ExitStatus::of(checks.iter().map(|check| check.verdict)),
            checks,
            ..Self::default()
        }
    }

    /// What is left behind may go on spending, so it must not pass unnoticed.
    pub fn is_unfinished(&self) -> bool {
        self.interrupted || !self.leftovers.is_empty()
    }

    /// With the exit status that it earns where there is no baseline.
    pub fn concluded(self) -> Self {
        let verdicts = self.checks.iter().map(|check| check.verdict);
        let doubt = self.is_unfinished().then_some(Verdict::Inconclusive);
        Self { exit_status: ExitStatus::of(verdicts.chain(doubt)), baseline: None, ..self }
    }

    pub fn check(&self, id: &str) -> Option<&CheckResult> {
        self.checks.iter().find(|check| check.id == id)
    }

    /// The command that made it.
    pub fn command(&self) -> &'static str {
        match (&self.exploration, &self.audit) {
            (Some(_), _) => "explore",
            (_, Some(_)) => "audit",
            _ => "check",
        }
    }

    pub fn count(&self, verdict: Verdict) -> usize {
        self.checks.iter().filter(|check| check.verdict == verdict).count()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CallCounts {
    /// With set-up, clean-up and repeats.
    pub sent: u64,
    /// Of those: left without an answer from the API, and refused for coming too often.
    pub lost: u64,
    pub throttled: u64,
    /// Beside those: sent whatever the rate limit, as when it is tripped on purpose.
    pub unpaced: u64,
}

impl std::ops::Add for CallCounts {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            sent: self.sent.saturating_add(other.sent),
            lost: self.lost.saturating_add(other.lost),
            throttled: self.throttled.saturating_add(other.throttled),
            unpaced: self.unpaced.saturating_add(other.unpaced),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Retry {
    /// The id of a check, or `scenario NAME`.
    pub subject: String,
    pub error: String,
}

/// The deployment that was checked, and what it turned out to offer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TargetInfo {
    pub url: String,
    /// Whether it was the reference server inside the harness's own process.
    pub embedded: bool,
    /// The documented defects that were switched on in that server.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub defects: Option<BTreeSet<String>>,
    /// The container image that it was started from, with `--image`.
    pub image: Option<String>,
    pub control_routes: bool,
    pub simulated_model: bool,
    /// Whether the key could make child projects.
    pub company_key: bool,
    /// The build that `GET …/agents/status` reported.
    pub harness_sha256: Option<String>,
}

/// The options that bear on the verdicts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Options {
    pub only: Vec<String>,
    pub skip: Vec<String>,
    pub model: String,
    pub window_model: String,
    /// The spend limit that was in force. None when the model is simulated and no limit was given.
    pub max_spend_micro_usd: Option<u64>,
    pub jobs: usize,
    pub keep: bool,
    #[serde(default)]
    pub extended: bool,
}
