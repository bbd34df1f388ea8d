use crate::support::*;

const HOUR_MS: i64 = 3_600_000;

#[track_caller]
fn assert_suspended(answer: Answer) {
    assert_eq!(answer.refused(403, "forbidden")["details"]["reason"], "user_suspended");
}

/// The same agent, as its company sees it with no child project selected.
fn through_company(agent: &Agent) -> Agent {
    Agent { client: agent.at(format!("/v1/agents/{}", agent.id)), id: agent.id.clone() }
}

/// Returns once the dispatcher has had a turn, and so has seen whatever was due before.
async fn let_due_work_start(server: &Client) {
    server.agent(json!({})).await.run(chatter(1)).await;
}

#[apply(on_both_databases)]
async fn auth_9_a_deleted_user_is_kept_suspended_and_can_still_be_updated(server: TestServer) {
    let project = server.project().await;
    let active = project.patch("", json!({"external_id": "ada"})).await.ok();
    let suspended = with(active.clone(), json!({"status": "suspended"}));

    for _ in 0..2 {
        assert_eq!(project.delete("").await.ok(), suspended);
    }
    assert_eq!(project.get("").await.ok(), suspended);
    assert!(server.get("/v1/users").await.ok()["users"].list().contains(&suspended));
    server.post("/v1/users", json!({"external_id": "ada"})).await.refused(409, "duplicate_record");

    let label = json!({"label": "Ada"});
    assert_eq!(project.patch("", label.clone()).await.ok(), with(suspended, label));
    let both = json!({"status": "active", "label": "Back"});
    assert_eq!(project.patch("", both.clone()).await.ok(), with(active, both));
    project.patch("", json!({"status": "deleted"})).await.invalid("status");
    server.post("/v1/users", json!({"status": "suspended"})).await.invalid("status");
}

#[apply(on_both_databases)]
async fn auth_9_the_default_user_is_neither_deleted_nor_suspended(server: TestServer) {
    let user = server.at("/v1/users/default");
    let before = user.get("").await.ok();

    user.delete("").await.invalid("user_id");
    user.patch("", json!({"status": "suspended", "label": "Gone"})).await.invalid("user_id");

    assert_eq!(user.patch("", json!({"status": "active"})).await.ok(), before);
}

#[apply(on_both_databases)]
async fn auth_12_its_routes_keys_and_hooks_are_refused_until_it_is_active(server: TestServer) {
    let project = server.project().await;
    let agent = project.agent(json!({})).await;
    let hook = agent.hook().await;
    let key = project.control().post("/keys", json!({})).await.ok()["key"].text().to_owned();
    let sealed = Client::new(&server.url, &key);
    let attempts = async || {
        [
            project.get("/agents").await,
            project.post("/agents", new_agent(json!({}))).await,
            agent.post("/tasks", chatter(1)).await,
            through_company(&agent).post("/tasks", chatter(1)).await,
            through_company(&agent).patch("", json!({"name": "renamed"})).await,
            sealed.get("/v1/users/me").await,
            sealed.get("/v1/webhooks").await,
            sealed.get(&format!("/v1/agents/{}", agent.id)).await,
            hook.deliver("{}").await,
        ]
    };

    project.delete("").await.ok();
    attempts().await.into_iter().for_each(assert_suspended);

    project.set_status("active").await;
    attempts().await.into_iter().for_each(|answer| _ = answer.ok());
}

#[apply(on_both_databases)]
async fn auth_12_its_company_can_still_list_read_and_delete_what_it_has(server: TestServer) {
    let project = server.project().await;
    let agent = through_company(&project.agent(json!({})).await);
    let spent = agent.run(chatter(1)).await["spent_micro_usd"].int();
    let subscription = json!({"url": server.url, "eventTypes": ["agent.budget_reached"]});
    let subscription = project.post("/webhooks", subscription).await.ok();

    project.delete("").await.ok();

    assert_eq!(column(&server.items("/v1/agents").await, "/id"), json!([agent.id]));
    assert_eq!(agent.audited_spend().await, spent);
    project.delete(&format!("/webhooks/{}", subscription["id"].text())).await.ok();
    agent.delete("").await.ok();
    assert_eq!(server.items("/v1/agents").await, [] as [Value; 0]);
}

#[apply(on_both_databases)]
async fn auth_12_work_that_comes_due_waits_until_it_is_active(server: TestServer) {
    let project = server.project().await;
    project.travel_to("2090-01-01T00:10:00Z").await;
    let hourly = json!({"schedule": {"cron": "0 * * * *", "text": "Report."}});
    let agent = through_company(&project.agent(hourly).await);
    let task_id = agent.send(json!({"text": "t", "not_before": "2090-01-01T00:30:00Z"})).await;

    project.set_status("suspended").await;
    project.advance(3 * HOUR_MS).await;
    let_due_work_start(&server).await;

    assert_eq!(column(&agent.board().await, "/status"), json!(["queued"]));
    let asleep = agent.read().await;
    assert_eq!(json!([asleep["wakes"], asleep["next_wake_at"]]), json!([0, null]));

    project.set_status("active").await;
    agent.ended(&task_id).await;
    agent.settled().await;
    let board = agent.board().await;
    assert_eq!(column(&board, "/source"), json!(["schedule", "api"]));
    assert_eq!(column(&board, "/status"), json!(["done", "done"]));
}

#[apply(on_both_databases)]
async fn auth_12_a_running_task_stops_after_its_turn_and_loses_no_time(server: TestServer) {
    let project = server.project().await;
    let limits = json!({"limits": {"taskWallMs": HOUR_MS}});
    let agent = through_company(&project.agent(limits).await);
    let note = call("deliver", json!({"title": "Note", "text": "t"}));
    let turns = json!([{"calls": [note], "delay_ms": 2000}, {"text": "Done."}]);
    let mut stream = agent.stream("/events").await;
    let task_id = agent.send(script(turns)).await;
    stream.through("turn_started").await;

    project.delete("").await.ok();
    stream.through("tool_result").await;
    project.advance(2 * HOUR_MS).await;
    let_due_work_start(&server).await;

    assert_eq!(agent.task(&task_id).await["status"], "running");
    assert_eq!(agent.events("kind=turn_started").await.len(), 1);

    project.set_status("active").await;
    assert_eq!(agent.ended(&task_id).await["status"], "done");
    assert_eq!(agent.events("kind=turn_started").await.len(), 2);
    assert_eq!(agent.items("/deliverables").await.len(), 1);
}
