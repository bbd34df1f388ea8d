//! Steps that go through all of a small set, where chance would leave most of it out.

use agents_fixtures::Step;
use serde_json::json;

use super::agent_fields::{self, FIELDS};
use super::draft::{Draft, StepBuilder};
use super::paging::follow_pages;
use super::tasks::{self, cancel_task, read_task, reply_to, send_body};
use super::values::{DISTANT_INSTANTS, IMPOSSIBLE_INSTANTS};
use super::{agents, deliverables};
use crate::oracle::TASK_STATUSES;
use crate::setup::merged;

/// No field's update may disturb what the agent is doing, or has stopped doing.
pub fn update_each_field(draft: &mut Draft) {
    for field in draft.dice.shuffled(FIELDS.to_vec()) {
        let value = match field {
            "budget" => merged(draft.agent().sent[field].clone(), json!({"alert_at": 0.5})),
            "schedule" => json!([agent_fields::schedule_entry(draft, true)]),
            _ => agent_fields::value(draft, field, true),
        };
        agents::write(draft, "Update one field.", json!({field: value}));
    }
}

/// Each thing that can be asked of a task is asked of every one.
pub fn visit_each_task(draft: &mut Draft) {
    for status in TASK_STATUSES {
        draft.add(draft.step("GET /tasks", "List the tasks.").query("status", status));
    }
    for task in draft.agent().tasks.clone() {
        let replay = draft.step("POST /tasks", "Use the key again.").body(task.body.clone());
        draft.add(replay.clone());
        draft.add(replay.streamed());
        draft.add(draft.step("GET /spend", "Read its spend.").query("task", &task.id));
        deliverables::record_finals(draft, &task);
        if draft.dice.chance(50) {
            draft.add(reply_to(draft, &task));
        }
        cancel_task(draft, &task);
        draft.add(reply_to(draft, &task));
        read_task(draft, &task);
    }
    draft.add(draft.step("GET /deliverables", "List the deliverables."));
}

/// The listing with each subset of the parameters.
fn mixes(listing: &Step, parameters: &[(&str, &str)]) -> Vec<Step> {
    parameters.iter().fold(vec![listing.clone()], |steps, (name, value)| {
        let with_it = steps.iter().map(|step| step.clone().query(name, value));
        with_it.chain(steps.clone()).collect()
    })
}

/// For an agent that has run several tasks.
pub fn mix_the_filters_of_the_log(draft: &mut Draft) {
    draft.add(draft.step("GET /events?limit=1000", "Read the whole log."));
    let (early, late) = (draft.keep("early", "items.2.seq"), draft.keep("late", "items.9.seq"));
    let task = draft.agent().tasks[1].id.clone();
    let kind = draft.dice.pick(&["budget", "usage", "turn_started"]);
    let filters = [("kind", kind), ("task", &task), ("after", &late)];
    for step in mixes(&draft.step("GET /events", "Read the log."), &filters) {
        draft.add(step.clone().query("limit", 2));
        draft.add(step.streamed().header("last-event-id", &early));
    }
}

pub fn mix_the_filters_of_the_board(draft: &mut Draft) {
    tasks::read_board(draft);
    let since = draft.agent().tasks[1].created_at.clone();
    let filters = [("status", "queued"), ("source", "api"), ("since", &since)];
    for step in mixes(&draft.step("GET /tasks?limit=1", "List the tasks."), &filters) {
        follow_pages(draft, step, "cursor", |_| {});
    }
}

/// A cursor must not cost a request its child project, however that is named.
pub fn page_on_each_mount(draft: &mut Draft) {
    for _ in 0..2 {
        tasks::send_under_a_key(draft);
        deliverables::record(draft);
    }
    for header_share in [0, 100] {
        draft.header_share = header_share;
        let projects = [false, draft.scope.has_second_project];
        let rosters = projects.map(|project| draft.step_in(project, "GET", "List the agents."));
        let others =
            ["GET /tasks", "GET /deliverables"].map(|it| draft.step(it, "Read a listing."));
        for listing in rosters.into_iter().chain(others) {
            follow_pages(draft, listing.query("limit", 1), "cursor", |_| {});
        }
    }
}

/// An impossible one that is taken for now starts its task.
pub fn spell_instants(draft: &mut Draft) {
    let deferred = |instant: &str| json!({"text": "Say ok.", "not_before": instant});
    for instant in DISTANT_INSTANTS {
        send_body(draft, "Defer a task.", deferred(instant));
    }
    for instant in IMPOSSIBLE_INSTANTS {
        draft.add(draft.step("POST /tasks", "Defer a task to no time.").body(deferred(instant)));
    }
    agents::read(draft);
}
