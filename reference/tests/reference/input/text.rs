//! Text that a database or a wire format could mangle. PostgreSQL's own text type cannot hold U+0000.

use crate::support::*;

const AWKWARD: &str = "nul \0, quote '\", \\u0000, ? $1 {0} …, \r\n\n\u{2028}, 価格 🙂";

#[track_caller]
fn assert_holds(record: &Value, sent: &Value) {
    for (field, value) in sent.as_object().unwrap() {
        assert_eq!(&record[field], value, "{field}");
    }
}

#[apply(on_both_databases)]
async fn a_user_and_an_agent_keep_any_text(server: TestServer) {
    let user = json!({"external_id": AWKWARD, "label": AWKWARD, "metadata": {AWKWARD: AWKWARD}});
    let created = server.post("/v1/users", user.clone()).await.ok();
    assert_holds(&server.get(&format!("/v1/users/{}", created["id"].text())).await.ok(), &user);
    server.post("/v1/users", user).await.refused(409, "duplicate_record");
    server.post("/v1/users", json!({"external_id": "nul \0 and then something else"})).await.ok();

    let agent =
        json!({"instructions": AWKWARD, "secrets": [AWKWARD], "metadata": {AWKWARD: AWKWARD}});
    assert_holds(&server.agent(agent.clone()).await.read().await, &agent);
}

#[apply(on_both_databases)]
async fn a_task_keeps_any_text_through_its_turns_its_log_and_its_deliverable(server: TestServer) {
    let agent = server.agent(json!({})).await;
    let deliverable = json!({"title": AWKWARD, "text": AWKWARD});
    let calls = [call("deliver", deliverable), call("message_user", json!({"text": AWKWARD}))];
    let sent = json!({
        "text": AWKWARD,
        "payload": {AWKWARD: AWKWARD, "script": [{"text": AWKWARD, "calls": calls}]},
        "metadata": {AWKWARD: AWKWARD},
        "idempotency_key": AWKWARD,
    });
    let id = agent.send(sent.clone()).await;
    agent.reaches(&id, "waiting").await;
    agent.post(&format!("/tasks/{id}/reply"), json!({"text": AWKWARD})).await.ok();

    let task = agent.ended(&id).await;
    assert_eq!(task["status"], "done");
    assert_holds(&task, &sent);
    assert_eq!(agent.send(sent).await, id);
    assert_eq!(agent.data(&task, "text_delta").await[0]["text"], AWKWARD);
    let frames = agent.stream("/events").await.through("text_delta").await;
    assert_eq!(frames.last().unwrap().data["data"]["text"], AWKWARD);
    let listed = agent.items("/deliverables").await;
    let read = agent.get(&format!("/deliverables/{}", listed[0]["id"].text())).await.ok();
    assert_eq!(json!([read["deliverable"]["title"], read["content"]]), json!([AWKWARD, AWKWARD]));
}
