//! The workloads that read logs from end to end, again and again: by pages, by filtered pages, and over SSE.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use futures_util::{StreamExt, TryStreamExt, stream};
use parking_lot::RwLock;

use super::driver::{Operation, drive};
use super::follower::Follower;
use super::log::{Listing, Log};
use super::meter::Meter;
use super::session::Session;
use super::verify::{Halt, Reading, Source};
use super::{Bench, Measurement, Workload};
use crate::client::{AgentClient, UnrecordedCall};
use crate::outcome::Stop;

/// What is kept, of all logs together, of pages that have been verified.
const MAX_VERIFIED_BYTES: usize = 256 << 20;

/// Measures the selected readers on these agents' logs. Each measurement gets the `notes`.
pub(super) async fn perform(session: &Session<'_>, agents: Vec<AgentClient>, notes: &[String]) {
    let (bench, readers) = (session.bench, session.readers());
    if readers.is_empty() {
        return;
    }
    let listed = stream::iter(agents).map(|agent| Log::list(agent, bench.load.page_size));
    let logs: Vec<Log> = match listed.buffered(bench.load.connections).try_collect().await {
        Ok(logs) => logs,
        Err(halt) => return session.settle(&readers, halt),
    };
    for workload in readers {
        session.measure(workload, measure(bench, workload, &logs, notes)).await;
    }
}

async fn measure(
    bench: &Bench,
    workload: Workload,
    logs: &[Log],
    notes: &[String],
) -> Result<Measurement, Halt> {
    let kind = bench.load.kind.as_deref().or_else(|| logs.first()?.rare_kind());
    let kind = kind.filter(|_| workload == Workload::ReplayKind);
    let mut tracks = Vec::new();
    for log in logs.iter().filter(|log| !log.whole.seqs.is_empty()) {
        let listing = match kind {
            Some(kind) => log.of_kind(kind).await?,
            None if workload == Workload::ReplayTask => log.of_a_task().await?,
            None => log.whole.clone(),
        };
        if !listing.seqs.is_empty() {
            tracks.push(Track {
                listing,
                watch: log.agent.watch().unrecorded()?,
                verified: RwLock::default(),
            });
        }
    }
    if tracks.is_empty() {
        return Err(Stop::skip("the log has no event to read").into());
    }
    let matching: usize = tracks.iter().map(|track| track.listing.seqs.len()).sum();
    let all: usize = logs.iter().map(|log| log.whole.seqs.len()).sum();
    let of_kind =
        kind.map(|kind| format!(", those of kind {}", bench.client.redactor().line(kind)));
    let note = format!("Replayed {matching} of {all} events{}.", of_kind.unwrap_or_default());

    let tracks: Arc<[Track]> = tracks.into();
    let rounds =
        (0..bench.load.connections).map(|index| Round { tracks: Arc::clone(&tracks), index });
    let mut measured = if workload == Workload::CatchUp {
        drive(bench, rounds.map(CatchUp).collect(), bench.load.requests).await?.0
    } else {
        let readers = rounds.map(|round| PageReader { round, after: None, body: Vec::new() });
        drive(bench, readers.collect(), bench.load.requests).await?.0
    };
    measured.notes.extend(notes.iter().cloned().chain([note]));
    Ok(measured)
}

/// One log, as one workload reads it.
struct Track {
    listing: Listing,
    watch: UnrecordedCall,
    verified: RwLock<Verified>,
}

/// A page that comes again byte for byte is not parsed again, which would cost the client more than the server pays.
#[derive(Default)]
struct Verified {
    by_position: HashMap<Option<i64>, (Vec<u8>, Step)>,
    bytes: usize,
}

#[derive(Clone, Copy)]
struct Step {
    events: usize,
    /// None at the end of the log.
    next: Option<i64>,
}

/// Takes a connection through the logs in turn.
struct Round {
    tracks: Arc<[Track]>,
    index: usize,
}

impl Round {
    fn track(&self) -> &Track {
        &self.tracks[self.index % self.tracks.len()]
    }
}

struct PageReader {
    round: Round,
    after: Option<i64>,
    body: Vec<u8>,
}

impl PageReader {
    async fn verify(&self) -> Result<Step, Halt> {
        let (Track { listing, verified, .. }, after) = (self.round.track(), self.after);
        if let Some((body, step)) = verified.read().by_position.get(&after)
            && *body == self.body
        {
            return Ok(*step);
        }
        let page = listing.pages.parse(&self.body)?;
        let seqs: Vec<_> = page.items.iter().map(|event| event.seq.0).collect();
        let next = page.next(after);
        let ran_dry = next.is_none_or(|next| listing.ends_by(next));
        listing.verify(Reading { source: Source::Page, after, seqs: &seqs, ran_dry }).await?;

        let step = Step { events: seqs.len(), next: next.filter(|_| !ran_dry) };
        let mut verified = verified.write();
        if verified.bytes < MAX_VERIFIED_BYTES / self.round.tracks.len() {
            verified.bytes += self.body.len();
            verified.by_position.insert(after, (self.body.clone(), step));
        }
        Ok(step)
    }
}

impl Operation for PageReader {
    async fn perform(&mut self, due: Instant, meter: &mut Meter) -> Result<(), Halt> {
        self.round.track().listing.pages.fetch(self.after, &mut self.body).await?;
        let arrived = Instant::now();
        let step = self.verify().await?;
        meter.record(due, arrived, step.events, self.body.len());
        self.after = step.next;
        self.round.index += usize::from(step.next.is_none());
        Ok(())
    }
}

struct CatchUp(Round);

impl Operation for CatchUp {
    async fn perform(&mut self, due: Instant, meter: &mut Meter) -> Result<(), Halt> {
        let Track { listing, watch, .. } = self.0.track();
        let mut follower = Follower::new(watch.clone());
        let stretch = follower.until(watch.timeout(), |seq, _| listing.ends_by(seq)).await?;
        listing.verify(stretch.reading()).await?;
        meter.record(due, stretch.arrived, stretch.reading().seqs.len(), stretch.bytes);
        self.0.index += 1;
        Ok(())
    }
}
