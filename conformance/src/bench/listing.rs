//! A log as it was first listed, whole or through a filter: what every later reading must agree with.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use super::pages::{EventHeader, EventPager};
use super::verify::{ReadBatch, Result};
use super::{Fault, FaultKind};
use crate::client::{AgentClient, Call};
use crate::outcome::Stop;

/// The share of a log that the filtered kind should have.
const KIND_SHARE: f64 = 0.01;

type SeqIndex = BTreeMap<String, Vec<i64>>;

pub(super) struct ListedLog {
    pub agent: AgentClient,
    pub whole: EventListing,
    by_kind: SeqIndex,
    /// Empty where events do not name their tasks.
    by_task: SeqIndex,
    page_size: usize,
}

#[derive(Clone)]
pub(super) struct EventListing {
    pub pages: EventPager,
    pub seqs: Arc<[i64]>,
    /// A log that is still written to is trimmed under its readers.
    floor: Arc<AtomicI64>,
    first_event: EventPager,
}

impl ListedLog {
    pub async fn list(agent: AgentClient, page_size: usize) -> Result<Self> {
        let (mut by_kind, mut by_task) = (SeqIndex::new(), SeqIndex::new());
        let listing = EventPager::for_listing(agent.events(), page_size)?;
        let seqs = listing.list(None, |event| {
            by_kind.entry(event.kind.to_string()).or_default().push(event.seq.0);
            if let Some(task_id) = event.task_id() {
                by_task.entry(task_id.to_owned()).or_default().push(event.seq.0);
            }
        });
        let whole = EventListing {
            seqs: seqs.await?.into(),
            pages: EventPager::new(agent.events(), page_size)?,
            floor: Arc::new(AtomicI64::new(i64::MIN)),
            first_event: EventPager::new(agent.events(), 1)?,
        };
        Ok(Self { agent, whole, by_kind, by_task, page_size })
    }

    /// The kind whose share of the log is nearest to 1%.
    pub fn rare_kind(&self) -> Option<&str> {
        let wanted = self.whole.seqs.len() as f64 * KIND_SHARE;
        let distance = |seqs: &[i64]| (seqs.len() as f64 / wanted).ln().abs();
        let nearest = self.by_kind.iter().min_by(|a, b| distance(a.1).total_cmp(&distance(b.1)));
        nearest.map(|(kind, _)| kind.as_str())
    }

    pub async fn of_kind(&self, kind: &str) -> Result<EventListing> {
        let events = self.agent.events().query("kind", kind);
        self.filtered(events, Some(kind), self.by_kind.get(kind)).await
    }

    /// The events of the task that has the most, or else of the first on the board.
    pub async fn of_a_task(&self) -> Result<EventListing> {
        let board = self.agent.tasks().page().await?;
        let ids = board.iter().rev().filter_map(|task| task.id().ok());
        let task_id = ids.max_by_key(|&id| self.by_task.get(id).map(Vec::len));
        let task_id = task_id.ok_or(Stop::skip("the agent has no task"))?;
        let events = self.agent.events().query("task", task_id);
        self.filtered(events, None, self.by_task.get(task_id)).await
    }

    /// Lists the `events`, which must include those that are `known` to match its filter.
    async fn filtered(
        &self,
        events: Call,
        kind: Option<&str>,
        known: Option<&Vec<i64>>,
    ) -> Result<EventListing> {
        let listing = EventPager::for_listing(events.clone(), self.page_size)?;
        let mut has_other_kinds = false;
        let is_other = |event: &EventHeader| kind.is_some_and(|kind| event.kind != kind);
        let seqs = listing.list(None, |event| has_other_kinds |= is_other(event)).await?;
        if has_other_kinds {
            let why = "the kind filter lets other kinds through; see `check --only EVENT-3`";
            return Err(Stop::skip(why).into());
        }
        let left_out = known.into_iter().flatten().rfind(|seq| seqs.binary_search(seq).is_err());
        if let Some(&seq) = left_out
            && seq >= self.whole.find_floor().await?
        {
            let detail = format!("a page left out event {seq}, which its filter matches");
            return Err(Fault { kind: FaultKind::Lost, seq: Some(seq), detail }.into());
        }
        let pages = EventPager::new(events, self.page_size)?;
        Ok(EventListing { pages, seqs: seqs.into(), ..self.whole.clone() })
    }
}

impl EventListing {
    pub async fn verify(&self, reading: &ReadBatch) -> Result<()> {
        reading.check_order()?;
        if reading.check_against(&self.seqs, self.floor.load(Ordering::Relaxed)).is_err() {
            reading.check_against(&self.seqs, self.find_floor().await?)?;
        }
        Ok(())
    }

    /// Whether a reader that has come this far has read all of it.
    pub fn ends_by(&self, position: i64) -> bool {
        self.seqs.last().is_none_or(|&last| last <= position)
    }

    async fn find_floor(&self) -> Result<i64> {
        let mut body = Vec::new();
        self.first_event.fetch(None, &mut body).await?;
        let floor = self.first_event.parse(&body)?.earliest_seq.map_or(i64::MIN, |seq| seq.0);
        self.floor.store(floor, Ordering::Relaxed);
        Ok(floor)
    }
}
