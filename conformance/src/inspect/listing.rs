//! Reads lists in a bounded number of requests.

use std::collections::HashSet;

use crate::client::{Call, Error, Observed, Reply};

const PAGE_ROWS: usize = 200;
const MAX_PAGES: usize = 10;
const MAX_ROWS: usize = 1_000;

pub struct Listing<T> {
    pub rows: Vec<T>,
    pub has_more: bool,
    /// Why a page after the first could not be read.
    pub failure: Option<Error>,
}

/// The first rows of a list, each once.
pub async fn first_rows<T>(
    mut call: Call,
    convert: impl Fn(&Observed) -> T,
) -> Result<Listing<T>, Error> {
    let mut listing = Listing { rows: Vec::new(), has_more: true, failure: None };
    let mut seen = HashSet::new();
    for number in 0..MAX_PAGES {
        let (rows, cursor) = match page(&call, PAGE_ROWS).await {
            Ok((rows, reply)) => (rows, reply.next_cursor()),
            Err(error) if number == 0 => return Err(error),
            Err(error) => return Ok(Listing { failure: Some(error), ..listing }),
        };
        let before = listing.rows.len();
        let new =
            rows.iter().filter(|row| row.id().ok().is_none_or(|id| seen.insert(id.to_owned())));
        listing.rows.extend(new.map(&convert));
        let Some(cursor) = cursor.filter(|_| !rows.is_empty()) else {
            return Ok(Listing { has_more: false, ..listing });
        };
        if listing.rows.len() == before || listing.rows.len() >= MAX_ROWS {
            break;
        }
        call = call.query("cursor", cursor);
    }
    Ok(listing)
}

/// The largest `limit` is not documented, so one that is refused is left to the deployment.
pub async fn page(call: &Call, limit: usize) -> Result<(Vec<Observed>, Reply), Error> {
    let reply = match call.clone().query("limit", limit).await? {
        reply if reply.status == 400 => call.clone().await?.success()?,
        reply => reply.success()?,
    };
    Ok((reply.rows("items")?, reply))
}
