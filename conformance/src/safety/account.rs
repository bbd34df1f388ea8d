//! What one agent has cost, by three sources of which any may be late, low or broken.

use std::collections::{HashMap, HashSet};

use super::task_state::is_at_rest;
use crate::client::Observed;

/// Some money, and the model calls that it paid for.
#[derive(Clone, Copy, Default)]
struct Cost {
    micro_usd: u64,
    calls: u64,
}

#[derive(Default)]
pub struct Account {
    pub model: Option<String>,
    /// The tasks that could run and have not been seen at rest.
    pub open_tasks: HashSet<String>,
    /// Whether a hook, a schedule or a send with no answer may have made a task.
    pub has_unknown_tasks: bool,
    /// Tasks whose end could not be read.
    pub lost_tasks: u64,
    /// Whether only the events can tell if some turn made its call.
    pub has_a_doubtful_turn: bool,
    records: HashMap<String, Cost>,
    /// The positions of the `usage` events, and the sum of those that state a cost.
    usage_events: HashSet<i64>,
    usage: Cost,
    meter: Cost,
    dearest_call: u64,
}

impl Account {
    pub fn note_record(&mut self, task: &Observed) {
        let Ok(id) = task.id() else { return };
        if is_at_rest(task) {
            self.open_tasks.remove(id);
        }
        let (turns, micro_usd) = (amount(&task.at("turns")), amount(&task.at("spent_micro_usd")));
        let calls = match task.at("status").text() {
            Ok("done") => turns.max(1),
            // Its last turn may have been refused before the call.
            Ok("failed" | "braked") if micro_usd == 0 => turns.saturating_sub(1),
            _ => turns,
        };
        if micro_usd > 0 || calls > 0 {
            let known = self.records.entry(id.to_owned()).or_default();
            known.micro_usd = known.micro_usd.max(micro_usd);
            known.calls = known.calls.max(calls).max(1);
            self.dearest_call = self.dearest_call.max(micro_usd / turns.max(1));
        }
        self.has_a_doubtful_turn |= calls < turns;
    }

    /// No page names the field that holds the cost, or promises one.
    pub fn note_usage(&mut self, seq: i64, data: &Observed) {
        let is_a_cost = |key: &&String| {
            let key = key.to_lowercase().replace('_', "");
            key.contains("microusd") && (key.contains("cost") || key == "microusd")
        };
        let keys = data.value().as_object().into_iter().flat_map(|fields| fields.keys());
        let cost =
            keys.filter(is_a_cost).map(|key| amount(&data.at(key))).max().unwrap_or_default();
        if self.usage_events.insert(seq) && cost > 0 {
            self.usage.micro_usd = self.usage.micro_usd.saturating_add(cost);
            self.usage.calls += 1;
            self.dearest_call = self.dearest_call.max(cost);
        }
    }

    pub fn note_meter(&mut self, spend: &Observed) {
        let [micro_usd, calls, unpriced] =
            ["spent_micro_usd", "metered.calls", "metered.unpriced_calls"]
                .map(|at| amount(&spend.at(at)));
        if micro_usd > self.meter.micro_usd {
            self.meter = Cost { micro_usd, calls: calls.saturating_sub(unpriced) };
            self.dearest_call = self.dearest_call.max(micro_usd / self.calls().max(1));
        }
    }

    /// Whichever source says most.
    pub fn spent(&self) -> u64 {
        let recorded = total(self.records.values().map(|task| task.micro_usd));
        recorded.max(self.usage.micro_usd).max(self.meter.micro_usd)
    }

    pub fn dearest_call(&self) -> u64 {
        self.dearest_call
    }

    /// How many tasks called the model.
    pub fn paid_tasks(&self) -> u64 {
        self.records.len() as u64
    }

    pub fn is_open(&self) -> bool {
        self.has_unknown_tasks || !self.open_tasks.is_empty()
    }

    /// For an agent that is known to be at rest.
    pub fn close(&mut self) {
        (self.open_tasks, self.has_unknown_tasks) = Default::default();
    }

    /// For an agent whose board can no longer be read.
    pub fn lose_open_tasks(&mut self) {
        self.lost_tasks += (self.open_tasks.len() as u64).max(self.has_unknown_tasks.into());
        self.close();
    }

    /// Whether the meter could add anything to what the events said.
    pub fn needs_the_meter(&self) -> bool {
        self.usage.calls < self.calls()
    }

    /// The calls that are known to have been made, and whose cost no source shows.
    pub fn unpriced_calls(&self) -> u64 {
        let priced = || self.records.values().filter(|task| task.micro_usd > 0);
        // A record counts turns, and so leaves out the calls of sub-agents, though not their cost.
        if !self.records.is_empty() && priced().count() == self.records.len() {
            return 0;
        }
        let by_records = total(priced().map(|task| task.calls));
        self.calls().saturating_sub(by_records.max(self.usage.calls).max(self.meter.calls))
    }

    fn calls(&self) -> u64 {
        let recorded = total(self.records.values().map(|task| task.calls));
        recorded.max(self.usage_events.len() as u64).max(self.meter.calls)
    }
}

/// Zero for anything but a positive number.
fn amount(figure: &Observed) -> u64 {
    figure.number().unwrap_or_default().ceil() as u64
}

pub(super) fn total(amounts: impl Iterator<Item = u64>) -> u64 {
    amounts.fold(0, u64::saturating_add)
}
