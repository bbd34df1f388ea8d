//! Plays new sequences until the requests or the time run out, and then shrinks what they found.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use agents_fixtures::Repro;
use futures_util::future::join_all;
use parking_lot::Mutex;

use super::generate;
use super::sequence::{PlayedSequence, Sighting, Site};
use super::tally::Tally;
use super::witness;
use crate::outcome::Stop;
use crate::repro::{ReproVerdict, play};

/// Kept back for the steps under way, and for deleting their agents, the marker, the child projects and the kit.
const CLOSING_REQUESTS: u64 = 18;
const FOR_EACH_FURTHER_SITE: u64 = 8;
/// What shrinking may send for one finding. Less than the least achieves nothing, so then only the first few get any.
const LEAST_TO_SHRINK_ONE: u64 = 120;
const MOST_TO_SHRINK_ONE: u64 = 1_500;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub seed: u32,
    pub limit: Limit,
    /// If not, a finding keeps all the steps before it.
    pub shrinks: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Limit {
    /// With set-up and clean-up. Shrinking may send as many again.
    Requests(u64),
    Time(Duration),
}

pub struct Search<'a> {
    pub sites: Vec<Site>,
    pub options: Options,
    pub started: Instant,
    pub tally: &'a Mutex<Tally>,
}

impl Search<'_> {
    fn sent(&self) -> u64 {
        self.sites[0].deployment.client().counts().sent
    }

    /// Says whether another step may be sent, with so many requests kept back.
    fn room(&self) -> impl Fn(usize) -> bool + use<> {
        let (deployment, limit, started) =
            (self.sites[0].deployment.clone(), self.options.limit, self.started);
        let closing = CLOSING_REQUESTS + FOR_EACH_FURTHER_SITE * (self.sites.len() as u64 - 1);
        move |kept| match limit {
            _ if deployment.is_interrupted() => false,
            Limit::Requests(most) => {
                deployment.client().counts().sent + closing + (kept as u64) < most
            }
            Limit::Time(most) => started.elapsed() < most,
        }
    }

    /// Each site takes the next sequence when it has finished one. `tell` hears of each fault once.
    pub async fn explore(&self, tell: &impl Fn(&Sighting)) {
        let projects = |site: &Site| 1 + usize::from(site.second_user_id.is_some());
        self.tally.lock().covered.child_projects = self.sites.iter().map(projects).sum();
        let next_number = AtomicU32::new(0);
        // The first sequence reaches every route, so the others leave room for what it has yet to send.
        let kept = Arc::new(AtomicUsize::new(0));
        let has_room = || self.room()(kept.load(Relaxed));
        let work = async |site: &Site| {
            let mut failures = 0;
            while has_room() && self.tally.lock().stop.is_none() {
                let number = next_number.fetch_add(1, Relaxed);
                let steps = generate::sequence(self.options.seed, number, site.scope());
                let (room, site, to_keep) = (self.room(), site.clone(), kept.clone());
                let playing = tokio::spawn(async move {
                    let goes_on = |played: &PlayedSequence| {
                        if number > 0 {
                            return room(to_keep.load(Relaxed));
                        }
                        to_keep.store(steps.len().saturating_sub(played.sent.len()), Relaxed);
                        room(0)
                    };
                    site.play(&steps, &goes_on).await
                });
                let mut played = playing.await.unwrap_or_else(|panic| PlayedSequence {
                    stop: Some(Stop::Error(panic.to_string())),
                    ..PlayedSequence::default()
                });
                if number == 0 {
                    kept.store(0, Relaxed);
                }
                let stop = played.stop.take().or_else(|| fruitless(&played).filter(|_| has_room()));
                failures = if stop.is_some() { failures + 1 } else { 0 };
                let mut tally = self.tally.lock();
                tally.add(played, tell);
                if failures > self.sites[0].deployment.settings.retries {
                    tally.stop = stop;
                }
            }
        };
        join_all(self.sites.iter().map(work)).await;
    }

    /// Plays the steps of each documented defect that a finding resembles, where that costs and disturbs nothing.
    async fn confirm_defects(&self) {
        let (site, suspected) = (&self.sites[0], self.tally.lock().suspected_defects());
        for defect in suspected {
            let is_free = |repro: &&Repro| {
                (repro.caution.is_none() || site.deployment.capabilities.control)
                    && (site.runs_tasks || repro.model_tasks == 0)
            };
            if let Some(repro) = agents_fixtures::repro(defect).filter(is_free)
                && play(&site.deployment, repro, None).await.verdict == ReproVerdict::Fixed
            {
                self.tally.lock().ruled_out.insert(defect);
            }
        }
    }

    /// The shortest first. One that a documented defect explains has that defect's steps, and needs none.
    pub async fn shrink(&self) {
        let before = self.sent();
        self.confirm_defects().await;
        let mut new: Vec<_> = self.tally.lock().new_sightings().cloned().collect();
        new.sort_by_key(|sightings| std::cmp::Reverse(sightings[0].steps.len()));
        let requests_left = match self.options.limit {
            _ if !self.options.shrinks => 0,
            Limit::Requests(most) => most.saturating_sub(self.sent() - before),
            Limit::Time(_) => u64::MAX,
        };
        let waiting = Mutex::new((new, requests_left));
        let next = || {
            let (new, left) = &mut *waiting.lock();
            let share = (*left / (new.len() as u64).max(1))
                .clamp(LEAST_TO_SHRINK_ONE, MOST_TO_SHRINK_ONE)
                .min(*left);
            *left -= share;
            Some((new.pop()?, share))
        };
        let work = async |site: &Site| {
            while let Some((sightings, share)) = next() {
                let (witness, unused) = witness::shortest(site, sightings, share).await;
                waiting.lock().1 += unused;
                witness.into_iter().for_each(|it| self.tally.lock().replace(it.sighting, it.steps));
            }
        };
        join_all(self.sites.iter().map(work)).await;
        self.tally.lock().covered.shrinking_requests = self.sent() - before;
    }
}

/// A sequence in which no agent could be made has explored nothing.
fn fruitless(played: &PlayedSequence) -> Option<Stop> {
    let (_, status) = played.sent.first()?;
    let is_of_an_agent = |path: &str| path.contains("/$agent");
    let answer = status.map_or_else(|| "got no answer".to_owned(), |it| format!("answered {it}"));
    (!played.sent.iter().any(|(step, _)| is_of_an_agent(&step.path)))
        .then(|| Stop::Error(format!("creating an agent {answer}")))
}
