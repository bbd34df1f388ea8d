//! What a customer's day leaves behind, made through the public API.

use std::time::Duration;

use agents_conformance::client::{AgentClient, Client};
use agents_conformance::setup::merged;
use agents_reference::Embedded;
use serde_json::{Value, json};

use crate::support::reference::client;

pub const AMPLE: i64 = 100_000_000;
/// Its calls have a published price. A first call to any other has none.
pub const PRICED_MODEL: &str = "zai-org/GLM-5.2-FP8";
/// It stands in every free text, as a word that any filter for plain words would pass.
pub const CANARY: &str = "canary";

pub fn budget(cap: i64, ceiling: i64) -> Value {
    json!({"cap_micro_usd": cap, "max_task_micro_usd": ceiling, "period": "month"})
}

pub async fn new_project(server: &Embedded) -> Client {
    let company = client(server.url(), server.key());
    company.for_user(company.create_user(json!({})).read().await.unwrap().id().unwrap())
}

pub async fn new_agent(project: &Client, budget: Value, more: Value) -> AgentClient {
    let body = json!({
        "name": CANARY, "model": "anthropic/claude-sonnet-5", "budget": budget, "instructions": CANARY,
        "metadata": {CANARY: CANARY},
    });
    project.agent(project.create_agent(merged(body, more)).read().await.unwrap().id().unwrap())
}

pub fn task(script: Value) -> Value {
    json!({"text": CANARY, "payload": {"script": script, CANARY: CANARY}, "metadata": {CANARY: CANARY}})
}

pub fn answering() -> Value {
    task(json!([{"text": CANARY}]))
}

pub fn delivering() -> Value {
    let arguments = json!({"title": CANARY, "text": CANARY, "summary": CANARY, "kind": "report", "final": true});
    task(json!([{"text": CANARY, "calls": [{"name": "deliver", "arguments": arguments}]}]))
}

pub fn asking() -> Value {
    task(json!([{"calls": [{"name": "message_user", "arguments": {"text": CANARY}}]}]))
}

/// The task's record once it has ended or waits.
pub async fn run(agent: &AgentClient, body: Value) -> Value {
    let sent = agent.send_job(body).read().await.unwrap();
    at_rest(agent, sent.id().unwrap()).await
}

pub async fn at_rest(agent: &AgentClient, id: &str) -> Value {
    loop {
        let task = agent.task(id).read().await.unwrap().value().clone();
        if task["status"] != "queued" && task["status"] != "running" {
            return task;
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

pub struct Day {
    pub project: Client,
    /// With a ceiling of [`Day::LIMIT`], and its tasks.
    pub under_a_ceiling: (AgentClient, Vec<Value>),
    /// With a cap of that much, and its first task.
    pub under_a_cap: (AgentClient, Value),
    pub delivering: AgentClient,
}

impl Day {
    /// Less than any task costs.
    pub const LIMIT: i64 = 5_000;

    pub async fn on(server: &Embedded) -> Self {
        let project = new_project(server).await;
        let thrifty = new_agent(&project, budget(AMPLE, Self::LIMIT), json!({})).await;
        let mut tasks = Vec::new();
        for _ in 0..3 {
            tasks.push(run(&thrifty, answering()).await);
        }
        let capped = new_agent(&project, budget(Self::LIMIT, AMPLE), json!({})).await;
        let first = run(&capped, answering()).await;
        run(&capped, answering()).await;

        let schedule = json!({"cron": "0 6 1 1 *", "text": CANARY});
        let more = json!({"tools": {"web_search": true, "storage": true}, "schedule": schedule});
        let writer = new_agent(&project, budget(AMPLE, AMPLE), more).await;
        for _ in 0..2 {
            // A manifest that is posted by hand must not stand in for the model's.
            let task = run(&writer, delivering()).await;
            let manifest = json!({"agent_task_id": task["id"], "title": CANARY, "text": format!("{CANARY} 2")});
            writer.create_deliverable(manifest).read().await.unwrap();
        }
        let mut in_flex = answering();
        in_flex["window"] = "flex".into();
        run(&writer, in_flex).await;
        let hook = writer.create_webhook(CANARY).read().await.unwrap().value().clone();
        let (url, secret) = (hook["url"].as_str().unwrap(), hook["secret"].as_str().unwrap());
        project.deliver(url, secret, json!({CANARY: CANARY}).to_string()).unwrap().await.unwrap();
        run(&writer, asking()).await;
        new_agent(&project, budget(AMPLE, AMPLE), json!({})).await;
        Self {
            project,
            under_a_ceiling: (thrifty, tasks),
            under_a_cap: (capped, first),
            delivering: writer,
        }
    }
}
