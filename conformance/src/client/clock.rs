//! The deployment's time, from the `Date` of its answers. The harness's own clock may be minutes off.

use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use parking_lot::Mutex;

/// The least and the most that the deployment's clock can be ahead of ours. None until it has sent a date.
#[derive(Default)]
pub(super) struct Clock(Mutex<Option<(TimeDelta, TimeDelta)>>);

impl Clock {
    /// A date is a whole second, stamped at some moment between `sent` and `received`. Each narrows the bounds.
    pub fn observe(&self, date: DateTime<Utc>, sent: DateTime<Utc>, received: DateTime<Utc>) {
        let shown = (date - received, date + TimeDelta::seconds(1) - sent);
        let mut bounds = self.0.lock();
        let narrowed = bounds.map(|(least, most)| (least.max(shown.0), most.min(shown.1)));
        // Bounds that cross mean that a clock was set, or that another node answered.
        *bounds = narrowed.into_iter().chain([shown]).find(|(least, most)| least <= most);
    }

    /// Our own time, corrected no further than the dates demand.
    pub fn now(&self) -> DateTime<Utc> {
        let (least, most) = self.0.lock().unwrap_or_default();
        Utc::now() + TimeDelta::zero().clamp(least, most)
    }

    /// How long until `instant` has surely come on the deployment. None if it has.
    pub fn until(&self, instant: DateTime<Utc>) -> Option<Duration> {
        let (least, _) = self.0.lock().unwrap_or_default();
        (instant - (Utc::now() + least)).to_std().ok()
    }
}

#[cfg(test)]
mod tests {
    use chrono::SubsecRound;
    use rstest::rstest;

    use super::*;

    #[rstest]
    fn dates_of_whole_seconds_give_the_offset_to_a_tenth(#[values(-120_300, 0, 120_700)] ms: i64) {
        let (clock, offset) = (Clock::default(), TimeDelta::milliseconds(ms));
        for step in 0..20 {
            let sent = Utc::now() + TimeDelta::milliseconds(70 * step);
            let date = (sent + offset).trunc_subsecs(0);
            clock.observe(date, sent, sent + TimeDelta::milliseconds(10));
        }
        assert!((clock.now() - Utc::now() - offset).abs() < TimeDelta::milliseconds(100));
    }
}
