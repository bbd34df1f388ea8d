//! Writes that overlap, are lost, are refused or are repeated.

use serde_json::{Value, json};

use super::dialogue::{Dialogue, LAG};
use super::records::{agent, done, page, refusal, spend, task};

const UPDATE: &str = "PATCH /agents/a";
const SEND: &str = "POST /agents/a/tasks";

fn named(name: &str) -> Value {
    json!({"name": name})
}

fn keyed(text: &str) -> Value {
    json!({"text": text, "idempotency_key": "k"})
}

#[test]
fn either_of_two_overlapping_updates_may_win_until_a_read_tells_which() {
    let mut dialogue = Dialogue::with_an_agent();
    let calls = ["second", "third"].map(|name| (dialogue.send(UPDATE, named(name)), name));
    for (call, name) in calls {
        dialogue.answer(call, 200, agent(named(name)));
    }
    dialogue.read("/agents/a", agent(named("second")));
    dialogue.expect(&[]);

    dialogue.read("/agents/a", agent(named("third")));
    dialogue.expect(&["AGENT-1 name"]);
}

#[test]
fn only_a_read_that_began_before_an_update_ended_may_show_the_old_value() {
    let mut dialogue = Dialogue::with_an_agent();
    let slow_read = dialogue.send("GET /agents/a", Value::Null);
    dialogue.call(UPDATE, named("second"), 200, agent(named("second")));
    dialogue.answer(slow_read, 200, agent(named("first")));
    dialogue.expect(&[]);

    dialogue.read("/agents/a", agent(named("first")));
    dialogue.expect(&["AGENT-1 name"]);
}

#[test]
fn a_lost_update_may_land_after_a_later_one() {
    let mut dialogue = Dialogue::with_an_agent();
    dialogue.lose(UPDATE, named("lost"));
    dialogue.call(UPDATE, named("second"), 200, agent(named("second")));
    dialogue.read("/agents/a", agent(named("second")));
    dialogue.read("/agents/a", agent(named("lost")));
    dialogue.expect(&[]);

    dialogue.read("/agents/a", agent(named("second")));
    dialogue.expect(&["AGENT-1 name"]);
}

#[test]
fn a_refused_update_that_was_applied_in_part_is_one_finding() {
    let mut dialogue = Dialogue::with_an_agent();
    let body = json!({"name": "second", "paused": "yes"});
    dialogue.call(UPDATE, body, 400, refusal("invalid_input", "paused"));

    dialogue.read("/agents/a", agent(named("second")));
    dialogue.read("/agents", page([agent(named("second"))], None));
    dialogue.expect(&["AGENT-1 name"]);
}

#[test]
fn a_window_that_an_update_resets_is_not_taken_for_one_that_is_not_inherited() {
    let (mut dialogue, flex) = (Dialogue::with_an_agent(), json!({"completion_window": "flex"}));
    dialogue.call(UPDATE, flex.clone(), 200, agent(flex));
    dialogue.call(SEND, json!({"text": "Work."}), 202, task("t1", json!({})));
    dialogue.expect(&["WINDOW-3 window window-not-inherited"]);

    dialogue.call(UPDATE, named("first"), 200, agent(json!({})));
    dialogue.call(SEND, json!({"text": "Work."}), 202, task("t2", json!({})));
    dialogue.expect(&["AGENT-8 completion_window"]);
}

#[test]
fn sends_that_race_under_one_key_give_one_task() {
    let mut dialogue = Dialogue::with_an_agent();
    let calls = ["Other.", "Work.", "Work.", "Work."].map(|text| dialogue.send(SEND, keyed(text)));
    dialogue.answer(calls[0], 409, refusal("duplicate_request", ""));
    dialogue.answer(calls[1], 202, task("t1", json!({})));
    dialogue.answer(calls[2], 202, task("t1", json!({})));
    dialogue.expect(&[]);

    dialogue.answer(calls[3], 202, task("t2", json!({})));
    dialogue.expect(&["TASK-7 id"]);
}

#[test]
fn a_lost_send_accounts_for_one_task_and_for_none_once_its_key_has_one() {
    let mut dialogue = Dialogue::with_an_agent();
    let board =
        |ids: &[&str]| page(Value::from_iter(ids.iter().map(|id| task(id, json!({})))), None);
    dialogue.lose(SEND, json!({"text": "Work."}));
    dialogue.lose(SEND, keyed("Work."));
    dialogue.call(SEND, keyed("Work."), 202, task("t1", json!({})));
    dialogue.read("/agents/a/tasks", board(&["t1", "t2"]));
    dialogue.expect(&[]);

    dialogue.read("/agents/a/tasks", board(&["t1", "t2", "t3"]));
    dialogue.expect(&["TASK-7 items[].id"]);
}

#[test]
fn the_meter_may_trail_the_board_for_a_while_but_never_falls() {
    let mut dialogue = Dialogue::with_an_agent();
    dialogue.call(SEND, json!({"text": "Work."}), 202, task("t", json!({})));
    dialogue.read("/agents/a/tasks/t", done("t", 400));
    dialogue.read("/agents/a/spend?by=task", spend("t", 300));
    dialogue.expect(&[]);

    dialogue.read("/agents/a/spend?by=task", spend("t", 200));
    dialogue.expect(&["SPEND-3 spent_micro_usd"]);
    dialogue.wait(LAG);
    dialogue.read("/agents/a/spend?by=task", spend("t", 300));
    dialogue.expect(&["SPEND-4 the micro_usd of the meter's groups", "SPEND-4 groups[].micro_usd"]);
}

#[test]
fn credits_are_held_to_the_rate_once_the_deployment_has_kept_to_it() {
    let read = |dialogue: &mut Dialogue, spent: i64, credits: &str| {
        let mut answer = spend("t", spent);
        answer["groups"][0]["credits"] = json!(credits);
        answer["spent_credits"] = json!(credits);
        dialogue.read("/agents/a/spend?by=task", answer);
    };
    let (mut exact, mut rough) = (Dialogue::in_shared_traffic(), Dialogue::in_shared_traffic());
    read(&mut exact, 10_000, "0.2000");
    read(&mut exact, 20_000, "0.4000");
    read(&mut exact, 30_000, "0.6500");
    exact.expect(&["SPEND-2 groups[].credits", "SPEND-2 spent_credits"]);

    read(&mut rough, 10_000, "0.2500");
    read(&mut rough, 20_000, "0.4000");
    read(&mut rough, 30_000, "0.6500");
    rough.expect(&[]);
}

#[test]
fn a_second_upload_under_one_key_leaves_the_first_deliverable_its_file() {
    let mut dialogue = Dialogue::with_an_agent();
    dialogue.call(SEND, json!({"text": "Work."}), 202, task("t", json!({})));
    let upload = |dialogue: &mut Dialogue, file: &str| {
        let request = json!({"filename": "a.json", "content_type": "application/json", "bytes": 5});
        let grant = json!({"storage_key": "s", "upload_url": "https://sink.example/s", "bytes": 5, "expires_in": 3_600});
        dialogue.call("POST /agents/a/deliverables/upload", request, 201, grant);
        dialogue.call("PUT /s", json!(file), 200, Value::Null);
    };
    upload(&mut dialogue, "one");
    let sent = json!({"agent_task_id": "t", "title": "A", "storage_key": "s", "bytes": 5});
    let manifest = json!({"id": "d", "title": "A", "kind": "other", "final": false, "bytes": 5, "sha256": null});
    dialogue.call("POST /agents/a/deliverables", sent, 201, manifest.clone());
    upload(&mut dialogue, "two");
    let read =
        json!({"deliverable": manifest, "content": null, "download_url": "https://sink.example/d"});
    dialogue.read("/agents/a/deliverables/d", read);
    dialogue.read("/d", json!("one"));
    dialogue.expect(&[]);

    dialogue.read("/d", json!("two"));
    dialogue.expect(&["DELIV-5 the download"]);
}
