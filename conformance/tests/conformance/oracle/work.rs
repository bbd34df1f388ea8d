//! What refuses or stops a task, and what it is offered.

use rstest::rstest;
use serde_json::{Value, json};

use super::dialogue::{Dialogue, LAG};
use super::records::{NOW, agent, events, refusal, task};

const AFTER_THE_LAG: &str = "2027-03-10T12:00:05Z";

/// Changes the agent, and sends the task `t` once that has surely taken effect.
fn with_a_task(settings: &[Value]) -> Dialogue {
    let mut dialogue = Dialogue::with_an_agent();
    for changes in settings {
        let mut shown = agent(changes.clone());
        (shown["budget"]["hard"], shown["budget"]["period_start"]) = (json!(true), json!(NOW));
        dialogue.call("PATCH /agents/a", changes.clone(), 200, shown);
    }
    dialogue.wait(LAG);
    let made = task("t", json!({"created_at": AFTER_THE_LAG}));
    dialogue.call("POST /agents/a/tasks", json!({"text": "Work."}), 202, made);
    dialogue
}

fn budget(cap: i64, ceiling: i64) -> Value {
    json!({"budget": {"cap_micro_usd": cap, "max_task_micro_usd": ceiling, "period": "total"}})
}

fn stopped(status: &str, error: &str) -> Value {
    let reason = json!((status == "braked").then_some("budget"));
    let ending = json!({"status": status, "error": error, "blocked_reason": reason,
        "created_at": AFTER_THE_LAG, "ended_at": AFTER_THE_LAG});
    task("t", ending)
}

#[rstest]
#[case::the_ceiling_alone(9_000, "failed", "The ceiling is 5000.", &[])]
#[case::both(5_000, "failed", "The ceiling is 5000.", &["BUDGET-7 status"])]
#[case::neither(5_000, "failed", "The model failed.", &[])]
#[case::the_cap(7_000, "braked", "The cap is 7000.", &[])]
#[case::the_cap_that_was(7_000, "braked", "The cap is 2000.", &["BUDGET-2 error"])]
fn a_task_is_stopped_by(
    #[case] cap: i64,
    #[case] status: &str,
    #[case] error: &str,
    #[case] findings: &[&str],
) {
    let mut dialogue = with_a_task(&[budget(2_000, 5_000), budget(cap, 5_000)]);
    dialogue.read("/agents/a/tasks/t", stopped(status, error));
    dialogue.expect(findings);
}

#[rstest]
#[case::the_cap("braked", "A reserve of 9001 passes the cap of 9000.", &[])]
#[case::a_cap_with_room("braked", "A reserve of 8000 passes the cap of 9000.", &["BUDGET-1 status"])]
#[case::a_ceiling_with_room("failed", "A reserve of 4000 passes 5000.", &["BUDGET-6 status"])]
#[case::the_ceiling_that_was("failed", "A reserve of 4000 passes 3000.", &["BUDGET-6 error"])]
fn in_a_simulation_the_reserve_has_to_pass(
    #[case] status: &str,
    #[case] error: &str,
    #[case] findings: &[&str],
) {
    let mut dialogue = with_a_task(&[budget(9_000, 3_000), budget(9_000, 5_000)]);
    dialogue.expect_progress_within(LAG);
    // Only a second reading is sure to show all that it cost.
    dialogue.read("/agents/a/tasks/t", stopped(status, error));
    dialogue.found();
    dialogue.wait(LAG);
    dialogue.read("/agents/a/tasks/t", stopped(status, error));
    dialogue.expect(findings);
}

#[rstest]
#[case(&[], "tools_offered", json!(["message_user", "deliver"]), &[])]
#[case(&[], "tools_offered", json!(["message_user"]), &["TASK-18 items[].data"])]
#[case(&[], "tools_offered", json!({"tools": ["deliver", "delegate"]}), &["TASK-17 items[].data"])]
#[case(&[], "subagent_started", json!({}), &["TASK-17 items[].kind"])]
#[case(&["a/b-1"], "subagent_started", json!({"model": "a/b-1"}), &[])]
#[case(&["a/b-1"], "subagent_started", json!({"model": "a/c-1"}), &["TASK-17 items[].data.model"])]
fn tools_and_sub_agents_follow_the_agent(
    #[case] models: &[&str],
    #[case] kind: &str,
    #[case] data: Value,
    #[case] findings: &[&str],
) {
    let mut dialogue = with_a_task(&[json!({"delegate_models": models})]);
    let mut log = events(&[10]);
    log["items"][0] = json!({"seq": 10, "kind": kind, "task_id": "t", "data": data});
    dialogue.read("/agents/a/events", log);
    dialogue.expect(findings);
}

#[rstest]
#[case::the_balance(
    ("PATCH /_control/users/u", json!({"balance_micro_usd": 0})),
    ("PATCH /_control/users/u", json!({"balance_micro_usd": null})),
    (402, "insufficient_credits", "ERR-8 the status")
)]
#[case::the_configuration(
    ("POST /_control/users/u/agents/a/lose-configuration", Value::Null),
    ("PATCH /agents/a", json!({"name": "first"})),
    (409, "agent_not_configured", "ERR-7 the status")
)]
fn work_is_refused_while_there_is_cause_and_no_longer(
    #[case] cause: (&str, Value),
    #[case] cure: (&str, Value),
    #[case] (status, code, finding): (u16, &str, &str),
) {
    let mut dialogue = Dialogue::with_an_agent();
    let send = |dialogue: &mut Dialogue, status, answer| {
        dialogue.call("POST /agents/a/tasks", json!({"text": "Work."}), status, answer);
    };
    dialogue.call(cause.0, cause.1, 200, json!({}));
    send(&mut dialogue, status, refusal(code, ""));
    dialogue.expect(&[]);
    send(&mut dialogue, 202, task("t1", json!({})));
    dialogue.expect(&[finding]);

    dialogue.call(cure.0, cure.1, 200, agent(json!({})));
    send(&mut dialogue, 202, task("t2", json!({})));
    dialogue.expect(&[]);
    send(&mut dialogue, status, refusal(code, ""));
    dialogue.expect(&[finding]);
}
