//! What can go wrong with a call. No message holds a secret.

use super::certificates;
use crate::outcome::Stop;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The address, the key or another setting cannot be used.
    #[error("{0}")]
    Settings(String),
    /// No usable answer came from the deployment itself.
    #[error("{0}")]
    Network(String),
    /// The answer was not 2xx, where the caller needed one.
    #[error("{summary}")]
    Refused { status: u16, summary: String },
    /// The answer lacks what the caller looked for.
    #[error("{0}")]
    Unreadable(String),
    /// The call was not sent, for safety's sake.
    #[error("{0}")]
    Withheld(String),
}

impl Error {
    /// The status of a refusal.
    pub fn status(&self) -> Option<u16> {
        match self {
            Self::Refused { status, .. } => Some(*status),
            _ => None,
        }
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        match error {
            Error::Unreadable(reason) | Error::Withheld(reason) => Self::Inconclusive(reason),
            Error::Settings(reason) | Error::Network(reason) => Self::Error(reason),
            Error::Refused { .. } => Self::Error(format!("set-up failed: {error}")),
        }
    }
}

/// The innermost cause, which is the one that a person can act on.
pub(super) fn root_cause(error: reqwest::Error) -> String {
    let cause = anyhow::Error::new(error.without_url()).root_cause().to_string();
    certificates::in_plain_words(&cause).unwrap_or(cause)
}
