//! The load that every system is put under.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use futures_util::future::try_join_all;
use hdrhistogram::Histogram;
use tokio::time::{sleep, timeout};

use crate::event;
use crate::figures::Workload;

/// One connection each.
pub const LOGS: usize = 64;
pub const TRICKLING_LOGS: usize = 1000;
pub const FOLLOWERS: usize = 1000;
/// Well inside what a log keeps, so that no follower can be left behind.
pub const FAN_OUT_BURST: u64 = 4800;
/// A stream of single events for the followers' delay, with this pause before each.
pub const FAN_OUT_PACED: (u64, Duration) = (400, Duration::from_millis(10));
const PATIENCE: Duration = Duration::from_secs(300);

pub struct Plan {
    pub rounds: usize,
    pub round: Duration,
    pub only: Vec<Workload>,
}

impl Plan {
    pub fn has(&self, workload: Workload) -> bool {
        self.only.is_empty() || self.only.contains(&workload)
    }

    /// The rate of each round, after one to warm up. `round` returns how much it did.
    pub async fn rates(&self, mut round: impl AsyncFnMut() -> Result<u64>) -> Result<Vec<f64>> {
        let mut rates = Vec::new();
        for _ in 0..=self.rounds {
            let began = Instant::now();
            let done = timeout(PATIENCE, round()).await??;
            rates.push(done as f64 / began.elapsed().as_secs_f64());
        }
        Ok(rates.split_off(1))
    }

    /// Each connection repeats `step` until the round is over.
    pub async fn closed_loop<C>(
        &self,
        connections: &mut [C],
        step: impl AsyncFn(&mut C) -> Result<u64>,
    ) -> Result<Vec<f64>> {
        let round = async || {
            let (step, ends) = (&step, Instant::now() + self.round);
            let work = connections.iter_mut().map(|connection| async move {
                let mut done = 0;
                while Instant::now() < ends {
                    done += step(connection).await?;
                }
                anyhow::Ok(done)
            });
            Ok(try_join_all(work).await?.into_iter().sum())
        };
        self.rates(round).await
    }
}

/// Where to read the next page from, walking a full log round and round.
pub fn next_offset(offset: &mut u64, page: u64) -> u64 {
    let current = if *offset + page > event::RETAINED { 0 } else { *offset };
    *offset = current + page;
    current
}

/// What a group of followers has received.
pub struct Audience {
    received: Cell<u64>,
    delays_ms: RefCell<Histogram<u64>>,
}

impl Audience {
    pub fn new() -> Result<Self> {
        Ok(Self { received: Cell::new(0), delays_ms: RefCell::new(Histogram::new(3)?) })
    }

    /// Every event that arrives in one read is given the delay of the oldest.
    pub fn receive(&self, bytes: &[u8]) -> Result<()> {
        let count = event::count(bytes);
        self.received.set(self.received.get() + count);
        if let Some(age) = event::age_ms(bytes) {
            self.delays_ms.borrow_mut().record_n(age, count)?;
        }
        Ok(())
    }

    /// Has `produce` make `events`, and waits until every follower has each of them, and no more.
    pub async fn deliver(
        &self,
        events: u64,
        produce: impl Future<Output = Result<()>>,
    ) -> Result<u64> {
        let deliveries = events * FOLLOWERS as u64;
        self.received.set(0);
        self.delays_ms.borrow_mut().reset();
        produce.await?;
        let arrived = async {
            while self.received.get() < deliveries {
                sleep(Duration::from_millis(1)).await;
            }
        };
        if timeout(PATIENCE, arrived).await.is_err() || self.received.get() != deliveries {
            bail!("followers received {} events, not {deliveries}", self.received.get());
        }
        Ok(deliveries)
    }

    pub fn p99_ms(&self) -> u64 {
        self.delays_ms.borrow().value_at_quantile(0.99)
    }

    pub fn paced_remark(&self) -> String {
        format!(
            "p99 delay {} ms, with an event every {} ms",
            self.p99_ms(),
            FAN_OUT_PACED.1.as_millis()
        )
    }
}

/// Runs `work` while the followers read.
pub async fn followed<T>(
    followers: impl IntoIterator<Item = impl Future<Output = Result<()>>>,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    tokio::select! {
        done = work => done,
        ended = try_join_all(followers) => bail!("a follower stopped: {:?}", ended.err()),
    }
}
