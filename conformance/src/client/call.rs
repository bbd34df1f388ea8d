//! One request, ready to send, and the ways of reading its answer.

use std::collections::HashSet;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use serde_json::Value;

use super::request::Repeat;
use super::transport::{OpenReply, Transport};
use super::{
    Error, EventStream, Lane, Observed, Reply, Request, RequestInterceptor, json, sign_webhook,
};

/// Room for a full event log, once it is parsed.
const MAX_LISTING_BYTES: usize = 48 << 20;
const MAX_PAGES: usize = 1_000;

/// Nothing is sent until it is awaited. Clone it to send it again.
#[derive(Clone)]
#[must_use = "a call does nothing until it is awaited"]
pub struct Call {
    pub(super) transport: Arc<Transport>,
    pub(super) observer: Option<Arc<dyn RequestInterceptor>>,
    pub(super) lane: Arc<Lane>,
    pub(super) request: Request,
    /// The key that the record or the rows may be wrapped in.
    wrapper: &'static str,
    /// The query parameter that takes `next_cursor`.
    cursor: &'static str,
    keeps_repeats: bool,
}

impl Call {
    pub(super) fn new(
        transport: Arc<Transport>,
        observer: Option<Arc<dyn RequestInterceptor>>,
        lane: Arc<Lane>,
        request: Request,
    ) -> Self {
        Self {
            transport,
            observer,
            lane,
            request,
            wrapper: "items",
            cursor: "cursor",
            keeps_repeats: false,
        }
    }

    /// Sets a query parameter, in place of any earlier value.
    pub fn query(mut self, name: &str, value: impl ToString) -> Self {
        let others: Vec<_> = self
            .request
            .url
            .query_pairs()
            .into_owned()
            .filter(|(other, _)| other != name)
            .collect();
        self.request
            .url
            .query_pairs_mut()
            .clear()
            .extend_pairs(others)
            .append_pair(name, &value.to_string());
        self
    }

    /// Sets a header, in place of any earlier value.
    pub fn header(mut self, name: &str, value: impl ToString) -> Self {
        self.request.headers.push((name.to_owned(), value.to_string()));
        self
    }

    pub fn json(self, body: Value) -> Self {
        self.bytes("application/json", body.to_string())
    }

    /// Sends exactly these bytes.
    pub fn bytes(mut self, content_type: &str, body: impl Into<Bytes>) -> Self {
        self.request.body = body.into();
        self.header("content-type", content_type)
    }

    /// Signs the body as of now, for an agent's hook.
    pub fn signed(self, secret: &str) -> Self {
        let now = self.transport.clock.now().timestamp();
        let signature = sign_webhook(secret, now, &self.request.body);
        self.header("x-naive-timestamp", now).header("x-naive-signature", signature)
    }

    /// For a write that does no harm twice. Like a read, it is then repeated if its answer is lost.
    pub fn repeatable(mut self) -> Self {
        self.request.repeat = Repeat::Freely;
        self
    }

    /// Goes at once, whatever the rate limit, and returns the first answer, even one that asks the caller to wait.
    pub fn once(mut self) -> Self {
        self.request.repeat = Repeat::Never;
        self
    }

    /// For judging the paging itself. Otherwise a row that an earlier page had is left out.
    pub fn with_repeats(mut self) -> Self {
        self.keeps_repeats = true;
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

    /// The record in a 2xx answer, whether it came wrapped or bare.
    pub async fn read(self) -> Result<Observed, Error> {
        let wrapper = self.wrapper;
        Ok(self.await?.success()?.record(wrapper))
    }

    /// The rows of one page.
    pub async fn page(self) -> Result<Vec<Observed>, Error> {
        let wrapper = self.wrapper;
        self.await?.success()?.rows(wrapper)
    }

    /// The rows of this page and of all that follow it.
    pub async fn all(self) -> Result<Vec<Observed>, Error> {
        self.pages_until(|_| false).await
    }

    /// The same, for a call that has been sent and has brought this `first` page.
    pub async fn all_from(self, first: Reply) -> Result<Vec<Observed>, Error> {
        self.follow_cursors(Some(first), |_| false).await
    }

    /// Reads no further than a page that `is_last` accepts. That spares the event log's closing, empty one.
    pub async fn pages_until(
        self,
        is_last: impl FnMut(&[Observed]) -> bool,
    ) -> Result<Vec<Observed>, Error> {
        self.follow_cursors(None, is_last).await
    }

    async fn follow_cursors(
        mut self,
        mut first: Option<Reply>,
        mut is_last: impl FnMut(&[Observed]) -> bool,
    ) -> Result<Vec<Observed>, Error> {
        let (mut rows, mut cursors, mut bytes) = (Vec::new(), HashSet::new(), 0);
        let (mut earlier, mut previous) = (HashSet::new(), None);
        while cursors.len() < MAX_PAGES && bytes < MAX_LISTING_BYTES {
            let reply = match first.take() {
                Some(reply) => reply.success()?,
                None => self.clone().await?.success()?,
            };
            let page_before = previous.replace(Arc::clone(reply.evidence()));
            if let Some((journal, before)) = self.transport.journal.get().zip(page_before) {
                journal.note_next_page(&before, reply.evidence());
            }
            let (mut page, cursor) = (reply.rows(self.wrapper)?, reply.next_cursor());
            // The event log's cursor is a position and is never null, so an empty page ends a listing too.
            let goes_on = !page.is_empty() && !is_last(&page);
            let cursor = cursor.filter(|cursor| goes_on && cursors.insert(cursor.clone()));
            bytes += json::weight(&reply.body);
            page.retain(|row| {
                self.keeps_repeats || identity(row).is_none_or(|it| !earlier.contains(&it))
            });
            earlier.extend(page.iter().filter_map(identity));
            rows.extend(page);
            match cursor {
                Some(cursor) => self = self.clone().query(self.cursor, cursor),
                None => return Ok(rows),
            }
        }
        Err(Error::Unreadable(format!("the pages of {} never end", self.request.url.path())))
    }

    /// Asks for an event stream. Anything but a 2xx is an error.
    pub async fn stream(self) -> Result<EventStream, Error> {
        let stream = self.stream_or_refusal().await?;
        stream.reply().clone().success().map(|_| stream)
    }

    /// The same, but a refusal is a stream with no frames.
    pub async fn stream_or_refusal(self) -> Result<EventStream, Error> {
        // A gateway that compresses a stream holds its frames back.
        let call = self.header("accept", "text/event-stream").header("accept-encoding", "identity");
        let (reply, open) = call.send().await?;
        Ok(EventStream::new(reply, open, call.transport.connection.timeout))
    }

    async fn send(&self) -> Result<OpenReply, Error> {
        self.transport
            .send(&self.request, &self.lane, self.observer.as_deref(), &mut Vec::new())
            .await
    }
}

/// An event's position, or a record's id.
fn identity(row: &Observed) -> Option<String> {
    row.value().get("seq").or(row.value().get("id")).map(Value::to_string)
}

impl IntoFuture for Call {
    type Output = Result<Reply, Error>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    /// If the answer is an event stream, it is closed unread.
    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async move { Ok(self.send().await?.0) })
    }
}
