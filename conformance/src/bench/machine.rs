//! How much of this machine other work leaves free. A neighbour that is busy all the time slows every round alike, so
//! their spread does not show it.

use std::thread;
use std::time::{Duration, Instant};

/// Several of a scheduler's time slices.
const PROBE: Duration = Duration::from_millis(20);
/// A thread that has not seen the clock for this long was not running.
const LEAST_PAUSE: Duration = Duration::from_micros(200);

/// Spins on every core for a moment, and gives the share of it in which the threads ran. Call it while no load runs.
///
/// A load goes at the pace of its slowest thread, so only the busiest quarter of the cores counts.
pub(super) fn free_share() -> f64 {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let mut shares: Vec<f64> = thread::scope(|scope| {
        let others: Vec<_> = (1..cores).map(|_| scope.spawn(running_share)).collect();
        let own = running_share();
        others.into_iter().flat_map(thread::ScopedJoinHandle::join).chain([own]).collect()
    });
    shares.sort_by(f64::total_cmp);
    shares.truncate(cores.div_ceil(4));
    shares.iter().sum::<f64>() / shares.len() as f64
}

fn running_share() -> f64 {
    let started = Instant::now();
    let (mut seen, mut running) = (Duration::ZERO, Duration::ZERO);
    while seen < PROBE {
        let step = started.elapsed() - seen;
        running += step.min(LEAST_PAUSE);
        seen += step;
    }
    running.div_duration_f64(seen)
}
