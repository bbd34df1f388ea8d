//! The figures of one workload, and whether there is enough behind them.

use serde::{Deserialize, Serialize};

use super::Latency;

/// A figure from fewer operations, or from a shorter time, is chance.
pub(super) const MIN_OPERATIONS: u64 = 20;
const MIN_SECONDS: f64 = 0.5;
/// Reading a shorter log measures the cost of a request, and not that of its events.
pub(super) const MIN_LOG_EVENTS: usize = 100;

/// Of the time after the warm-up.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Measurement {
    pub elapsed_s: f64,
    pub operations: u64,
    /// In the workload's [unit](super::Workload::unit).
    pub items: u64,
    pub too_small: Option<Shortfall>,
    /// None if the sample is too small.
    pub items_per_s: Option<f64>,
    /// Of the answers' bodies.
    pub bytes: u64,
    /// Without the waits for a rate limit.
    pub latency_us: Latency,
    /// None if the sample is too small, unless it is the rate limit.
    pub limited_by: Option<Bottleneck>,
    /// The share of the time, from 0 to 1, in which the client's threads had work.
    pub client_busy: f64,
    /// The 429s that were waited out, warm-up included.
    pub throttled: u64,
    /// Operations that were due under `--rate`, and were still waiting for a connection at the end of their round.
    pub unsent: u64,
    /// Empty in a report from before there were rounds.
    #[serde(default)]
    pub rounds: Vec<Round>,
    /// Pairs of a time in seconds, and the items a second in the interval that ends then.
    pub timeline: Vec<(f64, f64)>,
    pub notes: Vec<String>,
}

impl Measurement {
    /// None if there is too little of it to show. A short log spoils only the throughput.
    pub fn latency(&self) -> Option<&Latency> {
        matches!(self.too_small, None | Some(Shortfall::Log)).then_some(&self.latency_us)
    }

    /// How far the slowest round and the fastest are from their midpoint, as a share of it. None under a rate limit,
    /// whose windows decide that.
    pub fn spread(&self) -> Option<f64> {
        let rates = || self.rounds.iter().map(Round::items_per_s);
        let (slowest, fastest) = (rates().reduce(f64::min)?, rates().reduce(f64::max)?);
        let is_telling = self.rounds.len() > 1
            && self.items_per_s.is_some_and(|rate| rate > 0.0)
            && self.limited_by != Some(Bottleneck::RateLimit);
        is_telling.then(|| (fastest - slowest) / (fastest + slowest))
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Round {
    pub elapsed_s: f64,
    pub operations: u64,
    pub items: u64,
    pub p50_us: u64,
    pub p99_us: u64,
}

impl Round {
    pub(super) fn items_per_s(&self) -> f64 {
        self.items as f64 / self.elapsed_s
    }
}

/// What a sample has too little of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Shortfall {
    Operations,
    Time,
    Log,
}

impl Shortfall {
    pub(super) fn of(operations: u64, elapsed_s: f64, is_log_short: bool) -> Option<Self> {
        if operations < MIN_OPERATIONS {
            Some(Self::Operations)
        } else if elapsed_s < MIN_SECONDS {
            Some(Self::Time)
        } else {
            is_log_short.then_some(Self::Log)
        }
    }

    /// The least that would do.
    pub fn needed(self) -> String {
        match self {
            Self::Operations => format!("{MIN_OPERATIONS} operations"),
            Self::Time => format!("{MIN_SECONDS} s"),
            Self::Log => format!("a log of {MIN_LOG_EVENTS} events"),
        }
    }
}

/// What kept the throughput from being higher.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum Bottleneck {
    /// The client was waiting for answers: from the server, or across the network.
    #[strum(to_string = "server")]
    Server,
    #[strum(to_string = "client")]
    Client,
    #[strum(to_string = "rate limit")]
    RateLimit,
    #[strum(to_string = "--rate")]
    RequestedRate,
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case(19, 60.0, false, Some(Shortfall::Operations))]
    #[case(180, 0.053, true, Some(Shortfall::Time))]
    #[case(180, 10.0, true, Some(Shortfall::Log))]
    #[case(20, 0.5, false, None)]
    fn a_sample_needs_operations_time_and_a_log(
        #[case] operations: u64,
        #[case] elapsed_s: f64,
        #[case] is_log_short: bool,
        #[case] expected: Option<Shortfall>,
    ) {
        assert_eq!(Shortfall::of(operations, elapsed_s, is_log_short), expected);
    }
}
