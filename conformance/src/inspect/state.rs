//! What an agent's record says of it.

use chrono::{DateTime, Utc};

use super::wording::{dollars, instant, joined, whole, words};
use crate::client::Observed;

const SHOWN_ENTRIES: usize = 10;

pub struct AgentState {
    pub name: String,
    /// With what holds the agent up, such as `blocked, needs_input`.
    pub status: String,
    pub needs_attention: bool,
    /// Labels and their values, none of which is empty.
    pub facts: Vec<(&'static str, String)>,
    pub cap: Option<u64>,
    pub ceiling: Option<u64>,
    pub period: String,
    pub period_start: Option<DateTime<Utc>>,
    is_hard: bool,
}

impl AgentState {
    pub fn of(agent: &Observed) -> Self {
        let field = |path| words(&agent.at(path));
        let paused = if agent.at("paused").is(true) { "paused" } else { "" };
        let facts = [
            ("Id", field("id")),
            ("Project", field("tenant_user_id")),
            ("Model", joined([field("model"), field("completion_window")], ", ")),
            ("Tools", tools(&agent.at("tools"))),
            ("Schedule", schedule(&agent.at("schedule"))),
            ("Next wake", agent.at("next_wake_at").instant().map(instant).unwrap_or_default()),
            ("Wakes", field("wakes")),
        ];
        Self {
            name: field("name"),
            status: joined([field("status"), field("blocked_reason"), paused.to_owned()], ", "),
            needs_attention: agent.at("attention").is(true),
            facts: facts.into_iter().filter(|(_, value)| !value.is_empty()).collect(),
            cap: whole(&agent.at("budget.cap_micro_usd")),
            ceiling: whole(&agent.at("budget.max_task_micro_usd")),
            period: field("budget.period"),
            period_start: agent.at("budget.period_start").instant().ok(),
            is_hard: !agent.at("budget.hard").is(false),
        }
    }

    /// The cap, as the vendor's spend view words it, and the ceiling.
    pub fn limits(&self) -> Vec<(&'static str, String)> {
        let period = match &*self.period {
            "total" => "in total".to_owned(),
            period => format!("per {period}"),
        };
        let kind = if self.is_hard { "hard" } else { "soft" };
        let cap = self.cap.map(|cap| ("cap", format!("{} {period} ({kind})", dollars(cap))));
        let ceiling = self.ceiling.map(|most| ("ceiling", format!("{} per task", dollars(most))));
        cap.into_iter().chain(ceiling).collect()
    }
}

/// Those that are on, and those that were asked for in vain.
fn tools(tools: &Observed) -> String {
    let names = tools.value().as_object().into_iter().flat_map(|tools| tools.keys());
    let described = names.take(SHOWN_ENTRIES).map(|name| {
        let (tool, name) = (tools.at(name), words(&tools.derive("", name.as_str())));
        let is_on = |field| !matches!(&*words(&tool.at(field)), "" | "false" | "none");
        match (is_on("requested"), is_on("effective")) {
            (_, true) => name,
            (true, false) => format!("{name} (unavailable)"),
            (false, false) => String::new(),
        }
    });
    joined(described, ", ")
}

/// One entry, or a list of them.
fn schedule(schedule: &Observed) -> String {
    let entries = schedule.list().unwrap_or_else(|_| vec![schedule.clone()]);
    let described = entries.iter().take(SHOWN_ENTRIES).map(|entry| {
        let disabled = if entry.at("enabled").is(false) { "(disabled)" } else { "" };
        joined([words(&entry.at("cron")), words(&entry.at("tz")), disabled.to_owned()], " ")
    });
    joined(described, "; ")
}
