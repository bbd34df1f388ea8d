//! Why a piece of work ended before it had judged everything.

use super::Capability;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Stop {
    /// A skip, because the deployment or the options lack this.
    #[error("{1}")]
    Lacks(Capability, String),
    /// A skip, because of the documented defect with this id.
    #[error("hidden by {0}")]
    Hidden(String),
    /// A skip for any other reason.
    #[error("{0}")]
    Skip(String),
    /// It ran and could not tell.
    #[error("{0}")]
    Inconclusive(String),
    /// The set-up failed, or the network did.
    #[error("{0}")]
    Error(String),
    /// A mismatch, already recorded, leaves nothing more to look at.
    #[error("an expectation did not hold")]
    Mismatch,
}

impl Stop {
    pub fn skip(reason: impl Into<String>) -> Self {
        Self::Skip(reason.into())
    }

    pub fn lacks(capability: Capability, reason: impl Into<String>) -> Self {
        Self::Lacks(capability, reason.into())
    }

    pub fn inconclusive(reason: impl Into<String>) -> Self {
        Self::Inconclusive(reason.into())
    }

    pub fn error(reason: impl Into<String>) -> Self {
        Self::Error(reason.into())
    }

    pub fn interrupted() -> Self {
        Self::inconclusive("the run was interrupted")
    }
}
