//! The spend guard. It counts from task records, because the spend route and the ceilings may be what is broken.

use std::collections::HashMap;
use std::sync::Arc;

use tokio::sync::watch;

use crate::outcome::Stop;

/// What the vendor measured for a short task, rounded up. For estimates.
pub const TYPICAL_TASK_MICRO_USD: u64 = 20_000;
/// The least that is set aside for a task.
const RESERVE_MICRO_USD: u64 = 50_000;
/// The `max_task_micro_usd` of the run's agents, and what a task is feared to cost until one has been priced.
pub const TASK_CEILING_MICRO_USD: u64 = 500_000;

pub struct SpendGuard {
    limit: Option<u64>,
    totals: watch::Sender<Totals>,
}

#[derive(Default)]
struct Totals {
    by_task: HashMap<String, u64>,
    spent: u64,
    /// The cost of the dearest task so far.
    dearest: u64,
    /// Whether a task has ended with a cost.
    priced: bool,
    reserved_tasks: u64,
    /// Tasks whose final cost could not be read.
    lost_tasks: u64,
}

impl Totals {
    fn reserve(&self) -> u64 {
        self.dearest.max(RESERVE_MICRO_USD)
    }

    fn used(&self) -> u64 {
        self.spent.saturating_add(self.lost_tasks.saturating_mul(self.reserve()))
    }

    /// Beside other work, everything must fit. Alone, all but the last task must: so the overshoot is one task.
    fn admits(&self, tasks: u64, limit: u64) -> bool {
        let with = |tasks: u64, each: u64| self.used().saturating_add(tasks.saturating_mul(each));
        if self.reserved_tasks == 0 {
            return with(tasks - 1, self.reserve()) < limit;
        }
        let feared = if self.priced { 0 } else { TASK_CEILING_MICRO_USD };
        with(self.reserved_tasks + tasks, self.reserve().max(feared)) <= limit
    }
}

/// Money set aside. Dropping it gives the money back.
pub struct Reservation {
    guard: Arc<SpendGuard>,
    tasks: u64,
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.guard.totals.send_modify(|totals| totals.reserved_tasks -= self.tasks);
    }
}

impl SpendGuard {
    pub fn new(limit: Option<u64>) -> Self {
        Self { limit, totals: watch::Sender::default() }
    }

    pub fn spent_micro_usd(&self) -> u64 {
        self.totals.borrow().spent
    }

    /// How many tasks have cost something.
    pub fn model_tasks(&self) -> u64 {
        self.totals.borrow().by_task.len() as u64
    }

    /// Waits until there is money for this many tasks, and stops if there never will be.
    pub async fn reserve(self: &Arc<Self>, tasks: u64) -> Result<Reservation, Stop> {
        let mut changes = self.totals.subscribe();
        loop {
            let mut hopeless = false;
            let admitted = self.totals.send_if_modified(|totals| {
                let admitted =
                    tasks == 0 || self.limit.is_none_or(|limit| totals.admits(tasks, limit));
                hopeless = totals.reserved_tasks == 0;
                totals.reserved_tasks += if admitted { tasks } else { 0 };
                admitted
            });
            if admitted {
                return Ok(Reservation { guard: Arc::clone(self), tasks });
            } else if hopeless || changes.changed().await.is_err() {
                return Err(Stop::Inconclusive(self.refusal()));
            }
        }
    }

    /// The last word before a request that could start a task.
    pub fn permit_task(&self) -> Result<(), String> {
        let used = self.totals.borrow().used();
        if self.limit.is_some_and(|limit| used >= limit) { Err(self.refusal()) } else { Ok(()) }
    }

    /// Notes what a task's record says that it has cost so far.
    pub fn record(&self, task: String, spent: u64, ended: bool) {
        if spent > 0 {
            self.totals.send_modify(|totals| {
                let known = totals.by_task.entry(task).or_default();
                totals.spent = totals.spent.saturating_add(spent.saturating_sub(*known));
                *known = spent.max(*known);
                totals.dearest = totals.dearest.max(spent);
                totals.priced |= ended;
            });
        }
    }

    pub fn lose_sight_of(&self, tasks: u64) {
        self.totals.send_modify(|totals| totals.lost_tasks += tasks);
    }

    fn refusal(&self) -> String {
        let usd = |micro_usd: u64| micro_usd as f64 / 1e6;
        let (spent, limit) = (usd(self.spent_micro_usd()), usd(self.limit.unwrap_or_default()));
        format!(
            "the spend guard stopped it, with {spent:.4} of {limit} USD spent; see --max-spend-usd"
        )
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    fn guard(limit: u64) -> Arc<SpendGuard> {
        Arc::new(SpendGuard::new(Some(limit)))
    }

    #[tokio::test]
    async fn near_the_limit_tasks_run_one_at_a_time_and_then_stop() {
        let guard = guard(100_000);
        guard.record("first".into(), 60_000, true);
        let alone = guard.reserve(1).await.unwrap();
        let mut next = Box::pin(guard.reserve(1));
        assert!(next.as_mut().now_or_never().is_none());
        guard.record("second".into(), 45_000, true);
        drop(alone);
        assert!(matches!(next.await, Err(Stop::Inconclusive(_))));
        assert!(guard.permit_task().is_err());
    }

    #[tokio::test]
    async fn few_tasks_run_together_until_a_price_is_known() {
        let guard = guard(2_000_000);
        let _four = guard.reserve(4).await.unwrap();
        let mut fifth = Box::pin(guard.reserve(1));
        assert!(fifth.as_mut().now_or_never().is_none());
        guard.record("first".into(), 12_000, true);
        assert!(fifth.await.is_ok());
    }

    #[test]
    fn a_task_is_counted_once_and_a_lost_one_is_presumed_dear() {
        let guard = guard(60_000);
        for spent in [4_000, 12_000, 0, 12_000] {
            guard.record("task".into(), spent, false);
        }
        assert_eq!((guard.spent_micro_usd(), guard.model_tasks()), (12_000, 1));
        assert!(guard.permit_task().is_ok());
        guard.lose_sight_of(1);
        assert!(guard.permit_task().is_err());
    }
}
