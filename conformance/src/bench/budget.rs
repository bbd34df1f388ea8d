//! Divides the time and the count of one measurement among its rounds.

use std::time::Duration;

use super::interval::MIN_ROUNDS;
use super::measurement::MIN_OPERATIONS;
use super::{Load, Round, Schedule};

/// A count is not cut into rounds that are smaller than this, or that leave a connection without work.
const MIN_OPERATIONS_PER_ROUND: usize = 5;

pub(super) struct RoundBudget {
    pub rounds: usize,
    duration: Duration,
    rate: Option<f64>,
    operations: Option<u64>,
}

impl RoundBudget {
    /// `operations` is what the warm-up has left of the count.
    pub fn new(load: &Load, connections: usize, operations: Option<u64>) -> Self {
        let duration = Duration::from_millis(load.duration_ms);
        let by_count =
            operations.map(|count| count as usize / connections.max(MIN_OPERATIONS_PER_ROUND));
        let by_rate = (load.rate)
            .map(|rate| (rate * duration.as_secs_f64()) as usize / MIN_OPERATIONS_PER_ROUND);
        let rounds = by_count.into_iter().chain(by_rate).fold(load.rounds, usize::min).max(1);
        Self { rounds, duration, rate: load.rate, operations }
    }

    /// The schedule of the round that follows those that are `done`, if one does.
    ///
    /// Slow operations get the rounds that a comparison needs, and those that a rate limit holds back get to be a
    /// sample, though either takes longer than the duration.
    pub fn next_round(&self, done: &[Round], was_held_back: bool) -> Option<Schedule> {
        let rounds_left = (self.rounds - done.len()) as u64;
        let operations: u64 = done.iter().map(|round| round.operations).sum();
        let operations_left = self.operations.map(|most| most - operations);
        let lacking = if was_held_back { MIN_OPERATIONS.saturating_sub(operations) } else { 0 };
        let elapsed_s: f64 = done.iter().map(|round| round.elapsed_s).sum();
        let goes_on =
            elapsed_s < self.duration.as_secs_f64() || done.len() < MIN_ROUNDS || lacking > 0;
        (goes_on && rounds_left > 0 && operations_left != Some(0)).then(|| {
            let share = operations_left.map(|left| left.div_ceil(rounds_left));
            let mut schedule = Schedule::new(self.duration / self.rounds as u32, self.rate, share);
            schedule.min_operations = lacking.div_ceil(rounds_left).max(1);
            schedule
        })
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::setup::Capabilities;

    /// Of 10 s, in up to 10 rounds.
    fn budget(connections: usize, operations: Option<u64>, rate: Option<f64>) -> RoundBudget {
        let load = Load { rate, ..Load::default_for(&Capabilities::default(), None) };
        RoundBudget::new(&load, connections, operations)
    }

    #[rstest]
    #[case(16, None, None, 10)]
    #[case(2, Some(180), None, 10)]
    #[case(64, Some(180), None, 2)]
    #[case(1, Some(3), None, 1)]
    #[case(16, None, Some(2.0), 4)]
    fn few_operations_make_few_rounds(
        #[case] connections: usize,
        #[case] operations: Option<u64>,
        #[case] rate: Option<f64>,
        #[case] rounds: usize,
    ) {
        assert_eq!(budget(connections, operations, rate).rounds, rounds);
    }

    #[rstest]
    #[case::on_time(1.0, false, (10, 10))]
    #[case::slow(2.0, false, (5, 5))]
    #[case::stalled(60.0, false, (MIN_ROUNDS, 4))]
    #[case::held_back(60.0, true, (10, MIN_OPERATIONS))]
    fn rounds_end_with_the_time_unless_there_would_be_too_little(
        #[case] elapsed_s: f64,
        #[case] was_held_back: bool,
        #[case] rounds_and_operations: (usize, u64),
    ) {
        let (budget, mut done) = (budget(2, None, None), Vec::new());
        while let Some(schedule) = budget.next_round(&done, was_held_back) {
            done.push(Round { elapsed_s, operations: schedule.min_operations, ..Round::default() });
        }
        let operations = done.iter().map(|round| round.operations).sum();
        assert_eq!((done.len(), operations), rounds_and_operations);
    }
}
