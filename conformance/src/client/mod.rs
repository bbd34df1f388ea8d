//! The only door to the network: a client for the agents API that keeps evidence of what it sees.
//!
//! Each method builds a [`Call`]. Await it for the [`Reply`], whatever its status, or finish it with
//! [`read`](Call::read), [`all`](Call::all) or [`stream`](Call::stream), which treat a refusal as an error.
//!
//! ```
//! use agents_conformance::client::{Client, Connection};
//! use serde_json::json;
//!
//! # #[tokio::main] async fn main() -> anyhow::Result<()> {
//! # let server = agents_reference::Embedded::start(Default::default()).await?;
//! # let (url, key) = (server.url(), server.key());
//! let client = Client::new(Connection::new(url, key)?)?.for_user("default");
//! let budget = json!({"cap_micro_usd": 1_000_000, "max_task_micro_usd": 500_000, "period": "total"});
//! let body = json!({"name": "greeter", "model": "anthropic/claude-sonnet-5", "budget": budget});
//! let agent = client.agent(client.create_agent(body).read().await?.id()?);
//!
//! let mut stream = agent.send_message(json!({"text": "Say hello."})).stream().await?;
//! let frames = stream.until(|frame| frame.kind() == "task_finished").await?;
//! assert_eq!(frames[0].kind(), "task_created");
//!
//! let refusal = agent.send_job(json!({"text": "Say hello.", "mode": "ASK"})).await?;
//! assert_eq!((refusal.status, refusal.code()), (400, Some("invalid_input")));
//! agent.delete().read().await?;
//! # Ok(()) }
//! ```

mod agents;
mod call;
mod certificates;
mod clock;
mod connection;
mod encoding;
mod error;
mod evidence;
mod excerpt;
mod first_contact;
mod frame;
mod journal;
mod journaling;
mod json;
mod key;
mod listener;
mod observed;
mod pacing;
mod platform;
mod recorder;
mod redact;
mod reply;
mod request;
mod retry;
mod signing;
mod stream;
mod transport;
mod unrecorded;

use std::sync::Arc;

pub use agents::AgentClient;
pub use call::Call;
use chrono::{DateTime, Utc};
pub use connection::Connection;
pub use error::Error;
pub use evidence::{Evidence, frame_decoder};
pub(crate) use excerpt::excerpt;
pub use first_contact::lists_users;
pub use frame::Frame;
pub use journal::{Awaited, Journal, JournalEntry, Pause};
pub use json::parse as parse_json;
pub use key::flaw_in_key;
pub use listener::AnswerListener;
pub use observed::Observed;
pub use pacing::{Lane, LaneId, Pacer, Priority, TimedStep, is_call_rate_refusal, names_a_wait};
pub use recorder::Recorder;
pub use redact::Redactor;
pub use reply::Reply;
pub use request::{Identity, Request, RequestInterceptor, TrafficListener};
use request::{Mount, Repeat};
pub use reqwest::Method;
pub use signing::{hmac_hex, sign_webhook};
pub use stream::EventStream;
use transport::Transport;
pub use unrecorded::{UnrecordedCall, UnrecordedStream};
use url::Url;

use crate::har::Spool;
use crate::outcome::CallCounts;

/// Cheap to clone: clones share their connections.
#[derive(Clone)]
pub struct Client {
    transport: Arc<Transport>,
    identity: Identity,
    lane: Arc<Lane>,
    observer: Option<Arc<dyn RequestInterceptor>>,
    listener: Option<Arc<dyn TrafficListener>>,
}

impl Client {
    /// A client on the company's mount, `/v1/agents`.
    pub fn new(connection: Connection) -> Result<Self, Error> {
        let key = Some(connection.key.as_str().into());
        let transport = Arc::new(Transport::new(connection)?);
        Ok(Self {
            transport,
            identity: Identity { key, mount: Mount::Company },
            lane: Arc::default(),
            observer: None,
            listener: None,
        })
    }

    /// Addresses a child project by path: `/v1/users/:user_id/agents`.
    pub fn for_user(&self, user_id: &str) -> Self {
        self.on(Mount::Path(user_id.into()))
    }

    /// Addresses a child project on the company's mount, with `X-Naive-User-Id`.
    pub fn for_user_by_header(&self, user_id: &str) -> Self {
        self.on(Mount::Header(user_id.into()))
    }

    /// Selects no child project.
    pub fn for_company(&self) -> Self {
        self.on(Mount::Company)
    }

    pub fn with_key(&self, key: &str) -> Self {
        self.redactor().learn(key);
        self.acting_as(Identity { key: Some(key.into()), ..self.identity.clone() })
    }

    pub fn without_key(&self) -> Self {
        self.acting_as(Identity { key: None, ..self.identity.clone() })
    }

    /// With the key and the child project of an earlier request.
    pub fn acting_as(&self, identity: Identity) -> Self {
        Self { identity, ..self.clone() }
    }

    fn on(&self, mount: Mount) -> Self {
        self.acting_as(Identity { mount, key: self.identity.key.clone() })
    }

    /// Replaces the observer.
    pub fn observed_by(&self, observer: Option<Arc<dyn RequestInterceptor>>) -> Self {
        Self { observer, ..self.clone() }
    }

    /// Replaces the listener.
    pub fn heard_by(&self, listener: Arc<dyn TrafficListener>) -> Self {
        Self { listener: Some(listener), ..self.clone() }
    }

    /// Whether a request carries the key of the connection.
    pub fn owns_key_of(&self, request: &Request) -> bool {
        request.key() == Some(&self.transport.connection.key)
    }

    /// The child project that it selects.
    pub fn user_id(&self) -> Option<&str> {
        match &self.identity.mount {
            Mount::Company => None,
            Mount::Path(user_id) | Mount::Header(user_id) => Some(user_id),
        }
    }

    /// The deployment's address, without `/v1` or a final slash.
    pub fn url(&self) -> &str {
        self.transport.connection.url.as_str().trim_end_matches('/')
    }

    /// Knows every secret that this client or a clone has sent or received.
    pub fn redactor(&self) -> &Arc<Redactor> {
        &self.transport.redactor
    }

    /// Records all that this client and its clones send from now on. They have one recorder at most.
    pub fn record(&self, spool: Spool) -> Arc<Recorder> {
        let Transport { recorder, redactor, connection, .. } = &*self.transport;
        let new = || Arc::new(Recorder::new(spool, Arc::clone(redactor), &connection.key));
        Arc::clone(recorder.get_or_init(new))
    }

    /// How many times this client or a clone has been refused for calling too often.
    pub fn throttled(&self) -> u64 {
        self.counts().throttled
    }

    /// Of this client and its clones.
    pub fn counts(&self) -> CallCounts {
        *self.transport.counts.lock()
    }

    /// The time on the deployment.
    pub fn now(&self) -> DateTime<Utc> {
        self.transport.clock.now()
    }

    pub fn pacer(&self) -> &Arc<Pacer> {
        &self.transport.pacer
    }

    /// For a key that production uses too. A remote deployment that announces no limit is taken to have the vendor's lowest.
    pub fn leave_half_the_rate_limit(&self) {
        let is_remote = !connection::is_loopback(&self.transport.connection.url);
        self.pacer().leave_half(is_remote.then_some(60));
    }

    /// In a new lane of the pacer.
    pub fn with_priority(&self, priority: Priority) -> Self {
        Self { lane: Arc::new(Lane::new(priority)), ..self.clone() }
    }

    pub fn lane(&self) -> &Arc<Lane> {
        &self.lane
    }

    /// Any request to the deployment, with the key. Each segment is escaped: `["v1", "users", id]`.
    pub fn request(&self, method: Method, segments: &[&str]) -> Call {
        let mut url = self.transport.connection.url.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        let route = segments.iter().map(|&segment| segment.to_owned()).collect();
        self.call(method, url, Some(route))
    }

    /// Any request below this client's mount: `["agents", id, "tasks"]`.
    pub fn mounted(&self, method: Method, segments: &[&str]) -> Call {
        let under = |prefix: &[&str]| self.request(method, &[prefix, segments].concat());
        match &self.identity.mount {
            Mount::Company => under(&["v1"]),
            Mount::Path(user_id) => under(&["v1", "users", user_id]),
            Mount::Header(user_id) => under(&["v1"]).header("x-naive-user-id", user_id),
        }
    }

    /// A request to an upload, download or hook URL that the deployment handed out. It never carries the key.
    pub fn follow(&self, method: Method, url: &str) -> Result<Call, Error> {
        let url = Url::parse(url).map_err(|cause| {
            Error::Unreadable(format!("the deployment handed out a malformed URL: {cause}"))
        })?;
        let url = self.transport.connection.destination(url).map_err(Error::Withheld)?;
        Ok(self.call(method, url, None))
    }

    fn call(&self, method: Method, url: Url, route: Option<Vec<String>>) -> Call {
        let (identity, (headers, body)) = (self.identity.clone(), Default::default());
        let is_idempotent = matches!(method, Method::GET | Method::PUT | Method::PATCH);
        let repeat = if is_idempotent { Repeat::Freely } else { Repeat::IfNotActedOn };
        let (listener, recorded) = (self.listener.clone(), true);
        let request =
            Request { method, identity, url, route, headers, body, repeat, recorded, listener };
        Call::new(
            Arc::clone(&self.transport),
            self.observer.clone(),
            Arc::clone(&self.lane),
            request,
        )
    }
}
