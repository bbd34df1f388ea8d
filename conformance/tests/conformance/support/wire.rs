//! What crosses the wire, in a form that is easy to rewrite.

use axum::http::HeaderMap;
use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use serde_json::Value;

#[derive(Clone)]
pub struct Request {
    pub method: String,
    /// The path without `/v1` or `/v1/users/:user_id`, such as `/agents/7c9e…/tasks`, `/users` or
    /// `/webhooks/hooks/…`. An outbound notification, on its way to the harness, is `/callback`.
    pub route: String,
    /// What is sent on. Changing `route` has no effect.
    pub path: String,
    pub queries: Vec<(String, String)>,
    pub headers: HeaderMap,
    /// Null if the body is not JSON. If this is changed, it is sent in place of `body`.
    pub json: Value,
    pub body: Bytes,
}

impl Request {
    pub fn query(&self, name: &str) -> Option<&str> {
        self.queries.iter().find(|(other, _)| other == name).map(|(_, value)| value.as_str())
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn set_header(&mut self, name: &'static str, value: &str) {
        self.headers.insert(name, value.parse().expect("a valid header value"));
    }
}

#[derive(Clone)]
pub struct Response {
    pub status: u16,
    pub headers: HeaderMap,
    /// Null if the body is not JSON. If this is changed, it is sent in place of `body`.
    pub json: Value,
    pub body: Bytes,
}

impl Response {
    pub fn new(status: u16, json: Value) -> Self {
        let content_type =
            (axum::http::header::CONTENT_TYPE, "application/json".parse().expect("valid"));
        Self { status, headers: HeaderMap::from_iter([content_type]), json, body: Bytes::new() }
    }
}

#[derive(Clone)]
pub struct Frame {
    pub event: String,
    pub id: Option<String>,
    pub data: Value,
}

impl Frame {
    pub(super) fn encode(&self) -> String {
        let id = self.id.as_ref().map(|id| format!("id: {id}\n")).unwrap_or_default();
        format!("{id}event: {}\ndata: {}\n\n", self.event, self.data)
    }
}

/// A gigabyte of this piece, made as it is read.
pub fn gigabyte_of(piece: &str) -> impl Stream<Item = Bytes> + use<> {
    let chunk = Bytes::from(piece.repeat((64 << 10) / piece.len()));
    stream::repeat(chunk).take(16 << 10)
}

pub(super) fn parse(body: &[u8]) -> Value {
    serde_json::from_slice(body).unwrap_or_default()
}

/// The bytes are kept unless the JSON was changed, since a signature may cover them.
pub(super) fn body_of(json: &Value, body: Bytes) -> Bytes {
    if *json == parse(&body) { body } else { json.to_string().into() }
}

pub(super) fn route_of(path: &str) -> String {
    let segments: Vec<_> = path.split('/').skip(1).collect();
    let rest = match &segments[..] {
        ["_callback", ..] => &["callback"],
        ["v1", "users", _, rest @ ..] if !rest.is_empty() => rest,
        ["v1", rest @ ..] | rest => rest,
    };
    format!("/{}", rest.join("/"))
}
