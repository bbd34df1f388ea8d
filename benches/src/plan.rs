//! What every system is asked to do, and how its rounds are timed.

use std::time::{Duration, Instant};

use agents_conformance::bench::Schedule;
use anyhow::Result;
use clap::{Args, ValueEnum, value_parser};
use futures_util::future::try_join_all;
use tokio::time::timeout;

/// One connection each.
pub const LOGS: usize = 64;
/// For events that come one at a time.
pub const MANY_LOGS: usize = 1000;
pub const ROUND_TIMEOUT: Duration = Duration::from_secs(300);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Workload {
    Bursts,
    Trickle,
    Endpoint16,
    Endpoint100,
    Endpoint1000,
    Replay100,
    Replay1000,
    Scattered,
    Filtered,
    FanOut,
    FanOutDelay,
    TrickleDelay,
    Enqueue,
    PostgresReplay,
    PostgresEnqueue,
}

impl Workload {
    /// Each with the number of events in a page.
    pub const REPLAYS: [(Self, u64); 2] = [(Self::Replay100, 100), (Self::Replay1000, 1000)];
    /// Each with the number of events that a producer writes at once.
    pub const BATCHES: [(Self, u64); 3] =
        [(Self::Endpoint16, 16), (Self::Endpoint100, 100), (Self::Endpoint1000, 1000)];

    pub fn title(self) -> &'static str {
        match self {
            Self::Bursts => "Durable events in bursts",
            Self::Trickle => "Durable events, one at a time",
            Self::Endpoint16 => "Events over a socket, 16 at a time",
            Self::Endpoint100 => "Events over a socket, 100 at a time",
            Self::Endpoint1000 => "Events over a socket, 1,000 at a time",
            Self::Replay100 => "Replay, pages of 100",
            Self::Replay1000 => "Replay, pages of 1,000",
            Self::Scattered => "Pages of 100 at random positions",
            Self::Filtered => "Replay of a kind that is 1% of the log",
            Self::FanOut => "One log, 1,000 followers",
            Self::FanOutDelay => "The p99 delay of 1,000 followers",
            Self::TrickleDelay => "A follower's p99 delay in a trickle",
            Self::Enqueue => "Durable enqueue",
            Self::PostgresReplay => "On PostgreSQL, pages of 100",
            Self::PostgresEnqueue => "On PostgreSQL, enqueue",
        }
    }

    /// Its figure is milliseconds, of which fewer are better.
    pub fn is_delay(self) -> bool {
        matches!(self, Self::FanOutDelay | Self::TrickleDelay)
    }
}

#[derive(Args)]
pub struct Plan {
    /// Only these workloads
    #[arg(long, value_enum, value_delimiter = ',')]
    only: Vec<Workload>,
    /// Each figure is the median of this many
    #[arg(long, default_value_t = 5, value_parser = value_parser!(u8).range(1..=25))]
    rounds: u8,
    /// The length of a timed round
    #[arg(long, default_value_t = 1000, value_parser = value_parser!(u64).range(100..=10_000))]
    round_ms: u64,
}

/// A rate or a delay, over the rounds.
#[derive(Clone, Copy)]
pub struct Spread {
    pub min: f64,
    pub median: f64,
    pub max: f64,
}

impl Plan {
    pub fn has(&self, workload: Workload) -> bool {
        self.only.is_empty() || self.only.contains(&workload)
    }

    /// The first round only warms up. `round` returns its figure.
    pub async fn rounds(&self, mut round: impl AsyncFnMut() -> Result<f64>) -> Result<Spread> {
        let mut figures = Vec::new();
        for _ in 0..=self.rounds {
            figures.push(timeout(ROUND_TIMEOUT, round()).await??);
        }
        let figures = &mut figures[1..];
        figures.sort_by(f64::total_cmp);
        let [min, median, max] = [0, figures.len() / 2, figures.len() - 1].map(|at| figures[at]);
        Ok(Spread { min, median, max })
    }

    /// How much `round` does in a second. It returns how much it did.
    pub async fn time_rounds(&self, mut round: impl AsyncFnMut() -> Result<u64>) -> Result<Spread> {
        let timed = async || {
            let began = Instant::now();
            Ok(round().await? as f64 / began.elapsed().as_secs_f64())
        };
        self.rounds(timed).await
    }

    /// Each connection repeats `operation` until the round is over. No latency is taken, which would slow the client.
    pub async fn repeat<C>(
        &self,
        connections: &mut [C],
        operation: impl AsyncFn(&mut C) -> Result<u64>,
    ) -> Result<Spread> {
        let (operation, duration) = (&operation, Duration::from_millis(self.round_ms));
        let round = async || {
            let schedule = &Schedule::new(duration, None, None);
            let work = connections.iter_mut().map(|connection| async move {
                let mut done = 0;
                while schedule.next().await.is_some() {
                    done += operation(connection).await?;
                }
                anyhow::Ok(done)
            });
            Ok(try_join_all(work).await?.into_iter().sum())
        };
        self.time_rounds(round).await
    }
}
