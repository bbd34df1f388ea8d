//! Which steps can make an agent call its model.

use std::collections::BTreeSet;

use agents_fixtures::Step;
use serde_json::Value;

use crate::safety::is_deferred;

/// Whether a task may run because of it, on an agent that is not paused.
pub fn sets_work_going(step: &Step) -> bool {
    let body = step.body.as_ref().unwrap_or(&Value::Null);
    let is_a_delivery = step.method == "POST" && !is_routed(step);
    step.sends_a_task() && !is_deferred(body)
        || is_a_delivery
        || is_a_reply(step)
        || body["paused"] == false
        || fires_soon(&body["schedule"])
}

/// How many tasks could call a model. As in a check, only one that is both deferred and on a paused agent is safe.
pub fn model_tasks(steps: &[Step]) -> u64 {
    let (mut awake, mut has_tasks, mut count) = (BTreeSet::new(), false, 0);
    for step in steps {
        let (agent, body) = (agent_of(step), step.body.as_ref().unwrap_or(&Value::Null));
        let is_awake = awake.contains(agent);
        count += u64::from(match () {
            _ if is_a_reply(step) => is_awake,
            _ if body["paused"] == false && !has_tasks => fires_soon(&body["schedule"]),
            _ => sets_work_going(step) || step.sends_a_task() && is_awake,
        });
        has_tasks |= step.sends_a_task();
        let must_succeed = !step.judges() && step.require.iter().all(|it| it.starts_with('2'));
        if step.creates_an_agent() {
            awake.extend(step.keep.keys().map(String::as_str));
        } else if body["paused"] == true && step.method == "PATCH" && must_succeed {
            awake.remove(agent);
        } else if body["paused"] == false {
            awake.insert(agent);
        }
    }
    count
}

fn is_routed(step: &Step) -> bool {
    step.path.starts_with('/') || step.path.starts_with("$agents")
}

fn is_a_reply(step: &Step) -> bool {
    step.path.ends_with("/reply")
}

/// The variable, or the id, that names the step's agent.
fn agent_of(step: &Step) -> &str {
    let below = step.path.split_once("agents/").map_or("", |(_, below)| below);
    below.split(['/', '?']).next().unwrap_or_default().trim_start_matches('$')
}

/// An entry with a fixed hour is as unlikely to fire during the steps as during the check that sent it.
fn fires_soon(schedule: &Value) -> bool {
    let entries = schedule.as_array().map_or(std::slice::from_ref(schedule), |entries| entries);
    let mut crons = entries.iter().filter_map(|entry| entry["cron"].as_str());
    crons
        .any(|cron| cron.contains('$') || cron.split(' ').nth(1).is_some_and(|it| it.contains('*')))
}
