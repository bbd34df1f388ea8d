//! A whole run, and the exit status that it earns.

use std::collections::BTreeSet;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::{BaselineReview, CheckResult, Verdict, WindowMatrix};

/// Rises when a field of the JSON report is removed or changes its meaning.
pub const SCHEMA_VERSION: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub schema_version: u32,
    pub harness_version: String,
    /// Carried by everything that the run made, for `cleanup --run`.
    pub run_id: String,
    pub target: Target,
    pub options: Options,
    pub started_at: DateTime<Utc>,
    pub duration_ms: u64,
    /// The sum over the records of the tasks that the run sent.
    pub spent_micro_usd: u64,
    /// How many of those tasks called a model.
    pub model_tasks: u64,
    /// Every documented defect that a check named, sorted.
    pub defects: Vec<String>,
    /// Whether a signal ended the run early.
    pub interrupted: bool,
    /// What the run made and did not delete, such as "agent 7c9e…: 503".
    pub leftovers: Vec<String>,
    pub exit_status: ExitStatus,
    /// None without `--baseline`. With it, `exit_status` follows from this.
    pub baseline: Option<BaselineReview>,
    /// None when no cell was measured.
    pub window_matrix: Option<WindowMatrix>,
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

    pub fn count(&self, verdict: Verdict) -> usize {
        self.checks.iter().filter(|check| check.verdict == verdict).count()
    }
}

/// The deployment that was checked, and what it turned out to offer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Target {
    pub url: String,
    /// Whether it was the reference server inside the harness's own process.
    pub embedded: bool,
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
}

/// The process's exit status. In JSON it is the number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::FromRepr)]
#[serde(into = "u8", try_from = "u8")]
#[repr(u8)]
pub enum ExitStatus {
    Conforms = 0,
    Failed = 1,
    Usage = 2,
    #[default]
    NotEstablished = 3,
}

impl ExitStatus {
    /// A failure outranks a doubt, and skips alone establish nothing.
    pub fn of(verdicts: impl IntoIterator<Item = Verdict>) -> Self {
        let seen: BTreeSet<_> = verdicts.into_iter().collect();
        let doubted = seen.contains(&Verdict::Error) || seen.contains(&Verdict::Inconclusive);
        if seen.contains(&Verdict::Fail) {
            Self::Failed
        } else if doubted || !seen.contains(&Verdict::Pass) {
            Self::NotEstablished
        } else {
            Self::Conforms
        }
    }
}

impl From<ExitStatus> for u8 {
    fn from(status: ExitStatus) -> Self {
        status as Self
    }
}

impl TryFrom<u8> for ExitStatus {
    type Error = String;

    fn try_from(code: u8) -> Result<Self, String> {
        Self::from_repr(code).ok_or_else(|| format!("{code} is not an exit status of the harness"))
    }
}

impl From<ExitStatus> for std::process::ExitCode {
    fn from(status: ExitStatus) -> Self {
        Self::from(u8::from(status))
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::Verdict::{Error, Fail, Inconclusive, Pass, Skip};
    use super::*;

    #[rstest]
    #[case(&[Pass, Skip], 0)]
    #[case(&[Pass, Error, Fail, Inconclusive], 1)]
    #[case(&[Pass, Error], 3)]
    #[case(&[Pass, Inconclusive], 3)]
    #[case(&[Skip], 3)]
    #[case(&[], 3)]
    fn the_verdicts_decide_the_exit_status(#[case] verdicts: &[Verdict], #[case] code: u8) {
        assert_eq!(u8::from(ExitStatus::of(verdicts.iter().copied())), code);
    }
}
