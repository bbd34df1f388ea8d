//! How many calls may go now, by all that is known of the rate limit. It reads no clock and never waits.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::Priority;
use super::signals::{AnnouncedWindow, RateSignals};

const MINUTE: Duration = Duration::from_secs(60);
/// What a timed step may need. It begins only when the window has that many calls left, and no other work takes them.
const STEP_CALLS: u32 = 8;
/// Evenly spaced calls still arrive unevenly.
const SPACING_MARGIN: f64 = 1.03;
/// Another user of the key may have made the limit look lower than it is.
const GUESS_LASTS: Duration = Duration::from_secs(300);
/// A limit above this many calls a minute is not worth guessing.
const REMEMBERED_CALLS: usize = 10_000;

/// What wants to go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Claimant {
    Call(Priority),
    TimedStep,
}

/// When to ask again, unless an answer comes first, and why.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Delay {
    pub until: Instant,
    pub cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Refused,
    /// With the calls of one window.
    Announced(u32),
    /// With the calls a minute.
    Chosen(u32),
    Guessed(u32),
    /// Half of a limit that no header gives.
    Halved(u32),
}

struct Window {
    limit: u32,
    remaining: u32,
    ends: Instant,
    /// The longest that was ever left of one.
    length: Duration,
}

#[derive(Default)]
pub struct Allowance {
    /// `--calls-per-minute`.
    chosen: Option<u32>,
    window: Option<Window>,
    in_flight: u32,
    /// Calls since the last headers that may have counted, though their answers did not say.
    unreported: u32,
    refused_until: Option<Instant>,
    last_sent: Option<Instant>,
    /// When each call was admitted, within the last minute and since the last refusal.
    admitted: VecDeque<Instant>,
    /// The rate that refusals point to, in calls a minute, and how many refusals there have been.
    guess: (u32, u32),
    pub timed_steps: u32,
    /// Whether one call is still to be sent beyond an announced limit, to see how it is refused.
    pub wants_a_refusal: bool,
    has_overstepped: bool,
    /// Whether half of the limit is left to the key's other users, unless a rate was chosen.
    pub leaves_half: bool,
    /// The limit that is halved while none is announced, in calls a minute.
    pub presumed: Option<u32>,
}

impl Allowance {
    pub fn new(calls_per_minute: Option<u32>) -> Self {
        Self { chosen: calls_per_minute, ..Self::default() }
    }

    /// The lowest limit that is known, in calls a minute.
    pub fn calls_per_minute(&self) -> Option<u32> {
        // The vendor's windows last a minute, and a first answer shows only what is left of one.
        let announced = self.window.as_ref().map(|window| window.limit);
        let guessed = Some(self.guess.0).filter(|_| self.guess.1 > 0 && announced.is_none());
        [self.chosen, announced, guessed].into_iter().flatten().min()
    }

    /// Counts the claimant in, or says how long it must wait.
    pub fn admit(&mut self, claimant: Claimant, now: Instant) -> Result<(), Delay> {
        if let Some(until) = self.refused_until.filter(|until| *until > now) {
            return Err(Delay { until, cause: Cause::Refused });
        }
        if let Some(delay) = self.spacing(now).filter(|delay| delay.until > now) {
            return Err(delay);
        }
        if let Some(delay) = self.shortage(claimant, now) {
            if !self.may_overstep(claimant, now) {
                return Err(delay);
            }
            self.has_overstepped = true;
        }
        match claimant {
            Claimant::TimedStep => self.timed_steps += 1,
            Claimant::Call(_) => self.count_sent(now),
        }
        Ok(())
    }

    pub fn count_sent(&mut self, now: Instant) {
        self.in_flight += 1;
        self.last_sent = Some(now);
    }

    /// Takes in what came of a call. With no answer, the signals are empty.
    pub fn finish(&mut self, signals: RateSignals, now: Instant) {
        self.in_flight -= 1;
        match signals.window {
            Some(announced) => self.follow(announced, now),
            None => self.unreported = self.unreported.saturating_add(1),
        }
        let Some(wait) = signals.refused_for else {
            self.admitted.push_back(now);
            let stale = self.admitted.partition_point(|then| now - *then > MINUTE);
            self.admitted.drain(..stale.max(self.admitted.len().saturating_sub(REMEMBERED_CALLS)));
            return;
        };
        // Staging asks for a whole minute however little of it is left, so the headers are believed first.
        if signals.window.is_some_and(|window| window.remaining == 0) {
            self.wants_a_refusal = false;
            return;
        }
        if self.refused_until.is_none_or(|until| until <= now) {
            self.guess_from_refusal(wait, now);
        }
        self.admitted.clear();
        self.refused_until = self.refused_until.max(Some(now + wait));
    }

    fn follow(&mut self, announced: AnnouncedWindow, now: Instant) {
        let AnnouncedWindow { limit, mut remaining, resets_in } = announced;
        let (ends, mut length) = (now + resets_in, resets_in);
        if let Some(known) = &self.window {
            length = length.max(known.length);
            // Answers overtake each other, so within one window the lowest count is the latest.
            if now < known.ends && ends < known.ends + length / 2 {
                remaining = remaining.min(known.remaining);
            }
        }
        self.has_overstepped &= remaining == 0;
        self.unreported = 0;
        self.window = Some(Window { limit, remaining, ends, length });
    }

    fn guess_from_refusal(&mut self, wait: Duration, now: Instant) {
        let busy = self.admitted.front().map_or(Duration::ZERO, |first| now - *first);
        let period = (busy + wait).min(MINUTE.max(wait)).max(Duration::from_millis(1));
        let rate = self.admitted.len() as f64 * MINUTE.div_duration_f64(period);
        let (known, rate) = (self.guess.0, rate.ceil() as u32);
        // A burst that spanned two windows looks up to twice too fast, which shows once calls are spaced by it.
        let was_spaced =
            self.spacing(now).is_some_and(|delay| delay.cause == Cause::Guessed(known));
        let guess = if was_spaced { rate.clamp(known.div_ceil(2), known) } else { rate.max(known) };
        if !self.admitted.is_empty() {
            self.guess = (guess, self.guess.1 + 1);
        }
    }

    /// A limit with no headers has windows that we cannot see, and only evenly spaced calls fit into all of those.
    fn spacing(&self, now: Instant) -> Option<Delay> {
        // One refusal may be a gateway's bad moment.
        let is_confirmed = self.guess.1 >= 2 && self.window.is_none();
        let is_recent = self.refused_until.is_some_and(|until| now < until + GUESS_LASTS);
        let guessed = Some(self.guess.0).filter(|_| is_confirmed && is_recent);
        let unannounced =
            self.presumed.into_iter().chain(Some(self.guess.0).filter(|_| self.guess.1 > 0)).min();
        let halved = unannounced
            .filter(|_| self.halves() && self.window.is_none())
            .map(|limit| limit.div_ceil(2));
        let rate = self.chosen.into_iter().chain(guessed).chain(halved).min()?;
        let cause = match Some(rate) {
            rate_in_force if rate_in_force == self.chosen => Cause::Chosen(rate),
            rate_in_force if rate_in_force == halved => Cause::Halved(rate),
            _ => Cause::Guessed(rate),
        };
        Some(Delay { until: self.last_sent? + MINUTE.mul_f64(SPACING_MARGIN) / rate, cause })
    }

    fn halves(&self) -> bool {
        self.leaves_half && self.chosen.is_none()
    }

    fn calls_left(&self, window: &Window, now: Instant) -> u32 {
        let remaining = if now < window.ends { window.remaining } else { window.limit };
        let unreported = if now < window.ends { self.unreported } else { 0 };
        remaining.saturating_sub(self.in_flight.saturating_add(unreported))
    }

    /// Each priority leaves a share of the window to those above it. The share shrinks with the time that is left, so
    /// a short run is not slowed, a long one wastes no call, and an urgent call rarely waits.
    fn shortage(&self, claimant: Claimant, now: Instant) -> Option<Delay> {
        let window = self.window.as_ref()?;
        let step = STEP_CALLS.min(window.limit / 2);
        let (share, for_steps) = match claimant {
            Claimant::Call(Priority::Urgent) => (0.0, 0),
            Claimant::TimedStep => (0.0, (self.timed_steps + 1) * step),
            Claimant::Call(Priority::Ordinary) => (1.0 / 2.0, self.timed_steps * step),
            Claimant::Call(_) => (1.0 / 6.0, self.timed_steps * step),
        };
        let for_others = if self.halves() { window.limit / 2 } else { 0 };
        let spare = self.calls_left(window, now).saturating_sub(for_steps + for_others);
        // How long before the end of the window the share has shrunk to leave a call.
        let early =
            window.length.mul_f64((f64::from(spare) / (share * f64::from(window.limit))).min(1.0));
        // A call beyond the limit needs some of the window to be left.
        let margin = window.length / if self.wants_a_refusal { 10 } else { 50 };
        let until = match window.ends.checked_duration_since(now).filter(|left| !left.is_zero()) {
            Some(_) if spare == 0 => window.ends,
            Some(left) => now + left.checked_sub(early + margin).filter(|wait| !wait.is_zero())?,
            // A new window is taken up by calls that are under way, and their answers will wake the claimant.
            None if spare == 0 => now + window.length,
            None => return None,
        };
        Some(Delay { until, cause: Cause::Announced(window.limit) })
    }

    /// Only when the window is used up anyway, so that nobody else is refused because of it.
    fn may_overstep(&self, claimant: Claimant, now: Instant) -> bool {
        let is_untimed =
            matches!(claimant, Claimant::Call(priority) if priority > Priority::Urgent);
        let is_used_up = |window: &Window| window.remaining == 0 && now < window.ends;
        self.wants_a_refusal
            && !self.has_overstepped
            && self.chosen.is_none()
            && is_untimed
            && self.window.as_ref().is_some_and(is_used_up)
    }
}

#[cfg(test)]
mod tests;
