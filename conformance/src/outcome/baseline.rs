//! How a run compares with its baseline.

use serde::{Deserialize, Serialize};

use super::ExitStatus;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BaselineReview {
    /// The checks that did not pass, in just the way that the baseline expects.
    pub accepted: Vec<Accepted>,
    /// Where the run and the baseline differ.
    pub differences: Vec<Difference>,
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
