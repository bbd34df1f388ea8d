//! Steps that make, read and change agents.

use agents_fixtures::{Resource, Step, Verb};
use serde_json::{Value, json};

use super::agent_fields::{self, FIELDS};
use super::draft::{Draft, PlannedAgent, StepBuilder};
use super::spoil::spoil;
use crate::oracle::PERIODS;
use crate::setup::merged;

/// One more can come of a creation that should have been refused.
pub const MAX_LIVING: usize = 3;

/// Makes it the current one.
pub fn create(draft: &mut Draft) {
    if draft.living().len() >= MAX_LIVING {
        return read(draft);
    }
    create_with(draft, json!({}));
    if draft.scope.runs_tasks && draft.dice.chance(30) {
        set_paused(draft, true);
    }
}

/// With random fields, but for these.
pub fn create_with(draft: &mut Draft, changes: Value) {
    let body = merged(plan_another(draft), changes);
    let period = PERIODS.into_iter().find(|period| body["budget"]["period"] == *period);
    draft.agent_mut().period = period.unwrap_or(draft.agent().period);
    create_as_planned(draft, body);
}

/// A paused one, in the first child project or in the second if there is one.
pub fn create_in(draft: &mut Draft, second_project: bool) {
    let body = merged(plan_another(draft), json!({"schedule": []}));
    draft.agent_mut().is_in_second_project = second_project && draft.scope.has_second_project;
    create_as_planned(draft, body);
    if draft.scope.runs_tasks {
        set_paused(draft, true);
    }
}

fn create_as_planned(draft: &mut Draft, body: Value) {
    draft.agent_mut().sent = body.clone();
    draft.add(creation(draft, "Create an agent.").body(body));
    draft.agent_mut().id = draft.keep("agent", "id");
    if !draft.scope.runs_tasks {
        set_paused(draft, true);
    }
}

pub fn create_wrongly(draft: &mut Draft) {
    let (current, body) = (draft.current, plan_another(draft));
    let body = spoil(&draft.dice, body, Resource::Agent, Verb::Post, &spared(draft));
    draft.add(creation(draft, "Create an agent, with one field that may be wrong.").body(body));
    list_plainly(draft);
    draft.agents.pop();
    draft.current = current;
}

fn plan_another(draft: &mut Draft) -> Value {
    let is_first = draft.agents.is_empty();
    draft.agents.push(PlannedAgent {
        is_in_second_project: draft.own_project.is_some()
            || draft.scope.has_second_project && !is_first && draft.dice.chance(40),
        is_marked_by_metadata: draft.dice.chance(50),
        period: draft.dice.pick(&PERIODS),
        ..PlannedAgent::default()
    });
    draft.current = draft.agents.len() - 1;
    let value = |field: &str| agent_fields::value(draft, field, true);
    let mut body = draft.dice.some_fields(draft.dice.pick(&[10, 50, 90]), &FIELDS, value);
    for field in ["name", "model", "budget", mark(draft)] {
        body[field] = value(field);
    }
    body
}

fn creation(draft: &Draft, say: &str) -> Step {
    draft.step_in(draft.agent().is_in_second_project, "POST", say)
}

/// The field by which clean-up knows the agent as the run's.
fn mark(draft: &Draft) -> &'static str {
    if draft.agent().is_marked_by_metadata { "metadata" } else { "name" }
}

/// The fields that could leave an agent behind, or let it spend, if a wrong value were accepted.
fn spared(draft: &Draft) -> Vec<&'static str> {
    let risky = if draft.scope.runs_tasks { &[][..] } else { &["paused", "schedule"] };
    [&[mark(draft)], risky].concat()
}

pub fn read(draft: &mut Draft) {
    draft.add(draft.step("GET", "Read the agent."));
}

/// By whichever route shows it.
fn read_back(draft: &mut Draft) {
    match draft.dice.between(0..=9) {
        0..=5 => read(draft),
        6 => draft.add(draft.step("GET /spend", "Read its spend.")),
        7 | 8 => list_plainly(draft),
        _ => {}
    }
}

fn changes(draft: &Draft) -> Value {
    let count = draft.dice.pick(&[1, 1, 1, 2, 3, 6]);
    let fields = draft.dice.shuffled([&FIELDS[..], &["limits", "tools", "budget"]].concat());
    fields[..count].iter().map(|field| (*field, agent_fields::value(draft, field, false))).collect()
}

pub fn write(draft: &mut Draft, say: &str, changes: Value) {
    let sent = &mut draft.agent_mut().sent;
    changes
        .as_object()
        .into_iter()
        .flatten()
        .for_each(|(field, value)| sent[field] = value.clone());
    draft.add(draft.step("PATCH", say).body(changes));
}

pub fn update(draft: &mut Draft) {
    write(draft, "Update the agent.", changes(draft));
    read_back(draft);
}

pub fn update_slightly(draft: &mut Draft) {
    let was_sent =
        |field: &&str| draft.agent().sent.get(field).is_some_and(|value| *value != json!([]));
    let fields: Vec<_> = ["budget", "schedule", "schedule", "limits", "tools"]
        .into_iter()
        .filter(was_sent)
        .collect();
    let field = draft.dice.pick(&fields);
    write(
        draft,
        "Send a field again, with one part changed.",
        json!({field: agent_fields::nearly_the_same(draft, field)}),
    );
    read_back(draft);
}

/// One that has no bearing on what the agent does.
pub fn update_one_field(draft: &mut Draft) {
    let field =
        draft.dice.pick(&["name", "instructions", "metadata", "secrets", "connections", "tools"]);
    let body = json!({field: agent_fields::value(draft, field, false)});
    draft.add(draft.step("PATCH", "Update one field.").body(body));
    read(draft);
}

pub fn update_wrongly(draft: &mut Draft) {
    let mut body = merged(changes(draft), json!({"budget": agent_fields::budget(draft)}));
    if draft.scope.runs_tasks && draft.dice.chance(20) {
        body["paused"] = json!(!draft.agent().is_paused);
    }
    let body = spoil(&draft.dice, body, Resource::Agent, Verb::Patch, &spared(draft));
    let may_pause = body.get("paused").is_some();
    draft
        .add(draft.step("PATCH", "Update the agent, with one field that may be wrong.").body(body));
    read(draft);
    if may_pause {
        set_paused(draft, draft.agent().is_paused);
    }
}

/// An update that reads, changes and writes the whole agent loses one of these.
pub fn race_updates(draft: &mut Draft) {
    let fields =
        draft.dice.shuffled([&FIELDS[..], &["limits", "limits", "tools", "tools"]].concat());
    for (index, field) in fields[..draft.dice.between(2..=4)].iter().enumerate() {
        let body = json!({*field: agent_fields::value(draft, field, true)});
        draft.add(Step { races: index > 0, ..draft.step("PATCH", "Update one field.").body(body) });
    }
    read(draft);
}

/// Each names another key of a field that is merged.
pub fn race_merges(draft: &mut Draft) {
    for field in ["limits", "tools"] {
        let keys = agent_fields::each_key_changed(draft, field);
        for (index, body) in draft.dice.shuffled(keys).into_iter().take(3).enumerate() {
            let step = draft.step("PATCH", "Update one key.").body(json!({field: body}));
            draft.add(Step { races: index > 0, ..step });
        }
    }
    read(draft);
}

/// Each answer shows when the entry will next fire.
pub fn try_schedules(draft: &mut Draft) {
    for _ in 0..5 {
        let entry = merged(agent_fields::schedule_entry(draft, false), json!({"enabled": true}));
        write(draft, "Give the agent another schedule.", json!({"schedule": entry}));
    }
    list_plainly(draft);
}

pub fn send_budget_back(draft: &mut Draft) {
    let mut budget = agent_fields::budget(draft);
    read(draft);
    budget["period"] = draft.keep("period", "budget.period").into();
    let start = draft.keep("period_start", "budget.period_start");
    budget["period_start"] = draft.dice.pick(&[&start, &start, "$hour_ago"]).into();
    draft.add(
        draft
            .step("PATCH", "Send a budget with the period that was read.")
            .body(json!({"budget": budget})),
    );
    draft.add(draft.step("GET /spend", "Read its spend."));
}

pub fn set_paused(draft: &mut Draft, paused: bool) {
    let say = if paused { "Pause the agent." } else { "Resume the agent." };
    // Where a task would cost money, nothing else may give cause to refuse a pause.
    let share = if draft.scope.runs_tasks { 15 } else { 0 };
    let value = |field: &str| agent_fields::value(draft, field, true);
    let others = draft.dice.some_fields(share, &["instructions", "tools"], value);
    draft.add(draft.step("PATCH", say).body(merged(others, json!({"paused": paused}))));
    draft.agent_mut().is_paused = paused;
}

pub fn pause_or_resume(draft: &mut Draft) {
    let is_paused = draft.agent().is_paused;
    // Until it has work, an agent may be awake even where tasks must not run.
    let has_work = !(draft.agent().tasks.is_empty() && draft.agent().hooks.is_empty());
    set_paused(draft, !is_paused || (has_work && !draft.scope.runs_tasks));
    read_back(draft);
    if !draft.scope.runs_tasks && !draft.agent().is_paused {
        set_paused(draft, true);
    }
}

pub fn pause_and_resume(draft: &mut Draft) {
    pause_or_resume(draft);
    pause_or_resume(draft);
}

pub fn list_plainly(draft: &mut Draft) {
    draft.add(draft.step_in(draft.agent().is_in_second_project, "GET", "List the agents."));
}
