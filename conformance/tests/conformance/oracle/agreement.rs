//! Values that one route shows and another bears out.

use serde_json::{Value, json};

use super::dialogue::{Dialogue, LAG};
use super::records::{NOW, agent, budget, done, page, task};

const SEND: &str = "POST /agents/a/tasks";
const HOOKS: &str = "/agents/a/webhooks";

fn new_agent() -> Value {
    json!({"name": "first", "model": "example/model-1", "budget": budget()})
}

fn status(has_an_ingress: bool) -> Value {
    json!({
        "configured": true, "reachable": true, "agents": 1, "by_status": {"idle": 1}, "max_per_user": 2,
        "harness_sha256": null, "webhook_ingress": has_an_ingress,
        "tools": ["web_search", "browser", "storage", "delegation", "connections", "sandbox"],
    })
}

fn hook(id: &str, last_event_at: Option<&str>) -> Value {
    json!({
        "id": id, "agent_id": "a", "subscription_id": "s", "url": format!("http://127.0.0.1/webhooks/hooks/{id}"),
        "created_at": NOW, "secret_set": true, "active": true, "last_event_at": last_event_at,
    })
}

fn make_a_hook(dialogue: &mut Dialogue, id: &str) {
    let mut made = hook(id, None);
    made["secret"] = json!(format!("whsec_of_the_hook_{id}"));
    dialogue.call(&format!("POST {HOOKS}"), json!({"name": "hook"}), 201, made);
}

/// The agent shows each in turn, and the last is the first to be a finding.
#[track_caller]
fn expect_of_the_last(mut dialogue: Dialogue, records: [Value; 4], finding: &str) {
    for record in records {
        dialogue.expect(&[]);
        dialogue.wait(LAG);
        dialogue.read("/agents/a", agent(record));
    }
    dialogue.expect(&[finding]);
}

#[test]
fn a_reason_may_change_and_change_back_but_not_go_to_and_fro() {
    let reasons =
        ["not_configured", "credential_rejected", "not_configured", "credential_rejected"];
    let records = reasons.map(|reason| {
        json!({"tools": {"browser": {"requested": false, "effective": false, "unavailable_reason": reason}}})
    });
    let finding = "AGENT-10 tools.browser.unavailable_reason";
    expect_of_the_last(Dialogue::with_an_agent(), records, finding);
}

#[test]
fn a_harness_digest_may_change_and_change_back_but_not_go_to_and_fro() {
    let mut dialogue = Dialogue::with_an_agent();
    dialogue.call(SEND, json!({"text": "Work."}), 202, task("t", json!({})));
    dialogue.read("/agents/a/tasks/t", done("t", 1));
    let records = ["aa", "bb", "aa", "bb"].map(|it| json!({"harness_sha256": it, "wakes": 1}));
    expect_of_the_last(dialogue, records, "AGENT-17 harness_sha256");
}

#[test]
fn an_ingress_may_come_but_hooks_are_not_made_time_and_again_without_one() {
    for (later, findings) in
        [(true, &[][..]), (false, &["AGENT-16 whether there is a webhook ingress"])]
    {
        let mut dialogue = Dialogue::with_an_agent();
        dialogue.read("/agents/status", status(false));
        make_a_hook(&mut dialogue, "h");
        dialogue.wait(LAG);
        dialogue.read("/agents/status", status(later));
        make_a_hook(&mut dialogue, "i");
        dialogue.expect(findings);
    }
}

#[test]
fn the_last_event_of_a_hook_is_near_a_delivery() {
    let mut dialogue = Dialogue::with_an_agent();
    make_a_hook(&mut dialogue, "h");
    dialogue.lose("POST /webhooks/hooks/h", json!({}));
    dialogue.read(HOOKS, json!({"webhooks": [hook("h", Some(NOW))]}));
    dialogue.expect(&[]);

    for time in ["2027-03-10T11:00:00Z", "2027-03-10T13:00:00Z"] {
        dialogue.read(HOOKS, json!({"webhooks": [hook("h", Some(time))]}));
        dialogue.expect(&["HOOK-2 webhooks[].last_event_at"]);
    }
}

#[test]
fn a_list_may_show_the_wake_of_a_former_schedule_but_not_one_that_never_was() {
    let mut dialogue = Dialogue::with_an_agent();
    let schedule = json!({"schedule": [{"cron": "0 0 1 6 *", "text": "Work."}]});
    let mut scheduled = agent(schedule.clone());
    scheduled["next_wake_at"] = json!("2027-06-01T00:00:00Z");
    dialogue.call("PATCH /agents/a", schedule, 200, scheduled);
    dialogue.call("PATCH /agents/a", json!({"schedule": []}), 200, agent(json!({})));
    let listed = |wake| page([agent(json!({"next_wake_at": wake}))], None);
    dialogue.read("/agents", listed("2027-06-01T00:00:00Z"));
    dialogue.expect(&[]);

    dialogue.read("/agents", listed("2027-06-01T01:00:00Z"));
    dialogue.expect(&["AGENT-12 items[].next_wake_at"]);
}

#[test]
fn a_reply_sets_a_task_going_unless_a_later_turn_has_stopped_it() {
    for (turns, findings) in [(2, &[][..]), (1, &["TASK-13 status"])] {
        let mut dialogue = Dialogue::with_an_agent();
        dialogue.call(SEND, json!({"text": "Work."}), 202, task("t", json!({})));
        let asking = json!({"status": "waiting", "blocked_reason": "needs_input", "turns": 1});
        dialogue.read("/agents/a/tasks/t", task("t", asking));
        let answer = task("t", json!({"status": "waiting", "turns": turns}));
        dialogue.call("POST /agents/a/tasks/t/reply", json!({"text": "Yes."}), 200, answer);
        dialogue.expect(findings);
    }
}

#[test]
fn the_limit_on_agents_refuses_only_when_there_may_be_that_many() {
    let refuse = |dialogue: &mut Dialogue, details: Value| {
        let error = json!({"code": "rate_limited", "message": "No.", "request_id": "r", "details": details});
        dialogue.call("POST /agents", new_agent(), 429, json!({"error": error}));
    };
    let mut dialogue = Dialogue::with_an_agent();
    dialogue.make_the_project_private();
    dialogue.read("/agents/status", status(true));
    refuse(&mut dialogue, json!({"limit": 2, "used": 2, "retry_after_ms": 900}));
    dialogue.expect(&[]);

    refuse(&mut dialogue, json!({"count": 2, "limit": 2}));
    dialogue.expect(&["AGENT-15 the status"]);

    dialogue.lose("POST /agents", new_agent());
    refuse(&mut dialogue, json!({"count": 2, "limit": 2}));
    dialogue.expect(&[]);
}

#[test]
fn the_limit_on_agents_admits_none_beyond_it() {
    let mut dialogue = Dialogue::with_an_agent();
    dialogue.make_the_project_private();
    dialogue.read("/agents/status", status(true));
    for (id, findings) in [("b", &[][..]), ("c", &["AGENT-15 the status"])] {
        dialogue.call("POST /agents", new_agent(), 201, agent(json!({"id": id})));
        dialogue.expect(findings);
    }
}
