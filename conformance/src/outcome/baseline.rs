//! How a run compares with its baseline.

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use super::ExitStatus;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BaselineReview {
    /// What differs, by its cause.
    #[serde(default)]
    pub changes: Vec<Change>,
    /// The checks that did not pass, in just the way that the baseline expects.
    pub accepted: Vec<Accepted>,
    /// The checks on which the run and the baseline differ.
    pub differences: Vec<Difference>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Change {
    pub kind: ChangeKind,
    /// The id of a defect, a clause, a capability or a check.
    pub subject: String,
    /// Of an entry that has expired.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_day: Option<NaiveDate>,
}

impl Change {
    pub fn new(kind: ChangeKind, subject: impl ToString) -> Self {
        Self { kind, subject: subject.to_string(), last_day: None }
    }
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum ChangeKind {
    New,
    Fixed,
    Expired,
    Missing,
    #[strum(to_string = "no longer missing")]
    Offered,
}

impl ChangeKind {
    /// The best status that a run with this change can have.
    pub fn exit_status(self) -> ExitStatus {
        match self {
            Self::New | Self::Fixed | Self::Expired => ExitStatus::Failed,
            Self::Missing => ExitStatus::NotEstablished,
            Self::Offered => ExitStatus::Conforms,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Accepted {
    pub check: String,
    /// The reason that the baseline gives.
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Difference {
    pub check: String,
    pub kind: DifferenceKind,
}

/// Displays as what happened, in words that can follow the check's id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum DifferenceKind {
    #[strum(to_string = "fails, and the baseline does not expect it to")]
    NewFailure,
    #[strum(to_string = "fails in another way than the baseline records")]
    ChangedFailure,
    #[strum(to_string = "now passes, so its entry is stale")]
    StaleFailure,
    #[strum(to_string = "is in the baseline, but there is no such check")]
    UnknownCheck,
    #[strum(to_string = "was skipped, and the baseline does not expect that")]
    NewSkip,
    #[strum(to_string = "reached no verdict, and the baseline does not accept that")]
    Unsettled,
    #[strum(to_string = "is no longer skipped, so its entry can go")]
    StaleSkip,
}

impl DifferenceKind {
    /// The best status that a run with this difference can have.
    pub fn exit_status(self) -> ExitStatus {
        match self {
            Self::NewFailure | Self::ChangedFailure | Self::StaleFailure | Self::UnknownCheck => {
                ExitStatus::Failed
            }
            Self::NewSkip | Self::Unsettled => ExitStatus::NotEstablished,
            Self::StaleSkip => ExitStatus::Conforms,
        }
    }
}
