//! The spend guard. It keeps its own accounts, because the deployment's limits may be what is broken.
//!
//! A task starts only if the limit would still not be reached when every task under way, but for the dearest, cost the
//! most that it can. So the limit is passed by one task at most.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use tokio::sync::watch;

use super::account::{Account, total};
use crate::client::{Evidence, Reply, Request, RequestInterceptor};

/// What the vendor measured for a short task, rounded up. For estimates.
pub const TYPICAL_TASK_MICRO_USD: u64 = 20_000;
/// The `max_task_micro_usd` of the run's agents, and what a call is presumed to have cost while no price is known.
pub const TASK_CEILING_MICRO_USD: u64 = 500_000;
/// A call that fills an output ceiling of 8,000 tokens, at five times the price of input, costs five times as much as
/// one that reads 10,000 tokens and says a word. One more allows for the transcript.
const WORST_CALL_FACTOR: u64 = 6;
/// A call that was served from a cache says little about the next.
const LEAST_WORST_CALL_MICRO_USD: u64 = 50_000;

/// What a piece of work may have running at one time.
#[derive(Clone, Debug)]
pub struct Exposure {
    pub model: String,
    pub tasks_at_once: u64,
    pub turns_per_task: u64,
}

pub struct SpendGuard {
    limit: Option<u64>,
    ledger: watch::Sender<Ledger>,
    next_reservation: AtomicU64,
}

#[derive(Default)]
struct Ledger {
    /// By the agent's id.
    accounts: HashMap<String, Account>,
    reservations: HashMap<u64, Exposure>,
}

impl Ledger {
    fn spent(&self) -> u64 {
        total(self.accounts.values().map(Account::spent))
    }

    fn dearest_call(&self) -> Option<u64> {
        self.accounts.values().map(Account::dearest_call).max().filter(|&cost| cost > 0)
    }

    fn knows_the_price_of(&self, model: &str) -> bool {
        let mut accounts = self.accounts.values();
        accounts
            .any(|account| account.model.as_deref() == Some(model) && account.dearest_call() > 0)
    }

    fn presumed(&self) -> u64 {
        let dearest = self.dearest_call();
        let call = dearest.unwrap_or(TASK_CEILING_MICRO_USD);
        let task = dearest.map_or(TASK_CEILING_MICRO_USD, worst_call);
        total(self.accounts.values().flat_map(|account| {
            [account.unpriced_calls().saturating_mul(call), account.lost_tasks.saturating_mul(task)]
        }))
    }

    /// The most that each reserved task can cost. With no price there is no bound.
    fn worst_tasks(&self) -> Vec<u64> {
        let tasks = self.reservations.values().flat_map(|exposure| {
            let call = self.dearest_call().filter(|_| self.knows_the_price_of(&exposure.model));
            let task = call
                .map_or(u64::MAX, |call| worst_call(call).saturating_mul(exposure.turns_per_task));
            (0..exposure.tasks_at_once).map(move |_| task)
        });
        tasks.collect()
    }

    fn is_within(&self, limit: u64) -> bool {
        let mut tasks = self.worst_tasks();
        tasks.sort_unstable();
        tasks.pop();
        total([self.spent(), self.presumed()].into_iter().chain(tasks)) < limit
    }
}

fn worst_call(dearest: u64) -> u64 {
    dearest.saturating_mul(WORST_CALL_FACTOR).max(LEAST_WORST_CALL_MICRO_USD)
}

/// Money set aside. Dropping it gives the money back.
pub struct Reservation {
    guard: Arc<SpendGuard>,
    id: u64,
    exposure: Exposure,
}

impl Reservation {
    /// Before each task, since prices and the spend have moved. It waits for other work to end, if that would help.
    pub async fn renew(&self) -> Result<(), String> {
        let Some(limit) = self.guard.limit else { return Ok(()) };
        let mut changes = self.guard.ledger.subscribe();
        loop {
            let (mut fits, mut is_alone) = (false, false);
            self.guard.ledger.send_if_modified(|ledger| {
                let was_held = ledger.reservations.insert(self.id, self.exposure.clone()).is_some();
                // Tasks that were admitted together may be running by now, and their money cannot be given back.
                fits = ledger.is_within(limit) || (was_held && self.exposure.tasks_at_once > 1);
                is_alone = ledger.reservations.len() == 1;
                !fits && ledger.reservations.remove(&self.id).is_some() && was_held
            });
            if fits {
                return Ok(());
            } else if is_alone || changes.changed().await.is_err() {
                return Err(self.guard.refusal());
            }
        }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.guard.ledger.send_modify(|ledger| _ = ledger.reservations.remove(&self.id));
    }
}

impl SpendGuard {
    pub fn new(limit: Option<u64>) -> Self {
        Self { limit, ledger: watch::Sender::default(), next_reservation: AtomicU64::new(0) }
    }

    /// What there is evidence of.
    pub fn spent_micro_usd(&self) -> u64 {
        self.ledger.borrow().spent()
    }

    /// What counts against the limit on top of that, for calls and tasks whose cost has not shown.
    pub fn presumed_micro_usd(&self) -> u64 {
        self.limit.map_or(0, |_| self.ledger.borrow().presumed())
    }

    /// How many tasks have called the model.
    pub fn model_tasks(&self) -> u64 {
        total(self.ledger.borrow().accounts.values().map(Account::paid_tasks))
    }

    /// Until one task has shown what a call to this model costs, no second one can start beside it.
    pub fn needs_the_price_of(&self, model: &str) -> bool {
        self.limit.is_some() && !self.ledger.borrow().knows_the_price_of(model)
    }

    /// Waits until there is money for the work, and stops if there never will be.
    pub async fn reserve(self: &Arc<Self>, exposure: Exposure) -> Result<Reservation, String> {
        let id = self.next_reservation.fetch_add(1, Ordering::Relaxed);
        let reservation = Reservation { guard: Arc::clone(self), id, exposure };
        reservation.renew().await.map(|()| reservation)
    }

    /// The last word before a request that could start a task.
    pub fn permit_task(&self) -> Result<(), String> {
        let used = || self.spent_micro_usd().saturating_add(self.presumed_micro_usd());
        if self.limit.is_some_and(|limit| used() >= limit) { Err(self.refusal()) } else { Ok(()) }
    }

    /// Reads or changes an agent's account.
    pub fn account<T>(&self, agent_id: &str, visit: impl FnOnce(&mut Account) -> T) -> T {
        let mut outcome = None;
        self.ledger.send_modify(|ledger| {
            outcome = Some(visit(ledger.accounts.entry(agent_id.to_owned()).or_default()));
        });
        outcome.expect("send_modify calls its argument")
    }

    fn refusal(&self) -> String {
        let usd = |micro_usd: u64| micro_usd as f64 / 1e6;
        let (spent, limit) = (usd(self.spent_micro_usd()), usd(self.limit.unwrap_or_default()));
        let presumed = match self.presumed_micro_usd() {
            0 => String::new(),
            presumed => {
                format!(", and {:.4} presumed for calls that showed no cost", usd(presumed))
            }
        };
        format!(
            "the spend guard stopped it, with {spent:.4} of {limit} USD spent{presumed}; see --max-spend-usd"
        )
    }
}

/// Takes the evidence of cost from whatever is read, at no further request.
impl RequestInterceptor for SpendGuard {
    fn observe(&self, request: &Request, _: &Arc<Evidence>, reply: Option<&Reply>) {
        let Some(reply) = reply.filter(|reply| reply.is_success()) else { return };
        let rows = || reply.at("items").list().unwrap_or_default();
        match request.resource().unwrap_or_default()[..] {
            ["agents", id, "tasks", ..] => {
                let tasks = if reply.value()["items"].is_array() {
                    rows()
                } else {
                    vec![reply.record("task")]
                };
                self.account(id, |account| tasks.iter().for_each(|task| account.note_record(task)));
            }
            ["agents", id, "events"] if self.limit.is_some() => self.account(id, |account| {
                for event in rows().iter().filter(|event| event.value()["kind"] == "usage") {
                    _ = event.at("seq").int().map(|seq| account.note_usage(seq, &event.at("data")));
                }
            }),
            ["agents", id, "spend"] if self.limit.is_some() => {
                self.account(id, |account| account.note_meter(&reply.json()));
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests;
