//! The client, against small servers that misbehave in one way each.

mod bounds;
mod certificates;
pub mod compression;
mod credentials;
mod http2;
pub mod nginx;
mod redaction;
mod retries;
mod streams;

use std::sync::Arc;

use agents_conformance::client::Client;
use axum::extract::Request;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use parking_lot::Mutex;
use tokio_util::task::AbortOnDropHandle;

use crate::support::reference::client;
use crate::support::serve;

const KEY: &str = "nv_sk_for_the_mock";

struct Mock {
    url: String,
    client: Client,
    requests: Arc<Mutex<Vec<Parts>>>,
    _server: AbortOnDropHandle<()>,
}

impl Mock {
    /// `answer` is told how many requests came before.
    async fn start<R: IntoResponse>(
        answer: impl Fn(usize) -> R + Clone + Send + Sync + 'static,
    ) -> Self {
        let requests = Arc::<Mutex<Vec<Parts>>>::default();
        let log = Arc::clone(&requests);
        let handler = move |request: Request| {
            log.lock().push(request.into_parts().0);
            let response: Response = answer(log.lock().len() - 1).into_response();
            std::future::ready(response)
        };
        let (url, _server) = serve(axum::Router::new().fallback(handler)).await;
        Self { client: client(&url, KEY), url, requests, _server }
    }

    fn count(&self) -> usize {
        self.requests.lock().len()
    }

    /// A header of each request so far.
    fn header(&self, name: &str) -> Vec<Option<String>> {
        let value = |parts: &Parts| Some(parts.headers.get(name)?.to_str().ok()?.to_owned());
        self.requests.lock().iter().map(value).collect()
    }
}
