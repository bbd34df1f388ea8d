//! The queue in which every call waits for its turn.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::allowance::{Allowance, Cause, Claimant, Delay};
use super::{LONGEST_WAIT, Lane, Priority, RateSignals};
use crate::client::Error;

/// A wait of this length is reported each time. Shorter ones are reported once for each cause.
const NOTICEABLE: Duration = Duration::from_secs(3);

type Listener = Arc<dyn Fn(&str) + Send + Sync>;
/// A place in the queue: timed steps begin after the urgent calls, and otherwise the earlier arrival goes first.
type QueuePosition = (Priority, bool, u64);

pub struct Pacer {
    queue: Mutex<Queue>,
    changed: Notify,
}

#[derive(Default)]
struct Queue {
    allowance: Allowance,
    waiting: BTreeSet<QueuePosition>,
    /// How many have had to queue.
    arrivals: u64,
    /// Since when every answer has been a call-rate refusal.
    refused_since: Option<Instant>,
    listener: Option<Listener>,
    reported: Option<Delay>,
}

impl Pacer {
    pub(in crate::client) fn new(calls_per_minute: Option<u32>) -> Self {
        let queue = Queue { allowance: Allowance::new(calls_per_minute), ..Queue::default() };
        Self { queue: Mutex::new(queue), changed: Notify::new() }
    }

    /// The lowest limit that is known: from the option, the headers or refusals.
    pub fn calls_per_minute(&self) -> Option<u32> {
        self.queue.lock().allowance.calls_per_minute()
    }

    /// How many calls and timed steps have had to wait for their turn.
    pub fn held_back(&self) -> u64 {
        self.queue.lock().arrivals
    }

    /// `listener` is told, in a sentence, when calls have to wait and why.
    pub fn report_waits(&self, listener: impl Fn(&str) + Send + Sync + 'static) {
        self.queue.lock().listener = Some(Arc::new(listener));
    }

    /// The first time that an announced window is used up, one more call is sent, so that a refusal can be judged.
    pub fn provoke_one_refusal(&self) {
        self.queue.lock().allowance.wants_a_refusal = true;
    }

    /// From now on, leaves half of the limit to the key's other users. `presumed` stands in while none is known.
    pub(in crate::client) fn leave_half(&self, presumed: Option<u32>) {
        let allowance = &mut self.queue.lock().allowance;
        (allowance.leaves_half, allowance.presumed) = (true, presumed);
    }

    /// Waits until a few calls can go without a pause. The lane's calls are urgent until the step is dropped.
    pub async fn timed_step(self: &Arc<Self>, lane: &Arc<Lane>) -> Result<TimedStep, Error> {
        self.wait_for(Claimant::TimedStep, lane).await?;
        lane.timed_steps.fetch_add(1, Relaxed);
        Ok(TimedStep { pacer: Arc::clone(self), lane: Arc::clone(lane) })
    }

    pub(in crate::client) async fn turn(&self, lane: &Lane) -> Result<InFlight<'_>, Error> {
        let waited = self.wait_for(Claimant::Call(lane.priority()), lane).await?;
        Ok(InFlight { pacer: self, waited, signals: RateSignals::default() })
    }

    /// For a call that is meant to meet the limit.
    pub(in crate::client) fn out_of_turn(&self) -> InFlight<'_> {
        self.queue.lock().allowance.count_sent(Instant::now());
        InFlight { pacer: self, waited: Duration::ZERO, signals: RateSignals::default() }
    }

    /// Gives the time that it had to wait.
    async fn wait_for(&self, claimant: Claimant, lane: &Lane) -> Result<Duration, Error> {
        let arrived = Instant::now();
        let ticket = {
            let mut queue = self.queue.lock();
            if queue.waiting.is_empty() && queue.admit(claimant)?.is_ok() {
                return Ok(Duration::ZERO);
            }
            queue.arrivals += 1;
            let place = match claimant {
                Claimant::Call(priority) => (priority, false, queue.arrivals),
                Claimant::TimedStep => (Priority::Urgent, true, queue.arrivals),
            };
            queue.waiting.insert(place);
            Ticket { pacer: self, place }
        };
        loop {
            let changed = self.changed.notified();
            let decision = {
                let mut queue = self.queue.lock();
                (queue.waiting.first() == Some(&ticket.place)).then(|| queue.admit(claimant))
            };
            match decision.transpose()? {
                None => changed.await,
                Some(Err(delay)) => {
                    self.report(delay);
                    _ = tokio::time::timeout_at(delay.until.into(), changed).await;
                }
                Some(Ok(())) => break,
            }
        }
        let waited = arrived.elapsed();
        lane.note_delay(waited);
        Ok(waited)
    }

    fn report(&self, delay: Delay) {
        let (mut queue, wait) = (self.queue.lock(), delay.until - Instant::now());
        let is_news = queue.reported.is_none_or(|last| {
            (last.cause != delay.cause || wait >= NOTICEABLE)
                && delay.until > last.until + NOTICEABLE
        });
        let Some(listener) = queue.listener.clone().filter(|_| is_news) else { return };
        queue.reported = Some(delay);
        drop(queue);
        let why = match delay.cause {
            Cause::Refused => "the deployment refused a call for coming too often".to_owned(),
            Cause::Announced(limit) => format!("the deployment announces a limit of {limit} calls"),
            Cause::Chosen(rate) => format!("--calls-per-minute is {rate}"),
            Cause::Guessed(rate) => format!("the deployment admits about {rate} calls a minute"),
            Cause::Halved(rate) => format!(
                "no limit is announced, so {rate} a minute are sent: see --calls-per-minute"
            ),
        };
        listener(&match wait >= NOTICEABLE {
            true => format!("Waiting {:.0} s, because {why}.", wait.as_secs_f64()),
            false => format!("Spacing calls out, because {why}."),
        });
    }

    fn change(&self, change: impl FnOnce(&mut Queue)) {
        let mut queue = self.queue.lock();
        change(&mut queue);
        if !queue.waiting.is_empty() {
            self.changed.notify_waiters();
        }
    }
}

impl Queue {
    fn admit(&mut self, claimant: Claimant) -> Result<Result<(), Delay>, Error> {
        let now = Instant::now();
        let decision = self.allowance.admit(claimant, now);
        if decision.is_err() && self.refused_since.is_some_and(|since| now - since > LONGEST_WAIT) {
            let minutes = LONGEST_WAIT.as_secs() / 60;
            return Err(Error::Network(format!("every call has met a 429 for {minutes} minutes")));
        }
        Ok(decision)
    }
}

/// Dropping it leaves the queue, also when the caller has been cancelled.
struct Ticket<'a> {
    pacer: &'a Pacer,
    place: QueuePosition,
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        self.pacer.change(|queue| _ = queue.waiting.remove(&self.place));
    }
}

/// A call that has been sent. Dropping it tells the pacer of its `signals`.
pub(in crate::client) struct InFlight<'a> {
    pacer: &'a Pacer,
    /// For its turn.
    pub waited: Duration,
    pub signals: RateSignals,
}

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        self.pacer.change(|queue| {
            let now = Instant::now();
            queue.refused_since = self.signals.refused_for.and(queue.refused_since.or(Some(now)));
            queue.allowance.finish(self.signals, now);
        });
    }
}

#[must_use = "the step ends when this is dropped"]
pub struct TimedStep {
    pacer: Arc<Pacer>,
    lane: Arc<Lane>,
}

impl Drop for TimedStep {
    fn drop(&mut self) {
        self.lane.timed_steps.fetch_sub(1, Relaxed);
        self.pacer.change(|queue| queue.allowance.timed_steps -= 1);
    }
}
