//! The steps that bring a new agent into each situation.

use agents_fixtures::Step;
use serde_json::{Value, json};

use super::draft::{Draft, StepBuilder};
use super::tasks::{await_rest, cancel_task, send_body};
use super::work::{self, scripted, start};
use super::{agent_fields, agents, deliverables, events, hooks, stock, strangers, tasks, tenants};
use crate::setup::merged;

/// One whose tasks run in every window, with money to spare unless `changes` take it away.
pub fn able_agent(draft: &mut Draft, changes: Value) {
    let ample = json!({"cap_micro_usd": 5_000_000, "max_task_micro_usd": 1_000_000});
    let model = if draft.dice.chance(60) {
        json!({"model": "$window_model"})
    } else {
        json!({"completion_window": "asap"})
    };
    let able = json!({"budget": ample, "schedule": [], "limits": {"maxTurnsPerTask": 12}});
    agents::create_with(draft, [model, changes].into_iter().fold(able, merged));
}

pub fn run_to_rest(draft: &mut Draft, say: &str, script: Value) {
    let task = start(draft, say, script);
    await_rest(draft, &task);
}

pub fn scheduled(draft: &mut Draft) {
    let entry =
        |enabled| merged(agent_fields::schedule_entry(draft, true), json!({"enabled": enabled}));
    let mut entries = draft.dice.shuffled([false, false, true, true].map(entry).to_vec());
    entries.truncate(draft.dice.between(1..=4));
    able_agent(draft, json!({"schedule": entries}));
    agents::list_plainly(draft);
}

pub fn among_others(draft: &mut Draft) {
    (0..agents::MAX_LIVING).for_each(|_| agents::create_in(draft, false));
    draft.current = 0;
}

/// The other child project's agent is older or newer than the two of this one, or between them.
pub fn in_both_projects(draft: &mut Draft) {
    for is_in_second_project in draft.dice.shuffled(vec![true, true, false]) {
        agents::create_in(draft, is_in_second_project);
    }
}

pub fn beside_a_stranger(draft: &mut Draft) {
    let is_second = draft.dice.chance(50);
    agents::create_in(draft, is_second);
    // So that there are events, deliverables and spend to leak.
    if draft.scope.runs_tasks {
        let ample = json!({"cap_micro_usd": 5_000_000, "max_task_micro_usd": 1_000_000, "period": draft.agent().period});
        let changes = json!({"budget": ample, "model": "$window_model"});
        draft.add(draft.step("PATCH", "Let the agent work.").body(changes));
        run_to_rest(
            draft,
            "Send a task that delivers.",
            json!([{"calls": [work::delivery(draft)]}]),
        );
    }
    draft.header_share = draft.dice.pick(&[0, 100, 100]);
    strangers::on_every_route(draft);
}

pub fn behind_kits(draft: &mut Draft) {
    agents::create_in(draft, true);
    draft.header_share = 50;
    tenants::change_kits(draft);
}

pub fn in_the_second_project(draft: &mut Draft) {
    agents::create_in(draft, true);
    agents::set_paused(draft, false);
}

pub fn watched(draft: &mut Draft) {
    done(draft);
    events::watch_together(draft);
}

pub fn paused(draft: &mut Draft) {
    able_agent(draft, json!({}));
    agents::set_paused(draft, true);
}

pub fn with_files(draft: &mut Draft) {
    paused(draft);
    deliverables::upload(draft);
    deliverables::upload(draft);
}

pub fn with_a_queue(draft: &mut Draft) {
    paused(draft);
    tasks::send_many(draft);
}

/// Neither its sources nor its statuses are in runs.
pub fn with_a_mixed_board(draft: &mut Draft) {
    paused(draft);
    let hook = hooks::make(draft);
    for is_cancelled in [false, true, false] {
        draft.add(hooks::delivery(draft, &hook.url, &hook.secret));
        let task = send_body(draft, "Queue a task.", json!({"text": "Say ok."}));
        if is_cancelled {
            cancel_task(draft, &task);
        }
    }
}

pub fn with_hooks(draft: &mut Draft) {
    able_agent(draft, json!({}));
    if draft.dice.chance(60) {
        agents::set_paused(draft, true);
    }
    let (first, second) = (hooks::make(draft), hooks::make(draft));
    draft.add(hooks::delivery(draft, &first.url, &second.secret));
    hooks::deliver(draft);
}

pub fn done(draft: &mut Draft) {
    able_agent(draft, json!({}));
    run_to_rest(draft, "Send a task of several turns.", work::several_turns(draft));
}

pub fn run_briefly(draft: &mut Draft) {
    run_to_rest(draft, "Send a short task.", json!([{"text": "ok"}]));
}

pub fn overspend(draft: &mut Draft) {
    let turn = json!({"calls": [work::delivery(draft)]});
    run_to_rest(draft, "Send a task that may cost more than it is allowed.", json!(vec![turn; 7]));
}

/// One limit is lowered and then raised, and then the other. Each change holds for the very next task.
pub fn under_changing_limits(draft: &mut Draft) {
    done(draft);
    for limit in draft.dice.shuffled(vec!["cap_micro_usd", "max_task_micro_usd"]) {
        let ample = draft.agent().sent["budget"].clone();
        for budget in [merged(ample.clone(), json!({limit: 50_000})), ample] {
            agents::write(draft, "Change one limit of the budget.", json!({"budget": budget}));
            let next = draft.steps.len();
            overspend(draft);
            draft.steps[next].waits_out_lag = true;
        }
    }
}

/// It stops at its first call, or at a later one.
fn stopped_by(draft: &mut Draft, limit: &str) {
    able_agent(draft, json!({"budget": {limit: draft.dice.pick(&[1, 30_000, 45_000])}}));
    overspend(draft);
}

pub fn braked(draft: &mut Draft) {
    stopped_by(draft, "cap_micro_usd");
}

pub fn past_the_ceiling(draft: &mut Draft) {
    stopped_by(draft, "max_task_micro_usd");
}

/// Each was sent under a key, and all but the deferred one have spent something.
pub fn with_tasks_in_each_status(draft: &mut Draft) {
    able_agent(draft, json!({"budget": {"max_task_micro_usd": 45_000}}));
    let run = |draft: &mut Draft, fields: Value| {
        let body =
            merged(json!({"text": "Play the script.", "idempotency_key": draft.new_key()}), fields);
        let task = send_body(draft, "Send a task under a key.", body);
        await_rest(draft, &task);
        task
    };
    let playing = |script: Value| json!({"payload": {"script": script}});
    let costly = playing(json!(vec![json!({"calls": [work::delivery(draft)]}); 7]));
    run(draft, playing(json!([{"text": "ok"}])));
    run(draft, costly.clone());
    let asking = run(draft, playing(json!([work::question()])));
    cancel_task(draft, &asking);
    run(draft, playing(json!([work::question()])));
    run(draft, json!({"not_before": "$hour_ahead"}));
    let limits = json!({"cap_micro_usd": 110_000, "max_task_micro_usd": 1_000_000});
    let budget = merged(draft.agent().sent["budget"].clone(), limits);
    agents::write(draft, "Bring the cap nearer than the ceiling.", json!({"budget": budget}));
    run(draft, costly);
}

pub fn with_a_mixed_log(draft: &mut Draft) {
    done(draft);
    overspend(draft);
    run_briefly(draft);
}

/// The cap is as near as the ceiling: at once, or once a first task has spent some of it.
pub fn between_two_limits(draft: &mut Draft) {
    let (cap, ceiling) = draft.dice.pick(&[(45_000, 45_000), (40_000, 45_000), (55_000, 45_000)]);
    able_agent(draft, json!({"budget": {"cap_micro_usd": cap, "max_task_micro_usd": ceiling}}));
    if cap > ceiling {
        run_briefly(draft);
    }
    overspend(draft);
}

pub fn able_to_delegate(draft: &mut Draft) {
    let models = [draft.dice.pick(&["$model", "$window_model"])];
    able_agent(draft, json!({"delegate_models": models, "completion_window": "asap"}));
}

pub fn delegated(draft: &mut Draft) {
    able_to_delegate(draft);
    let script = json!([{"calls": [work::delegation(draft), work::delegation(draft)]}]);
    let task = send_body(
        draft,
        "Send a task that delegates.",
        json!({"text": "Play the script.", "payload": {"script": script}}),
    );
    await_rest(draft, &task);
}

pub fn asking_twice(draft: &mut Draft) {
    able_agent(draft, json!({}));
    let task =
        start(draft, "Send a task that asks twice.", json!([work::question(), work::question()]));
    let reply = tasks::reply_to(draft, &task);
    for _ in 0..2 {
        await_rest(draft, &task);
        draft.add(reply.clone());
    }
    await_rest(draft, &task);
}

pub fn waiting(draft: &mut Draft) {
    able_agent(draft, json!({}));
    for _ in 0..draft.dice.between(1..=2) {
        run_to_rest(draft, "Send a task that asks a question.", work::questions(draft));
    }
}

/// Nothing that reaches a paused agent may set it going.
pub fn stirred_while_paused(draft: &mut Draft) {
    able_agent(draft, json!({}));
    let hook = hooks::make(draft);
    let task = start(draft, "Send a task that asks a question.", work::questions(draft));
    await_rest(draft, &task);
    agents::set_paused(draft, true);
    stock::settle(draft);
    draft.add(tasks::reply_to(draft, &task));
    draft.add(hooks::delivery(draft, &hook.url, &hook.secret));
    work::run_streamed(draft);
    agents::send_budget_back(draft);
    stock::settle(draft);
    agents::read(draft);
}

/// What it spent before its question and after it is too much only together.
pub fn waiting_with_little_money(draft: &mut Draft) {
    let limit = draft.dice.pick(&["cap_micro_usd", "max_task_micro_usd"]);
    able_agent(draft, json!({"budget": {limit: 60_000}}));
    let turn = json!({"calls": [work::delivery(draft)]});
    run_to_rest(
        draft,
        "Send a task that asks a question halfway.",
        json!([turn, turn, work::question(), turn, turn, turn]),
    );
}

/// Longer than a page that names no limit.
pub fn with_a_long_board(draft: &mut Draft) {
    able_agent(draft, json!({}));
    let body = json!({"text": "Say ok."});
    send_body(
        draft,
        "Send a task under a key.",
        json!({"text": "Say ok.", "idempotency_key": "first"}),
    );
    for number in 0..51 {
        let keyed = merged(body.clone(), json!({"idempotency_key": format!("many-{number}")}));
        draft.add(Step {
            races: number % 17 > 0,
            ..draft.step("POST /tasks", "Send one of many tasks.").body(keyed)
        });
    }
    let last = send_body(draft, "Send the last of them.", body);
    await_rest(draft, &last);
}

pub fn about_to_ask(draft: &mut Draft) {
    paused(draft);
    send_body(
        draft,
        "Queue a task that will ask a question.",
        scripted(draft, work::questions(draft)),
    );
}

pub fn cancelled_halfway(draft: &mut Draft) {
    able_agent(draft, json!({}));
    // A task that waits has made a call, and stays where it is however long the cancel takes.
    let task = if draft.dice.chance(50) {
        let task = start(draft, "Send a task that asks a question.", work::questions(draft));
        await_rest(draft, &task);
        task
    } else {
        work::start_slowly(draft)
    };
    cancel_task(draft, &task);
    await_rest(draft, &task);
}

/// Longer than the longest page.
pub fn with_a_long_log(draft: &mut Draft) {
    able_agent(draft, json!({}));
    let script = json!([{"text": "tok ", "deltas": 1_050}]);
    run_to_rest(draft, "Send a task with a long answer.", script);
    draft.add(draft.step("GET /events?limit=1000", "Read the log."));
    let position = draft.keep("cursor", "next_cursor");
    draft.add(draft.step("GET /events?limit=1000", "Read the next page.").query("after", position));
    draft.add(Step { stays_open: true, ..draft.step("GET /events", "Follow the log.").streamed() });
}
