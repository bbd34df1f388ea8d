//! What goes on the wire, and who may watch it go.

use std::sync::Arc;

use bytes::Bytes;
use chrono::{DateTime, Utc};
use futures_util::future::BoxFuture;
use reqwest::Method;
use serde_json::Value;
use url::Url;

use super::{AnswerListener, Evidence, Reply};

#[derive(Clone)]
pub struct Request {
    pub method: Method,
    pub identity: Identity,
    pub(super) url: Url,
    pub(super) route: Option<Vec<String>>,
    pub(super) headers: Vec<(String, String)>,
    pub(super) body: Bytes,
    pub(super) repeat: Repeat,
    /// Whether the body of a 2xx answer becomes evidence.
    pub(super) recorded: bool,
    pub(super) listener: Option<Arc<dyn TrafficListener>>,
}

/// When a request is sent again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Repeat {
    /// Nor does it wait for the pacer.
    Never,
    /// After a call-rate refusal, or if it never left.
    IfNotActedOn,
    /// Also when its answer is lost, since twice has the effect of once.
    Freely,
}

impl Request {
    pub fn url(&self) -> &Url {
        &self.url
    }

    /// The path of its URL.
    pub fn path(&self) -> &str {
        self.url.path()
    }

    /// The path below the deployment's address. None for a handed-out URL.
    pub fn route(&self) -> Option<&[String]> {
        self.route.as_deref()
    }

    pub fn query(&self) -> Vec<(String, String)> {
        self.url.query_pairs().into_owned().collect()
    }

    /// Those of its own, without the connection's.
    pub fn headers(&self) -> &[(String, String)] {
        &self.headers
    }

    pub fn body(&self) -> &Bytes {
        &self.body
    }

    /// A handed-out URL is never sent one.
    pub fn key(&self) -> Option<&str> {
        self.identity.key.as_deref().filter(|_| self.route.is_some())
    }

    /// The path below `/v1` or `/v1/users/:user_id`, such as `["agents", id]`. None for a handed-out URL.
    pub fn resource(&self) -> Option<Vec<&str>> {
        let route: Vec<_> = self.route.as_ref()?.iter().map(String::as_str).collect();
        let mount = match route[..] {
            ["v1", "users", _, _, ..] => 3,
            ["v1", ..] => 1,
            _ => 0,
        };
        Some(route[mount..].to_vec())
    }

    /// The body as JSON, or null.
    pub fn sent_json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }
}

/// Whose request it is: the key, and the child project.
#[derive(Clone)]
pub struct Identity {
    pub(super) key: Option<Arc<str>>,
    pub(super) mount: Mount,
}

/// How a request names its child project.
#[derive(Clone)]
pub(super) enum Mount {
    Company,
    Path(Arc<str>),
    Header(Arc<str>),
}

/// Sees every attempt that a client makes, and may forbid it.
pub trait RequestInterceptor: Send + Sync {
    /// An error withholds the call, and is the reason given.
    fn permit(&self, _request: &Request) -> Result<(), String> {
        Ok(())
    }

    /// Awaited before each attempt, ahead of the pacer. An error withholds the call.
    fn prepare<'a>(&'a self, _request: &'a Request) -> BoxFuture<'a, Result<(), String>> {
        Box::pin(async { Ok(()) })
    }

    /// `reply` is None when no complete answer came. The body of an event stream's reply is empty.
    fn observe(&self, request: &Request, evidence: &Arc<Evidence>, reply: Option<&Reply>);
}

/// Hears all of a client's traffic, in the order in which it happens.
pub trait TrafficListener: Send + Sync {
    /// Just before an attempt leaves. `now` is the deployment's time.
    fn sent(
        self: Arc<Self>,
        request: &Request,
        evidence: &Arc<Evidence>,
        now: DateTime<Utc>,
    ) -> Box<dyn AnswerListener>;
}
