//! The allowance against a simulated limiter, on a clock of the test's own.

use rstest::rstest;

use super::*;

const ORDINARY: Claimant = Claimant::Call(Priority::Ordinary);
const URGENT: Claimant = Claimant::Call(Priority::Urgent);

/// A deployment with fixed windows of a minute, whose refusals ask for a whole one.
struct Simulation {
    allowance: Allowance,
    started: Instant,
    now: Instant,
    limit: u32,
    announces: bool,
    /// The number of the window, and the calls in it.
    counted: (u64, u32),
    refusals: u32,
}

impl Simulation {
    fn new(limit: u32, announces: bool, chosen: Option<u32>) -> Self {
        let (allowance, now) = (Allowance::new(chosen), Instant::now());
        Self { allowance, started: now, now, limit, announces, counted: (0, 0), refusals: 0 }
    }

    fn elapsed(&self) -> Duration {
        self.now - self.started
    }

    fn send(&mut self, claimant: Claimant, calls: u32) {
        (0..calls).for_each(|_| while !self.attempt(claimant) {});
    }

    fn attempt(&mut self, claimant: Claimant) -> bool {
        while let Err(delay) = self.allowance.admit(claimant, self.now) {
            self.now = delay.until;
        }
        self.now += Duration::from_millis(20);
        let number = self.elapsed().as_secs() / 60;
        self.counted = (number, if number == self.counted.0 { self.counted.1 + 1 } else { 1 });
        let (limit, refused) = (self.limit, self.counted.1 > self.limit);
        let window = self.announces.then(|| AnnouncedWindow {
            limit,
            remaining: limit.saturating_sub(self.counted.1),
            resets_in: MINUTE * (number as u32 + 1) - self.elapsed(),
        });
        self.allowance
            .finish(RateSignals { window, refused_for: refused.then_some(MINUTE) }, self.now);
        self.refusals += u32::from(refused);
        !refused
    }
}

#[rstest]
#[case::by_the_headers(true, false, 0, 1.02)]
#[case::by_the_option(false, true, 0, 1.05)]
#[case::by_refusals(false, false, 4, 1.15)]
fn a_long_run_keeps_close_to_the_limit(
    #[values(60, 300)] limit: u32,
    #[case] announces: bool,
    #[case] is_chosen: bool,
    #[case] most_refusals: u32,
    #[case] slowest: f64,
) {
    let mut run = Simulation::new(limit, announces, is_chosen.then_some(limit));
    run.send(ORDINARY, limit * 10);
    assert!(run.refusals <= most_refusals, "{} refusals", run.refusals);
    assert!(run.elapsed() <= MINUTE.mul_f64(10.0 * slowest), "{:?}", run.elapsed());
}

#[test]
fn a_run_that_fits_into_a_window_does_not_wait() {
    let mut run = Simulation::new(60, true, None);
    run.send(Claimant::Call(Priority::Headline), 50);
    run.send(URGENT, 5);
    assert_eq!(run.elapsed(), Duration::from_millis(55 * 20));
}

#[test]
fn ordinary_calls_leave_room_for_urgent_ones() {
    let mut run = Simulation::new(300, true, None);
    run.send(ORDINARY, 250);
    let before = run.elapsed();
    run.send(URGENT, 50);
    assert_eq!(run.elapsed() - before, Duration::from_millis(50 * 20));
}

#[test]
fn a_timed_step_waits_for_its_calls_and_then_nobody_takes_them() {
    let mut run = Simulation::new(60, true, None);
    run.send(URGENT, 55);
    let delay = run.allowance.admit(Claimant::TimedStep, run.now).unwrap_err();
    assert_eq!(delay.until, run.started + MINUTE);

    run.now = delay.until;
    assert_eq!(run.allowance.admit(Claimant::TimedStep, run.now), Ok(()));
    run.send(ORDINARY, 60 - STEP_CALLS);
    assert!(run.allowance.admit(ORDINARY, run.now).is_err());
    assert_eq!(run.allowance.admit(URGENT, run.now), Ok(()));
}

#[test]
fn one_refusal_is_provoked_when_it_is_wanted_and_it_costs_no_time() {
    let mut run = Simulation::new(300, true, None);
    run.allowance.wants_a_refusal = true;
    run.send(ORDINARY, 900);
    assert_eq!(run.refusals, 1);
    assert!(run.elapsed() <= MINUTE.mul_f64(3.05), "{:?}", run.elapsed());
}

#[rstest]
#[case::of_what_is_announced(true, 150)]
#[case::of_what_is_presumed(false, 30)]
fn half_is_left_to_others(#[case] announces: bool, #[case] half: u32) {
    let mut run = Simulation::new(300, announces, None);
    (run.allowance.leaves_half, run.allowance.presumed) = (true, Some(60));
    for _ in 0..3 * half {
        run.send(ORDINARY, 1);
        assert!(run.counted.1 <= half, "{:?}", run.counted);
    }
    assert!(run.elapsed() <= MINUTE.mul_f64(3.2), "{:?}", run.elapsed());
}
