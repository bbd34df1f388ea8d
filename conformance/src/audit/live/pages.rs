//! One read of a route, page by page, which can be left off and taken up again.

use serde_json::Value;

use super::reader::Reader;
use crate::client::{Call, Error, Reply};

/// How often a page is asked for, each time with the client's own repeats.
const TRIES: u8 = 3;

pub struct Pages {
    call: Call,
    /// The parameter that takes `next_cursor`.
    cursor_name: &'static str,
    cursor: Option<String>,
    limit: Option<usize>,
    pages_left: usize,
    tries_left: u8,
    pub state: ReadState,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ReadState {
    Unread,
    Begun,
    Whole,
    /// With a 4xx: what it reads is gone, or the key may not see it.
    Refused(u16),
    Failed(String),
}

impl Pages {
    /// A route that has no pages, or of which only the first is wanted.
    pub fn one(call: Call) -> Self {
        let (state, cursor_name) = (ReadState::Unread, "cursor");
        Self {
            call,
            cursor_name,
            cursor: None,
            limit: None,
            pages_left: 1,
            tries_left: TRIES,
            state,
        }
    }

    pub fn of_list(call: Call, limit: usize, most_pages: usize) -> Self {
        Self { limit: Some(limit), pages_left: most_pages, ..Self::one(call) }
    }

    pub fn of_log(call: Call, limit: usize, most_pages: usize) -> Self {
        Self { cursor_name: "after", ..Self::of_list(call, limit, most_pages) }
    }

    pub fn has_more(&self) -> bool {
        self.pages_left > 0 && matches!(self.state, ReadState::Unread | ReadState::Begun)
    }

    /// Asks for the next page, and returns it if it came.
    pub async fn next(&mut self, reader: &Reader) -> Option<Reply> {
        let mut call = self.call.clone();
        if let Some(limit) = self.limit {
            call = call.query("limit", limit);
        }
        if let Some(cursor) = &self.cursor {
            call = call.query(self.cursor_name, cursor);
        }
        match call.await {
            Ok(reply) if reply.is_success() && !reply.value().is_null() => {
                self.go_past(&reply);
                return Some(reply);
            }
            Ok(reply) if matches!(reply.status, 403 | 404) => {
                self.state = ReadState::Refused(reply.status)
            }
            Ok(reply) if reply.is_success() => {
                self.fail(format!(
                    "{}: the answer cannot be read as JSON",
                    reply.evidence().request_line()
                ));
            }
            Err(Error::Withheld(_)) if !reader.has_given_up() => {}
            _ => self.fail(reader.last_trouble()),
        }
        None
    }

    fn go_past(&mut self, page: &Reply) {
        // The log's cursor is never null, so an empty page ends a list too.
        let next = page
            .next_cursor()
            .filter(|next| !rows(page).is_empty() && Some(next) != self.cursor.as_ref());
        self.state = if next.is_some() { ReadState::Begun } else { ReadState::Whole };
        (self.cursor, self.pages_left, self.tries_left) = (next, self.pages_left - 1, TRIES);
    }

    /// A deployment may refuse a large limit, and a page of long rows may be too large to take.
    fn fail(&mut self, trouble: String) {
        self.limit = self.limit.map(|limit| limit.div_ceil(10));
        self.tries_left -= 1;
        if self.tries_left == 0 {
            self.state = ReadState::Failed(trouble);
        }
    }
}

pub fn rows(page: &Reply) -> &[Value] {
    page.value()["items"].as_array().map_or(&[], Vec::as_slice)
}
