//! The end of an agent's log. The API reads only forwards, so the end is found by halving.

use std::sync::Arc;

use super::listing::page;
use super::log_lines::{Event, LogLine, LogLines};
use crate::client::{AgentClient, Error, Redactor};
use crate::report::text::visible;

const PAGE_EVENTS: usize = 1_000;
/// Two, so that a deployment that repeats the event at `after` still shows whether another follows.
const PROBE_EVENTS: usize = 2;
const TAIL_EVENTS: usize = 500;
const RETAINED_EVENTS: i64 = 20_000;
const SMALL_PAGE_BYTES: usize = 64 << 10;
const MAX_PROBES: usize = 24;
const MAX_LAST_PAGES: usize = 6;

pub struct Tail {
    pub lines: Vec<LogLine>,
    /// The first and the last `seq` that the lines cover. None if the log is empty.
    pub span: Option<(i64, i64)>,
    /// Why these may not be the last events.
    pub obstacle: Option<String>,
}

impl Tail {
    pub async fn read(agent: &AgentClient, redactor: Arc<Redactor>) -> Result<Self, Error> {
        let mut events = events_after(agent, None, PAGE_EVENTS).await?;
        let obstacle = read_on(agent, &mut events).await.err().map(|error| {
            format!("These may not be its last events: {}", visible(&error.to_string()))
        });
        events.drain(..events.len().saturating_sub(TAIL_EVENTS));
        let span = events.first().zip(events.last()).map(|(first, last)| (first.seq, last.seq));
        let mut joiner = LogLines::new(redactor);
        let mut lines: Vec<_> = events.iter().flat_map(|event| joiner.push(event)).collect();
        lines.extend(joiner.finish());
        Ok(Self { lines, span, obstacle })
    }
}

/// Turns the log's first page into its last events. After an error, `events` are the latest that were reached.
async fn read_on(agent: &AgentClient, events: &mut Vec<Event>) -> Result<(), Error> {
    let (Some(first), Some(last)) = (events.first(), events.last()) else { return Ok(()) };
    let (first, mut position, per_page) = (first.seq, last.seq, events.len() as i64);
    // A page that is not full has reached the end, unless the deployment's pages are smaller.
    if events.len() < PAGE_EVENTS
        && events_after(agent, Some(position), PROBE_EVENTS).await?.is_empty()
    {
        return Ok(());
    }
    // Positions rise, but need not rise by one.
    let gap = (position.saturating_sub(first) / (per_page - 1).max(1)).max(1);
    let reach = |events: i64| gap.saturating_mul(events);
    let end = near_the_end(agent, position, reach(RETAINED_EVENTS), reach(per_page)).await?;
    position = position.max(end.saturating_sub(reach((TAIL_EVENTS as i64).min(2 * per_page))));
    for _ in 0..MAX_LAST_PAGES {
        let (next, bytes) = weighed_events_after(agent, Some(position), PAGE_EVENTS).await?;
        let Some(last) = next.last().map(|event| event.seq) else { return Ok(()) };
        let follows_on = events.last().is_some_and(|event| event.seq == position);
        events.drain(..events.len().saturating_sub(if follows_on { TAIL_EVENTS } else { 0 }));
        // A log that is being written never gives an empty page, but it gives small ones.
        let is_small = (next.len() as i64) < per_page / 10 && bytes < SMALL_PAGE_BYTES;
        events.extend(next);
        if is_small && follows_on {
            return Ok(());
        }
        position = last;
    }
    Err(Error::Unreadable(format!("{MAX_LAST_PAGES} more pages did not reach the end")))
}

/// The position of an event that is within `precision` of the last. `known` is that of any event.
async fn near_the_end(
    agent: &AgentClient,
    mut known: i64,
    mut stride: i64,
    precision: i64,
) -> Result<i64, Error> {
    // No event came after this.
    let mut beyond: Option<i64> = None;
    for _ in 0..MAX_PROBES {
        let step = match beyond.map(|beyond| beyond.saturating_sub(known)) {
            Some(width) if width <= precision => break,
            Some(width) => width / 2,
            None => stride,
        };
        let probe = known.saturating_add(step);
        match events_after(agent, Some(probe), PROBE_EVENTS).await?.last() {
            Some(event) => (known, stride) = (event.seq, stride.saturating_mul(4)),
            None => beyond = Some(probe),
        }
    }
    Ok(known)
}

async fn events_after(
    agent: &AgentClient,
    after: Option<i64>,
    limit: usize,
) -> Result<Vec<Event>, Error> {
    Ok(weighed_events_after(agent, after, limit).await?.0)
}

/// With the length of their page.
async fn weighed_events_after(
    agent: &AgentClient,
    after: Option<i64>,
    limit: usize,
) -> Result<(Vec<Event>, usize), Error> {
    let call = after.into_iter().fold(agent.events(), |call, after| call.query("after", after));
    let (rows, reply) = page(&call, limit).await?;
    let mut events = rows.iter().map(Event::of_row).collect::<Result<Vec<_>, _>>()?;
    if events.iter().any(|event| Some(event.seq) < after) {
        return Err(Error::Unreadable("the deployment does not heed `after`".to_owned()));
    }
    events.retain(|event| Some(event.seq) > after);
    events.sort_by_key(|event| event.seq);
    events.dedup_by_key(|event| event.seq);
    Ok((events, reply.body.len()))
}
