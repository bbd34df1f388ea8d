//! Waiting, at a pace that suits the deployment: quick for a simulation, gentle for a real one.

use std::time::{Duration, Instant};

use crate::outcome::Stop;

/// A wait is not over until this many looks have been taken, however long a rate limit made each.
const MIN_LOOKS: u32 = 3;

/// Paces a loop: look, then [`tick`](Self::tick).
#[derive(Clone)]
pub struct Wait {
    awaited: String,
    started: Instant,
    patience: Duration,
    looks: u32,
    pause: Duration,
    longest_pause: Duration,
}

impl Wait {
    pub(super) fn new(awaited: &str, patience: Duration, simulated_model: bool) -> Self {
        let (first, longest) = if simulated_model { (5, 100) } else { (500, 5_000) };
        Self {
            awaited: awaited.to_owned(),
            started: Instant::now(),
            patience,
            looks: 0,
            pause: Duration::from_millis(first),
            longest_pause: Duration::from_millis(longest),
        }
    }

    /// The same wait, beginning now.
    pub(super) fn afresh(&self) -> Self {
        Self { started: Instant::now(), ..self.clone() }
    }

    /// Gives up sooner than `--wait` would.
    pub fn at_most(mut self, patience: Duration) -> Self {
        self.patience = self.patience.min(patience);
        self
    }

    /// Pauses, or stops as inconclusive once the wait has run out.
    pub async fn tick(&mut self) -> Result<(), Stop> {
        self.looks += 1;
        if self.looks >= MIN_LOOKS && self.started.elapsed() >= self.patience {
            let reason = format!("waited {:?} in vain for {}", self.patience, self.awaited);
            return Err(Stop::Inconclusive(reason));
        }
        // The last look is taken when the time is up, and not long after.
        let left = self.patience.saturating_sub(self.started.elapsed());
        tokio::time::sleep(self.pause.min(left.max(self.pause / 4))).await;
        self.pause = self.longest_pause.min(self.pause * 2);
        Ok(())
    }
}
