//! Counts and times the events that reach a log's followers.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use agents_conformance::bench::LatencyHistogram;
use anyhow::{Result, bail};
use futures_util::future::try_join_all;
use tokio::time::{sleep, timeout};

use crate::event;
use crate::plan::{Plan, ROUND_TIMEOUT, Spread, Workload};
use crate::results::Results;

pub const FOLLOWERS: usize = 1000;
/// In a trickle, this many of the logs have a follower.
pub const TRICKLE_FOLLOWERS: usize = 16;
/// Well inside what a log keeps, so that no follower can be left behind.
const BURST_EVENTS: u64 = 4800;
/// The delay is taken on this many single events, with a pause before each.
const SINGLE_EVENTS: u64 = 200;
const PAUSE_MS: u64 = 10;

/// What a group of followers has received.
#[derive(Default)]
pub struct Deliveries {
    count: Cell<u64>,
    delays: RefCell<LatencyHistogram>,
}

impl Deliveries {
    /// Every event that arrives in one read is given the delay of the oldest.
    pub fn record(&self, bytes: &[u8]) {
        let count = event::count(bytes);
        self.count.set(self.count.get() + count);
        if let Some(age) = event::age(bytes) {
            self.delays.borrow_mut().record(age, count);
        }
    }

    /// The p99 delay in each round of `produce`, in milliseconds.
    pub async fn delays(
        &self,
        plan: &Plan,
        mut produce: impl AsyncFnMut() -> Result<u64>,
    ) -> Result<Spread> {
        let round = async || {
            self.delays.take();
            produce().await?;
            Ok(self.delays.borrow().percentiles().p99 as f64 / 1000.0)
        };
        plan.rounds(round).await
    }

    /// The rate of bursts, and the delay of single events. `produce` is given a number of events, and the milliseconds
    /// to pause before each.
    pub async fn measure_fan_out(
        &self,
        (system, protocol): (&str, &str),
        plan: &Plan,
        results: &mut Results,
        mut produce: impl AsyncFnMut(u64, u64) -> Result<()>,
    ) -> Result<()> {
        let mut deliver = async |events: u64, pause_ms: u64| {
            let expected = events * FOLLOWERS as u64;
            self.count.set(0);
            produce(events, pause_ms).await?;
            let arrived = async {
                while self.count.get() < expected {
                    sleep(Duration::from_millis(1)).await;
                }
            };
            if timeout(ROUND_TIMEOUT, arrived).await.is_err() || self.count.get() != expected {
                bail!("followers received {} events, not {expected}", self.count.get());
            }
            Ok(expected)
        };
        if plan.has(Workload::FanOut) {
            let rates = plan.time_rounds(async || deliver(BURST_EVENTS, 0).await).await?;
            results.add(Workload::FanOut, system, protocol, rates);
        }
        if plan.has(Workload::FanOutDelay) {
            let delays = self.delays(plan, async || deliver(SINGLE_EVENTS, PAUSE_MS).await).await?;
            let setting = format!("an event every {PAUSE_MS} ms");
            results.add(Workload::FanOutDelay, system, &setting, delays);
        }
        Ok(())
    }
}

/// Runs `work` while the followers read.
pub async fn with_followers<T>(
    followers: impl IntoIterator<Item = impl Future<Output = Result<()>>>,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    tokio::select! {
        done = work => done,
        ended = try_join_all(followers) => bail!("a follower stopped: {:?}", ended.err()),
    }
}
