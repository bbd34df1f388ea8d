//! Lets `--jobs` checks run at once, and keeps those that must go first from queueing behind all the others.

use tokio::sync::{Semaphore, SemaphorePermit};

use crate::client::Priority;
use crate::setup::Requirements;

pub(super) struct Jobs {
    all: Semaphore,
    /// How many ordinary checks may hold a job or queue for one.
    ordinary: Semaphore,
    /// Fewer for those that spend, since they may hold their job while they wait for money.
    paid: Semaphore,
}

impl Jobs {
    pub fn new(jobs: usize) -> Self {
        let [all, ordinary, paid] = [jobs, jobs, jobs.div_ceil(2)].map(Semaphore::new);
        Self { all, ordinary, paid }
    }

    /// The job lasts until the permits are dropped.
    pub async fn take(&self, requirements: Requirements) -> Vec<SemaphorePermit<'_>> {
        let queues = match requirements.priority() {
            // A check that mostly sleeps does not keep another from running.
            _ if requirements.slow => vec![],
            Priority::Ordinary => vec![&self.ordinary, &self.all],
            Priority::Paid => vec![&self.paid, &self.all],
            _ => vec![&self.all],
        };
        let mut permits = Vec::new();
        for queue in queues {
            permits.extend(queue.acquire().await);
        }
        permits
    }
}
