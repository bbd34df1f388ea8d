use crate::support::*;

#[apply(on_both_databases)]
async fn err_2_every_closed_set_is_listed_in_details(server: TestServer) {
    let agent = server.agent(json!({})).await;
    let windows = "asap standard flex";
    let entry = json!({"cron": "0 0 * * *", "text": "t", "window": "x"});
    let deliverable = json!({"agent_task_id": "", "title": "t", "kind": "x"});
    let subscription = json!({"url": server.url, "eventTypes": ["x"]});
    let send = async |field: &str| agent.post("/tasks", json!({"text": "t", field: "x"})).await;
    let patch = async |change| agent.patch("", change).await;
    let refusals = [
        (send("window").await, "window", windows),
        (send("mode").await, "mode", "act ask"),
        (send("priority").await, "priority", "normal low"),
        (patch(json!({"completion_window": "x"})).await, "completion_window", windows),
        (patch(json!({"schedule": entry})).await, "schedule.window", windows),
        (patch(json!({"tools": {"sandbox": "x"}})).await, "tools.sandbox", "none auto"),
        (
            patch(json!({"budget": budget(1, 1, "x")})).await,
            "budget.period",
            "total day week month year",
        ),
        (server.get("/v1/agents?status=x").await, "status", "idle running blocked braked stopped"),
        (agent.get("/tasks?source=x").await, "source", "api schedule webhook agent self"),
        (agent.get("/spend?by=x").await, "by", "component task"),
        (
            agent.post("/deliverables", deliverable).await,
            "kind",
            "report doc code dataset image video pr deploy other",
        ),
        (
            server.post("/v1/webhooks", subscription).await,
            "eventTypes",
            "agent.job_complete agent.budget_reached",
        ),
    ];
    for (answer, field, allowed) in refusals {
        let error = answer.invalid(field);
        assert_eq!(error["details"]["allowed"], Value::from_iter(allowed.split(' ')), "{field}");
    }
}

#[apply(on_both_databases)]
async fn err_9_an_unknown_route_and_a_wrong_method_get_the_envelope(server: TestServer) {
    for path in ["/", "/v1", "/v2/agents", "/v1/users/me/agents/status/more/than/any"] {
        server.get(path).await.refused(404, "resource_not_found");
    }
    let answer = server.delete("/v1/agents").await;
    assert_eq!(answer.headers["allow"], "POST,GET,HEAD");
    answer.refused(405, "method_not_allowed");
}

#[apply(on_both_databases)]
async fn err_9_a_nested_field_is_named_with_dots(server: TestServer) {
    let agent = new_agent(json!({"budget": budget(1, 1, "fortnight")}));

    assert_snapshot("nested_field", &server.post("/v1/users/me/agents", agent).await.body);
}

#[apply(on_both_databases)]
async fn err_9_a_call_rate_refusal_sends_retry_after(server: TestServer) {
    let project = server.project().await;
    let one_an_hour = json!({"call_rate": {"calls": 1, "per_ms": 3_600_000}});
    project.control().patch("", one_an_hour).await.ok();
    project.get("/agents").await.ok();

    let answer = project.get("/agents").await;
    let seconds: i64 = answer.headers["retry-after"].to_str().unwrap().parse().unwrap();
    let millis = answer.refused(429, "rate_limited")["details"]["retry_after_ms"].int();
    assert_eq!(seconds, (millis + 999) / 1000);
}
