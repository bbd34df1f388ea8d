//! What records show against each other in shared traffic, where nothing is known of the writes between them.

use chrono::TimeDelta;
use serde_json::Value;

use super::agent_state::{STATUS_FROZEN, WAKES_FROZEN};
use super::case::Case;
use super::fires::ALWAYS_API;
use crate::oracle::json::{compact, instant, integer};
use crate::oracle::requests::schedule::{NextFire, in_full, next_fire};
use crate::oracle::route::Route;
use crate::oracle::state::KnownTask;
use crate::oracle::vocabulary::TOOLS;

/// How far the task of a delivery may be from the time that its hook notes.
const SAME_MOMENT: TimeDelta = TimeDelta::seconds(2);

pub fn read_agent(case: &mut Case, record: &Value) {
    note_limits(case, &record["budget"]);
    let Case { agent, exchange, judge, .. } = case;
    let owner = record["tenant_user_id"].as_str().filter(|user| user.len() <= 256);
    agent.owner = agent.owner.take().or(owner.map(str::to_owned));
    let is_unbacked = |tool: &&str| record["tools"][*tool]["unavailable_reason"] == "no_substrate";
    agent.unbacked_tools = TOOLS.iter().copied().filter(is_unbacked).collect();
    // A list may be behind.
    if exchange.target.route != Route::GetAgent {
        return;
    }
    let is_idle = record["status"] == "idle";
    if record["status"] != "blocked" && record["attention"] == false {
        agent.read_as_calm = Some((exchange.span, is_idle));
    }
    // The time itself is left alone: the deployment may have newer rules for the zone, or a clock that was moved.
    let fire = || next_fire(&in_full(&record["schedule"]), exchange.clock.earliest);
    if is_idle && record["paused"] == false && matches!(fire(), NextFire::At(_)) {
        let (holds, expected) =
            (!record["next_wake_at"].is_null(), "an instant, since its schedule is armed");
        judge
            .field("AGENT-12", (record, "next_wake_at"), holds, expected)
            .defect(WAKES_FROZEN, record["wakes"] == 0);
    }
}

/// For an agent's `budget`, or an answer of the spend route.
pub fn note_limits(case: &mut Case, budget: &Value) {
    if let Some((cap, ceiling)) =
        integer(&budget["cap_micro_usd"]).zip(integer(&budget["max_task_micro_usd"]))
    {
        case.agent.limits.note_read(case.exchange.span.from, [cap, ceiling]);
    }
}

/// A task that waits with the same turns before and after its agent was read has waited in between.
pub fn read_task(case: &mut Case, task: &mut KnownTask, record: &Value) {
    let (span, turns) = (case.exchange.span, integer(&record["turns"]));
    if record["status"] != "waiting" || record["blocked_reason"] != "needs_input" {
        return;
    }
    task.waits_since.take_if(|(_, then)| *then != turns);
    let (since, _) = *task.waits_since.get_or_insert((span.to, turns));
    if let Some((read, is_idle)) = case.agent.read_as_calm
        && since <= read.trailing(case.exchange.lag).from
        && read.to <= span.from
    {
        let shown =
            ("the status of a waiting task's agent", if is_idle { "idle" } else { "not blocked" });
        let expected = "\"blocked\", or else attention: true, since a question is unanswered";
        case.judge.whole("AGENT-11", shown, false, expected).defect(STATUS_FROZEN, is_idle);
    }
}

/// A caller may copy a delivery's `metadata`, so only a task of the very moment of the hook's last event is its.
pub fn read_hook(case: &mut Case, row: &Value) {
    let Case { agent, exchange, judge, .. } = case;
    let (Some(last_event), subscription) =
        (instant(&row["last_event_at"]), compact(&row["subscription_id"]))
    else {
        return;
    };
    let input =
        |task: &KnownTask, name| task.input(name).sure(exchange.span).cloned().unwrap_or_default();
    let is_of_the_hook = |task: &&KnownTask| {
        task.created_at.is_some_and(|created| (created - last_event).abs() <= SAME_MOMENT)
            && subscription.is_string()
            && input(task, "metadata")["trigger_subscription_id"] == subscription
    };
    let sources: Vec<_> =
        agent.board.tasks.values().filter(is_of_the_hook).map(|it| input(it, "source")).collect();
    if !sources.is_empty() {
        let holds = !sources.iter().all(|source| source == "api");
        let (shown, expected) = (("the source of a delivery's task", "api"), "\"webhook\"");
        judge.whole("HOOK-5", shown, holds, expected).defect(ALWAYS_API, true);
    }
}
