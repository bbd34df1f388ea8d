//! Receives a deployment's outbound notifications, each subscription at an address of its own.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Context;
use axum::Router;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use bytes::Bytes;
use parking_lot::Mutex;
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;
use url::Url;

use super::{Callback, Wait};
use crate::client::{Evidence, Observed, Redactor};
use crate::outcome::Stop;

const MAX_BODY_BYTES: usize = 512 << 10;
const MAX_NOTIFICATIONS: usize = 32;

/// One request that reached an [`Inbox`].
#[derive(Clone)]
pub struct Notification {
    pub body: Bytes,
    /// The body, parsed. Null if it is not JSON.
    pub json: Observed,
    headers: HeaderMap,
}

impl Notification {
    /// Null if it was not sent.
    pub fn header(&self, name: &str) -> Observed {
        self.json.derive(name, self.headers.get(name).and_then(|value| value.to_str().ok()))
    }
}

#[derive(Default)]
struct InboxState {
    received: Vec<Notification>,
    /// How many of the first requests are answered with a 500.
    refusals: usize,
}

struct Mailboxes {
    url: Url,
    redactor: Arc<Redactor>,
    by_name: Mutex<HashMap<String, Arc<Mutex<InboxState>>>>,
}

pub(super) struct Receiver {
    mailboxes: Arc<Mailboxes>,
    _server: AbortOnDropHandle<std::io::Result<()>>,
}

impl Receiver {
    pub async fn start(callback: &Callback, redactor: &Arc<Redactor>) -> anyhow::Result<Self> {
        let listener = TcpListener::bind(callback.listen)
            .await
            .with_context(|| format!("cannot listen for notifications on {}", callback.listen))?;
        let own = format!("http://{}", listener.local_addr()?).parse()?;
        let url = callback.url.clone().unwrap_or(own);
        url.password().into_iter().chain(url.query()).for_each(|secret| redactor.learn(secret));
        let mailboxes =
            Arc::new(Mailboxes { url, redactor: Arc::clone(redactor), by_name: Mutex::default() });
        let router = Router::new().fallback(receive).layer(DefaultBodyLimit::max(MAX_BODY_BYTES));
        let server = axum::serve(listener, router.with_state(Arc::clone(&mailboxes))).into_future();
        Ok(Self { mailboxes, _server: AbortOnDropHandle::new(tokio::spawn(server)) })
    }

    pub fn inbox(&self, name: String, wait: Wait) -> Inbox {
        let mailbox = Arc::<Mutex<InboxState>>::default();
        let mut url = self.mailboxes.url.clone();
        url.set_path(&format!("{}/{name}", url.path().trim_end_matches('/')));
        self.mailboxes.by_name.lock().insert(name, Arc::clone(&mailbox));
        Inbox { url: url.into(), mailbox, wait }
    }
}

/// Only the last segment names the inbox, since a tunnel may keep or drop the prefix.
async fn receive(
    State(mailboxes): State<Arc<Mailboxes>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> StatusCode {
    let name = uri.path().rsplit('/').next().unwrap_or_default();
    let Some(mailbox) = mailboxes.by_name.lock().get(name).cloned() else {
        return StatusCode::NOT_FOUND;
    };
    let mut mailbox = mailbox.lock();
    let refused = mailbox.received.len() < mailbox.refusals;
    let status = if refused { StatusCode::INTERNAL_SERVER_ERROR } else { StatusCode::OK };
    if mailbox.received.len() < MAX_NOTIFICATIONS {
        let mut url = mailboxes.url.clone();
        url.set_path(uri.path());
        let evidence =
            Evidence::new(Arc::clone(&mailboxes.redactor), method, url, headers.clone(), &body);
        evidence.answered(status.as_u16(), HeaderMap::new());
        let json = Observed::new(
            "notification",
            serde_json::from_slice(&body).unwrap_or_default(),
            evidence,
        );
        mailbox.received.push(Notification { body, json, headers });
    }
    status
}

pub struct Inbox {
    /// What to subscribe with.
    pub url: String,
    mailbox: Arc<Mutex<InboxState>>,
    wait: Wait,
}

impl Inbox {
    /// Answers the first `count` requests with a 500.
    pub fn refuse_first(&self, count: usize) {
        self.mailbox.lock().refusals = count;
    }

    /// Every request so far, refused ones included, oldest first.
    pub fn received(&self) -> Vec<Notification> {
        self.mailbox.lock().received.clone()
    }

    /// Waits for `count` requests. If fewer come, the work is inconclusive: the way here may be what is broken.
    pub async fn awaited(&self, count: usize) -> Result<Vec<Notification>, Stop> {
        let mut wait = self.wait.afresh();
        while self.mailbox.lock().received.len() < count {
            wait.tick().await?;
        }
        Ok(self.received())
    }
}
