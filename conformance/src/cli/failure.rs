//! Why a command ended without a result.

/// `?` gives `NotEstablished`; bad usage is marked with [`usage`].
pub enum Failure {
    Usage(anyhow::Error),
    NotEstablished(anyhow::Error),
}

impl<E: Into<anyhow::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::NotEstablished(error.into())
    }
}

pub fn usage(error: impl Into<anyhow::Error>) -> Failure {
    Failure::Usage(error.into())
}
