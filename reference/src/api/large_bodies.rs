//! Keeps requests with large bodies from delaying others. A company's are handled a few at a time, and the rest wait unread.

use axum::http::HeaderMap;
use axum::http::header::{CONTENT_LENGTH, TRANSFER_ENCODING};

use crate::domain::KB;
use crate::domain::refusal::{Refusal, Result};
use crate::store::{CompanyTurns, CurrentCompany};

const LARGEST_SMALL_BODY: usize = 64 * KB;
const AT_ONCE: usize = 4;

pub struct LargeBodies(CompanyTurns);

impl Default for LargeBodies {
    fn default() -> Self {
        Self(CompanyTurns::new(AT_ONCE))
    }
}

impl LargeBodies {
    /// The turn lasts until the request is answered. A body of unknown length is taken to be large.
    pub(super) async fn wait_for_turn(&self, headers: &HeaderMap) {
        let length = headers.get(CONTENT_LENGTH).and_then(|text| text.to_str().ok()?.parse().ok());
        if length > Some(LARGEST_SMALL_BODY) || headers.contains_key(TRANSFER_ENCODING) {
            CurrentCompany::keep(self.0.take().await);
        }
    }
}

/// A large body takes so long to parse that every request on the same worker would wait, so it gets a thread.
pub(super) async fn parse_apart<T: Send + 'static>(
    bytes: usize,
    parse: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    if bytes <= LARGEST_SMALL_BODY {
        return parse();
    }
    tokio::task::spawn_blocking(parse).await.map_err(|_| Refusal::internal())?
}
