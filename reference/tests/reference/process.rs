//! The binary as an operator meets it: starting, keys, logs and stopping.

use crate::support::*;

#[apply(on_both_databases)]
async fn agent_5_no_secret_reaches_the_log(database: TestDatabase) {
    let mut server = Process::start(Process::command(&database.location).args([
        "--log-level",
        "trace",
        "--control",
    ]))
    .await;
    let project = server.project().await;
    let agent = project.agent(json!({})).await;
    let sealed = project.control().post("/keys", json!({})).await.ok();
    let pasted = "sk-made-up-value";
    let error = project
        .post("/agents", new_agent(json!({"secrets": [pasted]})))
        .await
        .refused(400, "invalid_input");
    agent.delete("").await.ok();
    agent
        .patch("", json!({"budget": budget(1, PLENTY, "day"), "model": GLM}))
        .await
        .refused(404, "resource_not_found");
    server.end("TERM").await;

    let log = server.log();
    assert!(log.contains(error["request_id"].text()) && log.contains(&agent.id));
    for secret in [KEY, pasted, sealed["key"].text()] {
        assert!(!log.contains(secret), "{secret} is in the log:\n{log}");
    }
}
