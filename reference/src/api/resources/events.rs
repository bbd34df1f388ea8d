//! The event log, as a page or as a stream.

use std::marker::PhantomData;

use axum::extract::Request;
use axum::http::Method;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::api::access::TargetAgent;
use crate::api::app::AppState;
use crate::api::event_schema::Event;
use crate::api::routes::Routes;
use crate::api::wire::{PlainOrStream, Query, RenderedJson};
use crate::domain::defect::Defect;
use crate::domain::refusal::{Refusal, Result};
use crate::log::{EventFilter, FollowUntil};

const DEFAULT_LIMIT: usize = 100;
const MAX_LIMIT: usize = 1000;

pub fn add(routes: &mut Routes) {
    routes.add(Method::GET, "/{agent_id}/events", read, "Read the event log");
}

#[derive(Deserialize, JsonSchema)]
struct EventQuery {
    /// Only events with a higher `seq`. A stream without it starts from `Last-Event-ID`.
    #[schemars(range(min = -1))]
    after: Option<i64>,
    /// 100 by default. A page holds at most 1,000, and fewer if they pass 1 MB. A stream has no limit.
    #[schemars(range(min = 1))]
    limit: Option<usize>,
    kind: Option<String>,
    task: Option<String>,
}

#[derive(JsonSchema)]
#[expect(dead_code, reason = "only describes a page, which is put together from stored text")]
struct EventPage {
    items: Vec<Event>,
    next_cursor: String,
    earliest_seq: u64,
    truncated: bool,
}

async fn read(
    app: AppState,
    TargetAgent { agent_id, as_found, .. }: TargetAgent,
    Query(query): Query<EventQuery>,
    request: Request,
) -> Result<PlainOrStream<RenderedJson<EventPage>>> {
    let mut filter = EventFilter::ALL;
    if let Some(kind) = query.kind.filter(|_| !app.exhibits(Defect::KindFilterIgnored)) {
        filter = kind.parse().map_or(EventFilter::NOTHING, |kind| filter.of_kind(kind));
    }
    if let Some(task) = query.task {
        filter = task.parse().map_or(EventFilter::NOTHING, |task_id| filter.of_task(task_id));
    }

    let headers = request.into_parts().0.headers;
    let place = app.streams.place_for(&headers)?;
    let after = match (query.after, headers.get("last-event-id").filter(|_| place.is_some())) {
        (Some(after), _) => after,
        (None, Some(id)) => {
            let seq = id.to_str().ok().and_then(|id| id.parse().ok());
            seq.ok_or_else(|| Refusal::invalid("Last-Event-ID", "must be the `seq` of an event"))?
        }
        (None, None) => 0,
    };
    let after = u64::try_from(after).unwrap_or(0);
    if let Some(place) = place {
        let follow = app.logs.clone().follow(agent_id, after, filter, FollowUntil::Forever);
        let frames = Box::pin(follow).await?;
        return Ok(place.stream(": open\n\n".to_owned(), frames));
    }

    let limit = query.limit.unwrap_or(DEFAULT_LIMIT).min(MAX_LIMIT);
    let page = app.logs.page(as_found, after, filter, limit).await?;
    Ok(PlainOrStream::Plain(RenderedJson(page, PhantomData)))
}
