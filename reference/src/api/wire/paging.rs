//! The query and the answer of a list.

use axum::Json;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::defect::{Defect, Defects};
use crate::domain::refusal::{Refusal, Result};
use crate::store::{Cursor, Listing, Paging};

const DEFAULT_LIMIT: usize = 50;
const MAX_LIMIT: usize = 200;

#[derive(Deserialize, JsonSchema)]
pub struct PageQuery {
    /// 50 by default. A page never holds more than 200.
    #[schemars(range(min = 1))]
    limit: Option<usize>,
    /// The `next_cursor` of the page before.
    cursor: Option<String>,
}

impl PageQuery {
    pub fn paging(&self, defects: Defects) -> Result<Paging> {
        let unreadable = || match defects.has(Defect::BadCursor500) {
            true => Refusal::internal(),
            false => Refusal::invalid("cursor", "is not one that this server gave out"),
        };
        let parse = |text| Cursor::parse(text).ok_or_else(unreadable);
        let cursor = self.cursor.as_deref().map(parse).transpose()?;
        Ok(Paging { limit: self.limit.unwrap_or(DEFAULT_LIMIT).min(MAX_LIMIT), cursor })
    }
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "{T}List")]
pub struct List<T> {
    items: Vec<T>,
    next_cursor: Option<String>,
}

impl<T> List<T> {
    pub fn answer<Row>(listing: Listing<Row>, view: impl FnMut(Row) -> T) -> Json<Self> {
        let next_cursor = listing.next.map(|cursor| cursor.to_string());
        Json(Self { items: listing.items.into_iter().map(view).collect(), next_cursor })
    }
}
