//! Answers with no bound on their length. Each is read and sent a part at a time.

use std::marker::PhantomData;

use axum::body::Body;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use serde::Serialize;
use serde_json::json;
use tokio::sync::oneshot;

use crate::domain::KB;
use crate::domain::refusal::{Refusal, Result};
use crate::store::{CurrentCompany, Listing, Paging};

const ROWS_PER_PART: usize = 500;
/// Waiting for a part to be written costs more than a short one does, and the HTTP library queues only 16.
const SHORT_PART_BYTES: usize = KB;

/// Asks for a part only once the last long one is written to the socket, so a client that stops reading holds one.
/// An error breaks the connection, which tells the client that the answer is not whole.
pub(super) fn paced(parts: impl Stream<Item = Result<Bytes>> + Send + 'static) -> Body {
    let company_id = CurrentCompany::get();
    Body::from_stream(async_stream::stream! {
        let mut parts = std::pin::pin!(parts);
        while let Some(part) = CurrentCompany::scope(company_id, parts.next()).await {
            if part.as_ref().is_ok_and(|bytes| bytes.len() <= SHORT_PART_BYTES) {
                yield part;
                continue;
            }
            let (_unwritten, written) = oneshot::channel();
            yield part.map(|bytes| Bytes::from_owner(UnwrittenPart { bytes, _unwritten }));
            _ = written.await;
        }
    })
}

struct UnwrittenPart {
    bytes: Bytes,
    /// Dropped with the part, which is the signal.
    _unwritten: oneshot::Sender<()>,
}

impl AsRef<[u8]> for UnwrittenPart {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

/// The text of a `T`, one of whose fields is a list of any length.
pub struct StreamedJson<T>(Body, PhantomData<T>);

pub struct ListPart<Item, T> {
    pub items: Vec<Item>,
    /// In the last part alone: the answer, without the list's items.
    pub rest: Option<T>,
}

impl<T: Serialize + 'static> StreamedJson<T> {
    pub fn whole(answer: &T) -> Self {
        Self(json!(answer).to_string().into(), PhantomData)
    }

    /// Waits for the first part, so that a failure to begin is a refusal, and a short answer has a length.
    pub async fn new<Item: Serialize>(
        field: &'static str,
        parts: impl Stream<Item = Result<ListPart<Item, T>>> + Send + 'static,
    ) -> Result<Self> {
        let mut text = ListText { field, has_begun: false, has_items: false };
        let render = move |part: ListPart<Item, T>| (part.rest.is_some(), text.render(part));
        let mut parts = parts.map_ok(render).boxed();
        let body = match parts.try_next().await?.ok_or_else(Refusal::internal)? {
            (true, only) => only.into(),
            (false, first) => {
                paced(stream::iter([Ok(first)]).chain(parts.map_ok(|(_, part)| part)))
            }
        };
        Ok(Self(body, PhantomData))
    }

    /// For a `T` that is its list alone, which `source` gives in pages.
    pub async fn of_pages<Source: Clone + Send + 'static, Row: Send + 'static, Item, Page>(
        field: &'static str,
        source: Source,
        page: impl Fn(Source, Paging) -> Page + Send + 'static,
        view: impl Fn(Row) -> Item + Send + 'static,
    ) -> Result<Self>
    where
        T: Default,
        Item: Serialize,
        Page: Future<Output = Result<Listing<Row>>> + Send,
    {
        let pages = async_stream::try_stream! {
            let mut paging = Paging { limit: ROWS_PER_PART, cursor: None };
            loop {
                let next_page = page(source.clone(), paging);
                let listing = next_page.await?;
                paging.cursor = listing.next;
                yield listing;
                if paging.cursor.is_none() {
                    break;
                }
            }
        };
        let part = move |Listing { items, next }: Listing<Row>| ListPart {
            items: items.into_iter().map(&view).collect(),
            rest: next.is_none().then(T::default),
        };
        Self::new(field, pages.map_ok(part)).await
    }
}

impl<T> IntoResponse for StreamedJson<T> {
    fn into_response(self) -> Response {
        ([(CONTENT_TYPE, "application/json")], self.0).into_response()
    }
}

/// Writes an object whose list comes first, so that the other fields can sum it up.
struct ListText {
    field: &'static str,
    has_begun: bool,
    has_items: bool,
}

impl ListText {
    fn render(
        &mut self,
        ListPart { items, rest }: ListPart<impl Serialize, impl Serialize>,
    ) -> Bytes {
        let mut text = Vec::new();
        if !std::mem::replace(&mut self.has_begun, true) {
            text.extend(format!(r#"{{"{}":["#, self.field).bytes());
        }
        for item in items {
            text.extend(std::mem::replace(&mut self.has_items, true).then_some(b','));
            serde_json::to_writer(&mut text, &item).expect("answers are plain JSON");
        }
        if let Some(rest) = rest.map(|rest| json!(rest)) {
            text.push(b']');
            for (name, value) in rest.as_object().into_iter().flatten() {
                if name != self.field {
                    text.extend(format!(r#","{name}":{value}"#).bytes());
                }
            }
            text.push(b'}');
        }
        text.into()
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn a_part_is_made_only_once_the_last_long_one_is_written() {
        let parts = ["short".to_owned(), "long".repeat(KB), "last".to_owned()];
        let parts = stream::iter(parts).map(|part| Ok(part.into()));
        let mut body = paced(parts).into_data_stream();
        let mut next = || Some(body.next().now_or_never()??.unwrap());

        let (_short, long) = (next().unwrap(), next().unwrap());
        assert_eq!(next(), None);
        drop(long);
        assert_eq!(next().unwrap(), "last");
    }
}
