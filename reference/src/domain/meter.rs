//! Running totals of what an agent has spent.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::budget::Period;
use super::money::MicroUsd;
use super::string_enum::string_enum;
use super::time::Timestamp;

string_enum! {
    /// What money is spent on. The meter holds `inference`, and the credit ledger the rest.
    pub enum SpendComponent { Inference, Sandbox, WebSearch, Browser, Storage, Wakes }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SpendTally {
    pub micro_usd: MicroUsd,
    pub calls: i64,
    pub unpriced_calls: i64,
}

impl SpendTally {
    /// One call. If nothing could price it, it is counted and adds no money.
    pub fn call(cost: Option<MicroUsd>) -> Self {
        Self {
            micro_usd: cost.unwrap_or_default(),
            calls: 1,
            unpriced_calls: cost.is_none().into(),
        }
    }
}

impl AddAssign for SpendTally {
    fn add_assign(&mut self, other: Self) {
        self.micro_usd += other.micro_usd;
        self.calls += other.calls;
        self.unpriced_calls += other.unpriced_calls;
    }
}

/// Keeps a tally for every kind of period, so that a budget whose `period` is changed forgets nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Meter {
    last_charged_at: Timestamp,
    tallies: [SpendTally; Period::VARIANTS.len()],
}

impl Meter {
    pub fn is_unused(&self) -> bool {
        *self == Self::default()
    }

    pub fn read(&self, period: Period, now: Timestamp) -> SpendTally {
        // Not `==`: a node whose clock runs behind must not take the last period for a new one.
        let is_current = period.start(now) <= period.start(self.last_charged_at);
        if is_current { self.tallies[period as usize] } else { SpendTally::default() }
    }

    pub fn charge(&mut self, charge: SpendTally, now: Timestamp) {
        for &period in Period::VARIANTS {
            let mut tally = self.read(period, now);
            tally += charge;
            self.tallies[period as usize] = tally;
        }
        self.last_charged_at = self.last_charged_at.max(now);
    }
}
