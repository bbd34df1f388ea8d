//! One request, ready to send, and the ways of reading its answer.

use std::collections::HashSet;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use reqwest::Method;
use serde_json::Value;
use url::Url;

use super::{Client, Error, EventStream, Reply, Seen, json, transport};

const MAX_ANSWER_BYTES: usize = 4 << 20;
/// Above the 25 MB that a deliverable may have.
const MAX_DOWNLOAD_BYTES: usize = 32 << 20;
/// Room for a full event log, once it is parsed.
const MAX_LISTING_BYTES: usize = 48 << 20;
const MAX_PAGES: usize = 1_000;

/// Nothing is sent until it is awaited. Clone it to send it again.
#[derive(Clone)]
#[must_use = "a call does nothing until it is awaited"]
pub struct Call {
    pub(super) client: Client,
    pub(super) method: Method,
    pub(super) url: Url,
    /// The path below the deployment's address. None for a URL that the deployment handed out.
    pub(super) route: Option<Vec<String>>,
    pub(super) headers: Vec<(String, String)>,
    pub(super) body: Bytes,
    pub(super) retries: bool,
    pub(super) max_bytes: usize,
    /// The key that the record or the rows may be wrapped in.
    wrapper: &'static str,
    /// The query parameter that takes `next_cursor`.
    cursor: &'static str,
}

impl Call {
    pub(super) fn new(
        client: Client,
        method: Method,
        url: Url,
        route: Option<Vec<String>>,
    ) -> Self {
        Self {
            max_bytes: if route.is_some() { MAX_ANSWER_BYTES } else { MAX_DOWNLOAD_BYTES },
            client,
            method,
            url,
            route,
            headers: Vec::new(),
            body: Bytes::new(),
            retries: true,
            wrapper: "items",
            cursor: "cursor",
        }
    }

    /// Sets a query parameter, in place of any earlier value.
    pub fn query(mut self, name: &str, value: impl ToString) -> Self {
        let others: Vec<_> =
            self.url.query_pairs().into_owned().filter(|(other, _)| other != name).collect();
        self.url
            .query_pairs_mut()
            .clear()
            .extend_pairs(others)
            .append_pair(name, &value.to_string());
        self
    }

    /// Sets a header, in place of any earlier value.
    pub fn header(mut self, name: &str, value: impl ToString) -> Self {
        self.headers.push((name.to_owned(), value.to_string()));
        self
    }

    pub fn json(self, body: Value) -> Self {
        self.bytes("application/json", body.to_string())
    }

    /// Sends exactly these bytes.
    pub fn bytes(mut self, content_type: &str, body: impl Into<Bytes>) -> Self {
        self.body = body.into();
        self.header("content-type", content_type)
    }

    /// Returns the first answer, even one that asks the caller to wait.
    pub fn once(mut self) -> Self {
        self.retries = false;
        self
    }

    pub(super) fn wrapped_in(mut self, wrapper: &'static str) -> Self {
        self.wrapper = wrapper;
        self
    }

    pub(super) fn paged_by(mut self, cursor: &'static str) -> Self {
        self.cursor = cursor;
        self
    }

    pub fn method(&self) -> &Method {
        &self.method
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

    /// A client that addresses what this call addresses, with the same key.
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// The record in a 2xx answer, whether it came wrapped or bare.
    pub async fn read(self) -> Result<Seen, Error> {
        let wrapper = self.wrapper;
        Ok(self.await?.success()?.record(wrapper))
    }

    /// The rows of one page.
    pub async fn page(self) -> Result<Vec<Seen>, Error> {
        let wrapper = self.wrapper;
        self.await?.success()?.rows(wrapper)
    }

    /// The rows of this page and of all that follow it.
    pub async fn all(mut self) -> Result<Vec<Seen>, Error> {
        let (mut rows, mut cursors, mut bytes) = (Vec::new(), HashSet::new(), 0);
        while cursors.len() < MAX_PAGES && bytes < MAX_LISTING_BYTES {
            let reply = self.clone().await?.success()?;
            let (page, cursor) = (reply.rows(self.wrapper)?, reply.next_cursor());
            // The event log's cursor is a position and is never null, so an empty page ends a listing too.
            let cursor = cursor.filter(|cursor| !page.is_empty() && cursors.insert(cursor.clone()));
            bytes += json::weight(&reply.body);
            rows.extend(page);
            match cursor {
                Some(cursor) => self = self.clone().query(self.cursor, cursor),
                None => return Ok(rows),
            }
        }
        Err(Error::Unreadable(format!("the pages of {} never end", self.url.path())))
    }

    /// Asks for an event stream. Anything but a 2xx is an error.
    pub async fn stream(self) -> Result<EventStream, Error> {
        let call = self.header("accept", "text/event-stream");
        let (reply, open) = transport::send(&call).await?;
        Ok(EventStream::new(reply.success()?, open, call.client.transport.connection.timeout))
    }
}

impl IntoFuture for Call {
    type Output = Result<Reply, Error>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    /// If the answer is an event stream, it is closed unread.
    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async move { Ok(transport::send(&self).await?.0) })
    }
}
