//! The workloads that read logs from end to end, again and again: by pages, by filtered pages, and over SSE.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use futures_util::{StreamExt, TryStreamExt, stream};
use parking_lot::RwLock;

use super::collector::ResultCollector;
use super::driver::Operation;
use super::follower::Follower;
use super::listing::{EventListing, ListedLog};
use super::measurement::MIN_LOG_EVENTS;
use super::recorder::Recorder;
use super::rounds::ReadyWorkload;
use super::verify::Result;
use super::{BenchPlan, Workload};
use crate::client::{AgentClient, UnrecordedCall};
use crate::outcome::Stop;

/// What a workload keeps, of all logs together, of pages that have been verified.
const MAX_VERIFIED_BYTES: usize = 256 << 20;

/// Those of the `readers` that can read these agents' logs. Each gets the `note`, and the others get their result.
pub(super) async fn set_up(
    results: &ResultCollector<'_>,
    readers: &[Workload],
    agents: Vec<AgentClient>,
    note: Option<String>,
) -> Result<Vec<ReadyWorkload>> {
    let plan = results.plan;
    let listed = stream::iter(agents).map(|agent| ListedLog::list(agent, plan.load.page_size));
    let logs: Vec<ListedLog> = listed.buffered(plan.load.connections).try_collect().await?;
    let mut all = Vec::new();
    for &workload in readers {
        match set_up_reader(plan, workload, &logs).await {
            Ok(mut ready) => {
                ready.notes.extend(note.clone());
                all.push(ready);
            }
            Err(error) => results.set(workload, Err(error)),
        }
    }
    Ok(all)
}

async fn set_up_reader(
    plan: &BenchPlan,
    workload: Workload,
    logs: &[ListedLog],
) -> Result<ReadyWorkload> {
    let kind = plan.load.kind.as_deref().or_else(|| logs.first()?.rare_kind());
    let kind = kind.filter(|_| workload == Workload::ReplayKind);
    let mut replayed = Vec::new();
    for log in logs.iter().filter(|log| !log.whole.seqs.is_empty()) {
        let listing = match kind {
            Some(kind) => log.of_kind(kind).await?,
            None if workload == Workload::ReplayTask => log.of_a_task().await?,
            None => log.whole.clone(),
        };
        if !listing.seqs.is_empty() {
            let stream = log.agent.watch().unrecorded()?;
            replayed.push(ReplayedLog { listing, stream, verified: RwLock::default() });
        }
    }
    if replayed.is_empty() {
        return Err(Stop::skip("the log has no event to read").into());
    }
    let matching: usize = replayed.iter().map(|log| log.listing.seqs.len()).sum();
    let all: usize = logs.iter().map(|log| log.whole.seqs.len()).sum();
    let of_kind = kind.map(|kind| format!(", those of kind {}", plan.client.redactor().line(kind)));
    let note = format!("Replayed {matching} of {all} events{}.", of_kind.unwrap_or_default());

    let replayed: Arc<[ReplayedLog]> = replayed.into();
    let rotations = (0..plan.load.connections)
        .map(|index| LogRoundRobin { logs: Arc::clone(&replayed), index });
    let mut ready = if workload == Workload::CatchUp {
        ReadyWorkload::new(workload, Vec::from_iter(rotations.map(StreamReader)))
    } else {
        let readers =
            rotations.map(|rotation| PageReader { rotation, after: None, body: Vec::new() });
        ReadyWorkload::new(workload, Vec::from_iter(readers))
    };
    ready.notes.push(note);
    ready.is_log_short = all / logs.len() < MIN_LOG_EVENTS;
    Ok(ready)
}

/// One log, as one workload reads it.
struct ReplayedLog {
    listing: EventListing,
    stream: UnrecordedCall,
    verified: RwLock<VerifiedPages>,
}

/// A page that comes again byte for byte is not parsed again, which would cost the client more than the server pays.
#[derive(Default)]
struct VerifiedPages {
    by_position: HashMap<Option<i64>, (Vec<u8>, PageSummary)>,
    bytes: usize,
}

#[derive(Clone, Copy)]
struct PageSummary {
    events: usize,
    /// None at the end of the log.
    next: Option<i64>,
}

/// Takes a connection through the logs in turn.
struct LogRoundRobin {
    logs: Arc<[ReplayedLog]>,
    index: usize,
}

impl LogRoundRobin {
    fn current(&self) -> &ReplayedLog {
        &self.logs[self.index % self.logs.len()]
    }
}

struct PageReader {
    rotation: LogRoundRobin,
    after: Option<i64>,
    body: Vec<u8>,
}

impl PageReader {
    async fn verify(&self) -> Result<PageSummary> {
        let (ReplayedLog { listing, verified, .. }, after) = (self.rotation.current(), self.after);
        if let Some((body, summary)) = verified.read().by_position.get(&after)
            && *body == self.body
        {
            return Ok(*summary);
        }
        let page = listing.pages.parse(&self.body)?;
        let next = page.next(after);
        let exhausted = next.is_none_or(|next| listing.ends_by(next));
        listing.verify(&page.reading(after, exhausted)).await?;

        let summary = PageSummary { events: page.items.len(), next: next.filter(|_| !exhausted) };
        let mut verified = verified.write();
        if verified.bytes < MAX_VERIFIED_BYTES / self.rotation.logs.len() {
            verified.bytes += self.body.len();
            verified.by_position.insert(after, (self.body.clone(), summary));
        }
        Ok(summary)
    }
}

impl Operation for PageReader {
    async fn run(&mut self, due: Instant, recorder: &mut Recorder) -> Result<()> {
        let pages = &self.rotation.current().listing.pages;
        let arrival = pages.fetch(self.after, &mut self.body).await?;
        let summary = self.verify().await?;
        recorder.record(due, &arrival, summary.events);
        self.after = summary.next;
        self.rotation.index += usize::from(summary.next.is_none());
        Ok(())
    }
}

struct StreamReader(LogRoundRobin);

impl Operation for StreamReader {
    async fn run(&mut self, due: Instant, recorder: &mut Recorder) -> Result<()> {
        let ReplayedLog { listing, stream, .. } = self.0.current();
        let mut follower = Follower::new(stream.clone());
        let received = follower.read_until(stream.timeout(), |seq, _| listing.ends_by(seq)).await?;
        listing.verify(&received.reading).await?;
        recorder.record(due, &received.arrival, received.reading.seqs.len());
        self.0.index += 1;
        Ok(())
    }
}
