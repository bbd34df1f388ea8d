use crate::support::*;

#[apply(on_both_databases)]
async fn agent_2_a_misplaced_key_gets_a_hint_of_where_it_lives(server: TestServer) {
    let project = server.project().await;
    let agent = project.agent(json!({})).await;
    let mistakes = [
        (
            json!({"limits": {"slice_wall_ms": 60_000}}),
            "limits.slice_wall_ms",
            "limits.sliceWallMs",
        ),
        (json!({"slice_wall_ms": 60_000}), "slice_wall_ms", "limits.sliceWallMs"),
        (json!({"cap_micro_usd": 1}), "cap_micro_usd", "budget.cap_micro_usd"),
        (json!({"cron": "0 0 * * *"}), "cron", "schedule.cron"),
    ];
    for (mistake, field, home) in mistakes {
        let created = project.post("/agents", new_agent(mistake.clone())).await;
        for answer in [created, agent.patch("", mistake).await] {
            assert!(answer.invalid(field)["hint"].text().contains(home), "{field}");
        }
    }
}

#[apply(on_both_databases)]
async fn agent_5_a_secret_shaped_like_a_value_is_not_echoed(server: TestServer) {
    let agent = server.agent(json!({})).await;
    for prefix in ["sk-", "ghp_", "nv_sk_", "vt_", "xoxb-"] {
        let value = format!("{prefix}madeup");
        for secrets in [json!(["GITHUB", value]), json!(value), json!([value.repeat(200)])] {
            let error = agent.patch("", json!({"secrets": secrets})).await.invalid("secrets");
            assert!(!error.to_string().contains("madeup"), "{error}");
        }
    }
}

#[apply(on_both_databases)]
async fn agent_7_the_cross_checks_apply_to_the_merged_limits(server: TestServer) {
    let project = server.project().await;
    let short_slice = json!({"limits": {"sliceWallMs": 30_000}});
    project.post("/agents", new_agent(short_slice.clone())).await.invalid("limits.turnWallMs");

    let agent = project.agent(json!({"limits": {"turnWallMs": 30_000}})).await;
    agent.patch("", short_slice.clone()).await.invalid("limits.toolTimeoutMs");
    agent.patch("", json!({"limits": {"toolTimeoutMs": 15_000}})).await.ok();
    agent.patch("", short_slice).await.ok();
    agent.patch("", json!({"limits": {"turnWallMs": 30_001}})).await.invalid("limits.turnWallMs");
}

#[apply(on_both_databases)]
async fn agent_10_search_the_browser_and_connections_have_no_substrate(server: TestServer) {
    let tools = json!({"web_search": true, "browser": true, "connections": true, "storage": true});
    let agent = server.agent(json!({"tools": tools})).await.read().await;

    for tool in ["web_search", "browser", "connections"] {
        let unavailable =
            json!({"requested": true, "effective": false, "unavailable_reason": "no_substrate"});
        assert_eq!(agent["tools"][tool], unavailable);
    }
    assert_snapshot("agent", &agent);
}

#[apply(on_both_databases)]
async fn agent_11_a_parked_question_shows_as_blocked_and_as_attention(server: TestServer) {
    let agent = server.agent(json!({})).await;
    let state = async || {
        let agent = agent.read().await;
        json!([agent["status"], agent["blocked_reason"], agent["attention"]])
    };
    let task_id = agent.park().await;
    assert_eq!(state().await, json!(["blocked", "needs_input", true]));

    agent.post(&format!("/tasks/{task_id}/reply"), json!({"text": "Yes."})).await.ok();
    agent.ended(&task_id).await;
    assert_eq!(state().await, json!(["idle", null, false]));
}

#[apply(on_both_databases)]
async fn agent_14_a_deleted_agent_is_404_its_streams_end_and_its_hooks_are_dead(
    server: TestServer,
) {
    let agent = server.agent(json!({})).await;
    let hook = agent.hook().await;
    let task_id = agent.park().await;
    let mut stream = agent.stream("/events").await;
    stream.through("tool_result").await;

    agent.delete("").await.ok();

    assert!(stream.frame().await.is_none());
    for path in [
        "",
        "/tasks",
        &format!("/tasks/{task_id}"),
        "/events",
        "/deliverables",
        "/spend",
        "/webhooks",
    ] {
        agent.get(path).await.refused(404, "resource_not_found");
    }
    agent.delete("").await.refused(404, "resource_not_found");
    hook.deliver("{}").await.refused(404, "resource_not_found");
    assert_eq!(server.items("/v1/agents").await, [] as [Value; 0]);
}

#[apply(on_both_databases)]
async fn agent_16_the_status_lists_each_tool_under_tools(server: TestServer) {
    assert_snapshot("status", &server.get("/v1/agents/status").await.ok());
}

#[apply(on_both_databases)]
async fn racing_creates_do_not_overfill_a_child_project(server: TestServer) {
    let project = server.project().await;

    let answers = join_all((0..40).map(|_| project.post("/agents", new_agent(json!({}))))).await;

    assert_eq!(answers.iter().filter(|answer| answer.status == 201).count(), 25);
    assert_eq!(answers.iter().filter(|answer| answer.status == 429).count(), 15);
}
