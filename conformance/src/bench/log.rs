//! A log as it was first listed, whole or through a filter: what every later reading must agree with.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use super::pages::Pages;
use super::verify::{Halt, Reading, Source};
use super::{Fault, FaultKind};
use crate::client::AgentClient;
use crate::outcome::Stop;

/// The share of a log that the filtered kind should have.
const KIND_SHARE: f64 = 0.01;

pub(super) struct Log {
    pub agent: AgentClient,
    pub whole: Listing,
    by_kind: BTreeMap<String, Vec<i64>>,
    /// Empty where events do not name their tasks.
    by_task: BTreeMap<String, Vec<i64>>,
    page_size: usize,
}

#[derive(Clone)]
pub(super) struct Listing {
    pub pages: Pages,
    pub seqs: Arc<[i64]>,
    /// A log that is still written to is trimmed under its readers.
    floor: Arc<AtomicI64>,
    first_event: Pages,
}

impl Log {
    pub async fn list(agent: AgentClient, page_size: usize) -> Result<Self, Halt> {
        let (mut by_kind, mut by_task) = (BTreeMap::new(), BTreeMap::new());
        let listing = Pages::for_listing(agent.events(), page_size)?;
        let seqs = listing.list(None, |event| {
            file(&mut by_kind, &event.kind, event.seq.0);
            event.task_id().inspect(|task_id| file(&mut by_task, task_id, event.seq.0));
        });
        let whole = Listing {
            seqs: seqs.await?.into(),
            pages: Pages::new(agent.events(), page_size)?,
            floor: Arc::new(AtomicI64::new(i64::MIN)),
            first_event: Pages::new(agent.events(), 1)?,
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

    pub async fn of_kind(&self, kind: &str) -> Result<Listing, Halt> {
        let (events, mut strays) = (self.agent.events().query("kind", kind), false);
        let listing = Pages::for_listing(events.clone(), self.page_size)?;
        let seqs = listing.list(None, |event| strays |= event.kind != kind).await?;
        if strays {
            return Err(Stop::skip(
                "the kind filter lets other kinds through; see `check --only EVENT-3`",
            )
            .into());
        }
        self.filtered(Pages::new(events, self.page_size)?, seqs, self.by_kind.get(kind)).await
    }

    /// The events of the task that has the most, or else of the first on the board.
    pub async fn of_a_task(&self) -> Result<Listing, Halt> {
        let board = self.agent.tasks().page().await?;
        let ids = board.iter().rev().filter_map(|task| task.id().ok());
        let task_id = ids.max_by_key(|&id| self.by_task.get(id).map(Vec::len));
        let task_id = task_id.ok_or(Stop::skip("the agent has no task"))?;
        let events = self.agent.events().query("task", task_id);
        let seqs = Pages::for_listing(events.clone(), self.page_size)?.list(None, |_| {}).await?;
        self.filtered(Pages::new(events, self.page_size)?, seqs, self.by_task.get(task_id)).await
    }

    /// A filter's `seqs` must hold those that are `known` to match it.
    async fn filtered(
        &self,
        pages: Pages,
        seqs: Vec<i64>,
        known: Option<&Vec<i64>>,
    ) -> Result<Listing, Halt> {
        let left_out = known.into_iter().flatten().rfind(|seq| seqs.binary_search(seq).is_err());
        if let Some(&seq) = left_out
            && seq >= self.whole.find_floor().await?
        {
            let detail = format!("{} left out event {seq}, which its filter matches", Source::Page);
            return Err(Fault { kind: FaultKind::Lost, seq: Some(seq), detail }.into());
        }
        Ok(Listing { pages, seqs: seqs.into(), ..self.whole.clone() })
    }
}

impl Listing {
    pub async fn verify(&self, reading: Reading<'_>) -> Result<(), Halt> {
        reading.rises()?;
        if reading.agrees_with(&self.seqs, self.floor.load(Ordering::Relaxed)).is_err() {
            reading.agrees_with(&self.seqs, self.find_floor().await?)?;
        }
        Ok(())
    }

    /// Whether a reader that has come this far has read all of it.
    pub fn ends_by(&self, position: i64) -> bool {
        self.seqs.last().is_none_or(|&last| last <= position)
    }

    async fn find_floor(&self) -> Result<i64, Halt> {
        let mut body = Vec::new();
        self.first_event.fetch(None, &mut body).await?;
        let floor = self.first_event.parse(&body)?.earliest_seq.map_or(i64::MIN, |seq| seq.0);
        self.floor.store(floor, Ordering::Relaxed);
        Ok(floor)
    }
}

fn file(index: &mut BTreeMap<String, Vec<i64>>, key: &str, seq: i64) {
    match index.get_mut(key) {
        Some(seqs) => seqs.push(seq),
        None => drop(index.insert(key.to_owned(), vec![seq])),
    }
}
