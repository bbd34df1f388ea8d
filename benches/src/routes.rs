//! The time of each of the reference's other routes, with few tasks and with many.

use std::path::Path;
use std::time::{Duration, Instant};

use agents_conformance::bench::LatencyHistogram;
use anyhow::Result;
use futures_util::future::try_join_all;
use serde_json::{Value, json};

use crate::reference::{Agent, Reference, Script, id_of};

const SAMPLES: usize = 101;

pub async fn measure(binary: &Path) -> Result<()> {
    let reference = Reference::start(binary, None, &[], 1).await?;
    let (small, large) =
        (time_routes(&reference, 100).await?, time_routes(&reference, 100_000).await?);
    println!("| route | 100 tasks | 100,000 tasks |\n|---|--:|--:|");
    for ((route, small), (_, large)) in small.into_iter().zip(large) {
        println!("| {route} | {small:.0?} | {large:.0?} |");
    }
    Ok(())
}

/// The median time of each route, on a board where half the tasks are cancelled and half wait for a distant date.
async fn time_routes(reference: &Reference, tasks: usize) -> Result<Vec<(String, Duration)>> {
    let mut senders = reference.agents(50).await?;
    let mut agent = Agent::create(reference.nodes[0].address).await?;
    let held = json!({"text": "later", "not_before": "2999-01-01T00:00:00Z"});
    let tasks_path = format!("{}/tasks", agent.path);
    let load = async |sender: &mut Agent| {
        for number in 0..tasks / 50 {
            let task = id_of(sender.call("POST", &tasks_path, &held).await?, "task")?;
            if number % 2 == 0 {
                sender.call("POST", &format!("{tasks_path}/{task}/cancel"), &Value::Null).await?;
            }
        }
        anyhow::Ok(())
    };
    try_join_all(senders.iter_mut().map(load)).await?;

    let (mut times, mut task) = (Vec::new(), String::new());
    let brief = Script { turns: 1, deltas: 1, delay_ms: 0 };
    let run = async || {
        task = agent.send(brief).await?;
        agent.wait_for(&task, Duration::ZERO).await
    };
    times.push(("A short task, from `POST` to `task_finished`".to_owned(), median(run).await?));
    let manifest = json!({"agent_task_id": task, "title": "t", "text": "t"});
    let deliverable = id_of(agent.call("POST", "/deliverables", &manifest).await?, "deliverable")?;
    let routes = [
        ("GET", "/v1/agents/status", Value::Null),
        ("GET", "/v1/agents", Value::Null),
        ("GET", "", Value::Null),
        ("PATCH", "", json!({"name": "renamed"})),
        ("POST", "/tasks", held.clone()),
        ("POST", "/tasks", json!({"text": "once", "idempotency_key": "k"})),
        ("GET", "/tasks", Value::Null),
        ("GET", "/tasks?status=failed", Value::Null),
        ("GET", "/tasks?source=webhook", Value::Null),
        ("GET", "/tasks?since=2999-01-01T00:00:00Z", Value::Null),
        ("GET", "/tasks/:task", Value::Null),
        ("POST", "/tasks/:task/cancel", Value::Null),
        ("GET", "/deliverables", Value::Null),
        ("GET", "/deliverables/:deliverable", Value::Null),
        ("POST", "/deliverables/upload", json!({"filename": "f", "bytes": 1})),
        ("GET", "/spend", Value::Null),
        ("GET", "/spend?by=task", Value::Null),
        ("GET", "/spend?task=:task", Value::Null),
        ("GET", "/webhooks", Value::Null),
        ("POST", "/webhooks", json!({"name": "n"})),
    ];
    for (method, route, body) in routes {
        let path = route.replace(":task", &task).replace(":deliverable", &deliverable);
        let request = agent.request(method, &path, &body);
        let time = median(async || agent.connection.send(&request).await.map(drop)).await?;
        let agent_path = if route.starts_with("/v1") { "" } else { "/:id" };
        let replayed = if body.get("idempotency_key").is_some() { ", replayed" } else { "" };
        times.push((format!("`{method} {agent_path}{route}`{replayed}"), time));
    }
    let began = Instant::now();
    agent.call("DELETE", "", &Value::Null).await?;
    times.push(("`DELETE /:id`, once".to_owned(), began.elapsed()));
    Ok(times)
}

async fn median(mut action: impl AsyncFnMut() -> Result<()>) -> Result<Duration> {
    let mut times = LatencyHistogram::default();
    for _ in 0..SAMPLES {
        let began = Instant::now();
        action().await?;
        times.record(began.elapsed(), 1);
    }
    Ok(Duration::from_micros(times.percentiles().p50))
}
