use crate::support::*;

const AN_HOUR_MS: i64 = 3_600_000;

fn turns(count: usize) -> Value {
    script(json!(vec![json!({"text": "On."}); count]))
}

fn note() -> Value {
    call("deliver", json!({"title": "Note", "text": "hi"}))
}

#[track_caller]
fn assert_failed_at(limit: &str, task: &Value) {
    assert_eq!(task["status"], "failed", "{task}");
    assert!(task["error"]["message"].text().contains(limit), "{task}");
}

#[apply(on_both_databases)]
async fn task_15_the_turn_limit_of_a_slice_ends_a_wake_and_not_the_task(server: TestServer) {
    let agent = server.agent(json!({"limits": {"maxTurnsPerSlice": 2}})).await;

    let task = agent.run(turns(5)).await;

    assert_eq!(json!([task["status"], task["turns"], task["wakes"]]), json!(["done", 5, 3]));
    assert_eq!(agent.data(&task, "declared").await.len(), 1);
}

#[apply(on_both_databases)]
async fn task_15_the_subrequest_limit_of_a_slice_ends_a_wake_and_not_the_task(server: TestServer) {
    let agent = server.agent(json!({"limits": {"maxSubrequestsPerSlice": 3}})).await;
    let three_subrequests = json!({"calls": [note(), note()]});

    let task = agent.run(script(json!([three_subrequests, three_subrequests]))).await;

    assert_eq!(json!([task["status"], task["turns"], task["wakes"]]), json!(["done", 3, 3]));
    assert_eq!(agent.items("/deliverables").await.len(), 4);
}

#[apply(on_both_databases)]
async fn task_16_a_task_fails_past_its_turn_limit_and_not_at_it(server: TestServer) {
    let agent =
        server.agent(json!({"limits": {"maxTurnsPerTask": 3, "maxTurnsPerSlice": 2}})).await;

    assert_eq!(agent.run(turns(3)).await["status"], "done");
    let task = agent.run(turns(4)).await;
    assert_failed_at("maxTurnsPerTask", &task);
    assert_eq!(task["turns"], 3);
}

#[apply(on_both_databases)]
async fn task_16_a_turn_that_outlasts_a_wall_fails_its_task_and_is_metered(server: TestServer) {
    for limit in ["taskWallMs", "turnWallMs"] {
        let agent = server.agent(json!({"limits": {limit: 300}})).await;

        let task = agent.run(script(json!([{"delay_ms": AN_HOUR_MS}]))).await;

        assert_failed_at(limit, &task);
        assert_eq!(task["spent_micro_usd"].int() > 0, task["turns"] == 1, "{task}");
    }
}

#[apply(on_both_databases)]
async fn task_16_the_wait_for_a_reply_is_not_counted_against_the_tasks_wall(server: TestServer) {
    let project = server.project().await;
    let agent = project.agent(json!({})).await;
    let task_id = agent.park().await;

    project.advance(2 * AN_HOUR_MS).await;
    agent.post(&format!("/tasks/{task_id}/reply"), json!({"text": "Yes."})).await.ok();

    assert_eq!(agent.ended(&task_id).await["status"], "done");
}

#[apply(on_both_databases)]
async fn task_16_a_tool_that_outlasts_its_timeout_is_an_error_to_the_model(server: TestServer) {
    let agent =
        server.agent(json!({"limits": {"toolTimeoutMs": 50}, "delegate_models": [GLM]})).await;
    let dawdle = call("delegate", script(json!([{"delay_ms": AN_HOUR_MS}])));

    let task = agent.run(script(json!([{"calls": [dawdle]}]))).await;

    assert_eq!(task["status"], "done");
    let result = &agent.data(&task, "tool_result").await[0];
    assert!(
        result["ok"] == false && result["content"].text().contains("toolTimeoutMs"),
        "{result}"
    );
}

#[apply(on_both_databases)]
async fn task_16_tool_calls_past_the_limit_of_a_turn_are_not_run(server: TestServer) {
    let agent = server.agent(json!({"limits": {"maxToolCallsPerTurn": 2}})).await;

    let task = agent.run(script(json!([{"calls": [note(), note(), note()]}]))).await;

    assert_eq!(column(&agent.data(&task, "tool_result").await, "/ok"), json!([true, true, false]));
    assert_eq!(agent.items("/deliverables").await.len(), 2);
}

#[apply(on_both_databases)]
async fn task_16_the_limits_on_deferred_calls_are_only_stored(server: TestServer) {
    let agent = server.agent(json!({"limits": {"deferredMaxMs": 1, "maxPollAttempts": 1}})).await;

    assert_eq!(agent.run(script(json!([{"text": "a", "delay_ms": 20}]))).await["status"], "done");
    let limits = &agent.read().await["limits"];
    assert_eq!(json!([limits["deferredMaxMs"], limits["maxPollAttempts"]]), json!([1, 1]));
}
