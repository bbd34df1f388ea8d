//! Traffic of which the oracle sees only a part.

use rstest::rstest;
use serde_json::{Value, json};

use super::dialogue::{Dialogue, LAG};
use super::records::{agent, budget, done, page, spend, task, with};

const UNENFORCED: &str = "BUDGET-6 items[].status task-ceiling-unenforced";

fn log(events: &[(i64, &str, Value)]) -> Value {
    let event = |(seq, kind, data): &(i64, &str, Value)| json!({"seq": seq, "kind": kind, "task_id": "t", "data": data});
    let cursor = events.last().map(|(seq, ..)| seq.to_string());
    let items: Value = events.iter().map(event).collect();
    with(page(items, cursor.as_deref()), json!({"earliest_seq": 1, "truncated": false}))
}

fn gate(ceiling: i64, price: &str) -> Value {
    json!({
        "spentMicroUsd": 0, "capMicroUsd": 1_000, "taskMicroUsd": 0, "maxTaskMicroUsd": ceiling, "maxOutputTokens": 1,
        "reserveSource": price,
    })
}

#[test]
fn a_setting_may_change_unseen_but_a_tasks_input_and_an_updates_own_answer_may_not() {
    let mut dialogue = Dialogue::in_shared_traffic();
    let body = json!({"name": "first", "model": "example/model-1", "budget": budget()});
    let creation = dialogue.send("POST /agents", body);
    let update = dialogue.send("PATCH /agents/a", json!({"paused": true}));
    dialogue.answer(creation, 201, agent(json!({})));
    dialogue.answer(update, 200, agent(json!({"paused": true})));
    dialogue.read("/agents/a", agent(json!({"name": "second"})));
    dialogue.read("/agents/a/tasks/t", task("t", json!({})));
    dialogue.expect(&[]);

    dialogue.call(
        "PATCH /agents/a",
        json!({"name": "third"}),
        200,
        agent(json!({"name": "second"})),
    );
    dialogue.read("/agents/a/tasks/t", task("t", json!({"mode": "ask"})));
    dialogue.expect(&["AGENT-1 name", "TASK-2 mode"]);
}

#[rstest]
#[case::with_a_price("card", &[900], &[UNENFORCED])]
#[case::unchanged("none", &[500], &[UNENFORCED])]
#[case::raised_later("none", &[500, 900], &[UNENFORCED])]
#[case::perhaps_raised_meanwhile("none", &[900], &[])]
#[case::moved_to_and_fro("none", &[500, 900, 500], &[])]
#[case::never_shown_again("none", &[], &[])]
fn a_task_is_held_to_the_ceiling_of_its_last_gate_across_pages(
    #[case] price: &str,
    #[case] later_ceilings: &[i64],
    #[case] findings: &[&str],
) {
    let mut dialogue = Dialogue::in_shared_traffic();
    dialogue.read(
        "/agents/a/events",
        log(&[(1, "task_started", json!({})), (2, "budget", gate(500, price))]),
    );
    dialogue
        .read("/agents/a/events?after=2", log(&[(3, "task_finished", json!({"status": "done"}))]));
    dialogue.read("/agents/a/tasks", page([done("t", 600)], None));
    for ceiling in later_ceilings {
        let mut record = agent(json!({"wakes": 1}));
        record["budget"]["max_task_micro_usd"] = (*ceiling).into();
        dialogue.read("/agents/a", record);
    }
    dialogue.expect(findings);
}

#[test]
fn a_gate_before_a_gap_in_the_reading_need_not_be_the_last() {
    let mut dialogue = Dialogue::in_shared_traffic();
    dialogue.read(
        "/agents/a/events",
        log(&[(1, "task_started", json!({})), (2, "budget", gate(500, "card"))]),
    );
    dialogue
        .read("/agents/a/events?after=8", log(&[(9, "task_finished", json!({"status": "done"}))]));
    dialogue.read("/agents/a/tasks", page([done("t", 600)], None));
    dialogue.expect(&[]);
}

#[test]
fn the_meter_may_trail_the_board_for_a_moment_only() {
    let mut dialogue = Dialogue::in_shared_traffic();
    dialogue.read("/agents/a/tasks", page([done("t", 400)], None));
    dialogue.read("/agents/a/spend?by=task", spend("other", 100));
    dialogue.expect(&[]);

    dialogue.wait(LAG);
    dialogue.read("/agents/a/spend?by=task", spend("other", 100));
    dialogue.expect(&["SPEND-4 the micro_usd of the meter's groups"]);
}
