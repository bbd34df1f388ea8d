//! Steps that move a child project's clock: past the end of a period, a `not_before` or a fire.

use agents_fixtures::{Patience, Step};
use chrono::TimeDelta;
use serde_json::{Value, json};

use super::agent_fields::ZONES;
use super::arrange::{able_agent, overspend, run_briefly, run_to_rest};
use super::conditions::control;
use super::draft::{Draft, StepBuilder};
use super::tasks::{self, cancel_task, send_body};
use super::{agents, deliverables, hooks, stock, tenants, work};
use crate::oracle::PERIODS;
use crate::outcome::WINDOWS;
use crate::setup::merged;

fn advance(draft: &mut Draft, by: TimeDelta) {
    let project = draft.own_project.as_deref().unwrap_or_default();
    let step = control(&format!("POST ${project}/clock"), "Move the clock forward.");
    draft.add(step.body(json!({"advance_ms": by.num_milliseconds()})));
}

fn await_what_is_due(draft: &mut Draft) {
    let reading = draft.step("GET /tasks", "List the tasks, a moment later.");
    draft.add(Step { waits_out_lag: true, patience: Patience::Progress, ..reading });
}

/// Agents with different periods spend what they may, and then a day, a week, a month and a year go by.
pub fn across_periods(draft: &mut Draft) {
    tenants::enter_a_new_project(draft);
    for period in &draft.dice.shuffled(PERIODS.to_vec())[..agents::MAX_LIVING] {
        able_agent(draft, json!({"budget": {"period": period, "cap_micro_usd": 70_000}}));
        draft.dice.pick(&[run_briefly, overspend])(draft);
        draft.add(draft.step("GET /spend", "Read the spend."));
    }
    for days in [1, 7, 31, 366] {
        advance(draft, TimeDelta::days(days));
        for index in draft.living() {
            draft.current = index;
            let by = draft.dice.pick(&["component", "task"]);
            draft.add(draft.step("GET /spend", "Read the spend.").query("by", by));
            if draft.dice.chance(30) {
                send_the_same_budget(draft);
            }
            draft.dice.pick(&[run_briefly, overspend])(draft);
        }
        stock::settle(draft);
        draft.add(draft.step("GET /spend?by=task", "Read the spend of each task."));
    }
}

fn send_the_same_budget(draft: &mut Draft) {
    agents::read(draft);
    let start = json!({"period_start": draft.keep("period_start", "budget.period_start")});
    let budget = merged(draft.agent().sent["budget"].clone(), start);
    draft.add(
        draft.step("PATCH", "Send the budget as it was read.").body(json!({"budget": budget})),
    );
}

/// Deferred tasks come due at their time, and nothing else is the worse for age.
pub fn as_time_passes(draft: &mut Draft) {
    tenants::enter_a_new_project(draft);
    able_agent(draft, json!({}));
    let keyed = json!({"text": "Say ok.", "idempotency_key": draft.new_key()});
    send_body(draft, "Send a task under a key.", keyed);
    run_to_rest(draft, "Send a task that delivers.", json!([{"calls": [work::delivery(draft)]}]));
    deliverables::record(draft);
    let hook = hooks::make(draft);
    let deferred = json!({"text": "Say ok.", "not_before": "$hour_ahead"});
    let queued = [(); 3].map(|()| send_body(draft, "Defer a task by an hour.", deferred.clone()));
    cancel_task(draft, &draft.dice.pick(&queued));
    advance(draft, TimeDelta::minutes(40));
    draft.dice.pick(&[run_briefly, agents::pause_and_resume, agents::update_one_field])(draft);
    let pauses = draft.dice.chance(50);
    if pauses {
        agents::set_paused(draft, true);
    }
    for by in [TimeDelta::minutes(40), TimeDelta::days(400)] {
        advance(draft, by);
        await_what_is_due(draft);
        if draft.agent().is_paused {
            agents::set_paused(draft, false);
            await_what_is_due(draft);
        }
    }
    draft.add(hooks::delivery(draft, &hook.url, &hook.secret));
    tasks::list(draft);
}

/// One that fires daily, beside one that is far off and one that is disabled, each with a text of its own.
fn daily_schedule(draft: &Draft) -> Value {
    let dice = &draft.dice;
    let entry = |what: &str, days: &str, enabled: bool| {
        // Daylight saving changes in the small hours.
        let cron = format!("{} {} {days}", dice.between(0..=59), dice.between(5..=23));
        let text = format!("Say {what} {}.", draft.steps.len());
        let window = dice.some_fields(35, &["window"], |_| json!(dice.pick(&WINDOWS)));
        merged(
            window,
            json!({"cron": cron, "text": text, "tz": dice.pick(&ZONES), "enabled": enabled}),
        )
    };
    let mut entries = vec![
        entry("daily", "* * *", true),
        entry("seldom", "29 2 *", true),
        entry("never", "* * *", false),
    ];
    entries.extend(dice.chance(40).then(|| entry("also", "* * *", true)));
    dice.shuffled(entries).into()
}

/// Day after day goes by, each after another change to the agent.
pub fn day_by_day(draft: &mut Draft) {
    tenants::enter_a_new_project(draft);
    able_agent(draft, json!({"model": "$window_model", "schedule": daily_schedule(draft)}));
    let other_window =
        WINDOWS.into_iter().find(|it| draft.agent().sent["completion_window"] != *it);
    let changes = vec![
        json!({"paused": true}),
        json!({"completion_window": other_window}),
        json!({"instructions": "Be brief."}),
        json!({"schedule": daily_schedule(draft)}),
    ];
    for changes in draft.dice.shuffled(changes).into_iter().chain([json!({"schedule": []})]) {
        let pauses = changes["paused"] == true;
        agents::write(draft, "Change the agent.", changes);
        draft.add(Step { waits_out_lag: true, ..draft.step("GET /tasks", "List the tasks.") });
        advance(draft, TimeDelta::days(1));
        if pauses {
            agents::set_paused(draft, false);
        }
        await_what_is_due(draft);
    }
}
