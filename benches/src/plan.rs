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
    Replay100,
    Replay1000,
    Filtered,
    FanOut,
    Enqueue,
}

impl Workload {
    pub fn title(self) -> &'static str {
        match self {
            Self::Bursts => "Durable events in bursts",
            Self::Trickle => "Durable events, one at a time",
            Self::Replay100 => "Replay, pages of 100",
            Self::Replay1000 => "Replay, pages of 1,000",
            Self::Filtered => "Replay of a kind that is 1% of the log",
            Self::FanOut => "One log, 1,000 followers",
            Self::Enqueue => "Durable enqueue",
        }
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

/// Events or tasks a second, over the rounds.
#[derive(Clone, Copy)]
pub struct Rates {
    pub min: f64,
    pub median: f64,
    pub max: f64,
}

impl Plan {
    pub fn has(&self, workload: Workload) -> bool {
        self.only.is_empty() || self.only.contains(&workload)
    }

    /// The first round only warms up. `round` returns how much it did.
    pub async fn time_rounds(&self, mut round: impl AsyncFnMut() -> Result<u64>) -> Result<Rates> {
        let mut rates = Vec::new();
        for _ in 0..=self.rounds {
            let began = Instant::now();
            let done = timeout(ROUND_TIMEOUT, round()).await??;
            rates.push(done as f64 / began.elapsed().as_secs_f64());
        }
        let rates = &mut rates[1..];
        rates.sort_by(f64::total_cmp);
        Ok(Rates { min: rates[0], median: rates[rates.len() / 2], max: rates[rates.len() - 1] })
    }

    /// Each connection repeats `operation` until the round is over. No latency is taken, which would slow the client.
    pub async fn repeat<C>(
        &self,
        connections: &mut [C],
        operation: impl AsyncFn(&mut C) -> Result<u64>,
    ) -> Result<Rates> {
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
