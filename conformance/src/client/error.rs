//! What can go wrong with a call. No message holds a secret.

use super::Reply;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The address, the key or another setting cannot be used.
    #[error("{0}")]
    Settings(String),
    /// No usable answer came from the deployment itself.
    #[error("{0}")]
    Network(String),
    /// The answer was not 2xx, where the caller needed one.
    #[error("{0:?}")]
    Refused(Box<Reply>),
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
            Self::Refused(reply) => Some(reply.status),
            _ => None,
        }
    }
}
