//! How the reference's footprint and its other routes grow.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use futures_util::future::try_join_all;
use serde_json::{Value, json};

use crate::event::RETAINED;
use crate::load::{LOGS, Plan};
use crate::reference::{Agent, Reference, Script, fill, replay};
use crate::report::rate;
use crate::wire::Http;

const IDLE_AGENTS: usize = 10_000;
const FULL_LOGS: usize = 1000;
const STALLED_FOLLOWERS: usize = 100;
const SAMPLES: usize = 101;

pub async fn footprint(binary: &Path, plan: &Plan) -> Result<()> {
    println!("| what | measured |\n|---|---|");
    let began = Instant::now();
    let mut reference = Reference::on_sqlite(binary, &[]).await?;
    println!("| First start, until it answers | {} ms |", began.elapsed().as_millis());
    println!("| Memory when idle | {} MB |", reference.nodes[0].memory_mb("VmRSS")?);

    let mut agents = reference.agents(LOGS).await?;
    let mut sizes = Vec::new();
    for fills in [2, 8, 10] {
        for _ in 0..fills {
            fill(&mut agents, Script::FILL).await?;
        }
        sizes.push(format!("{:.1}", reference.database_mb()?));
    }
    println!(
        "| The database, after {LOGS} logs are filled 2, 10 and 20 times | {} MB |",
        sizes.join(", ")
    );

    let before = fill_rate(&mut agents, plan).await?;
    let mut stalled = Vec::new();
    for agent in agents.iter().cycle().take(STALLED_FOLLOWERS) {
        stalled.push(agent.follower(reference.nodes[0].address, 0).await?);
    }
    let beside = fill_rate(&mut agents, plan).await?;
    println!(
        "| Events a second in bursts: alone, and beside {STALLED_FOLLOWERS} followers that do not read | {before}, {beside} |"
    );

    let mut more = reference.agents(FULL_LOGS - LOGS).await?;
    for group in more.chunks_mut(LOGS) {
        fill(group, Script::FILL).await?;
    }
    read_through(&mut more).await?;
    println!(
        "| Peak memory, with {FULL_LOGS} logs filled, {LOGS} at a time, and read through | {} MB |",
        reference.nodes[0].memory_mb("VmHWM")?
    );
    fill(&mut more, Script::FILL).await?;
    println!(
        "| Peak memory, with {} tasks at once that each hold a transcript of 1.3 MB | {} MB |",
        more.len(),
        reference.nodes[0].memory_mb("VmHWM")?
    );
    drop((more, stalled));

    for _ in FULL_LOGS..IDLE_AGENTS {
        agents[0].call("POST", "/v1/users/me/agents", &Agent::body()).await?;
    }
    tokio::time::sleep(Duration::from_secs(15)).await;
    let used = reference.nodes[0].cpu_time()?;
    tokio::time::sleep(Duration::from_secs(10)).await;
    println!(
        "| Processor time in 10 s, with {IDLE_AGENTS} idle agents | {:.1?} |",
        reference.nodes[0].cpu_time()?.saturating_sub(used)
    );

    reference.nodes.clear();
    let began = Instant::now();
    reference.add_node().await?;
    println!(
        "| Start after `kill -9`, with all of that stored | {} ms |",
        began.elapsed().as_millis()
    );
    for agent in &mut agents {
        agent.connection = Http::connect(reference.nodes[0].address).await?;
    }
    let (cold, warm) = (read_through(&mut agents).await?, read_through(&mut agents).await?);
    println!(
        "| Events a second in pages of 100: first reading after that start, and second | {cold}, {warm} |"
    );
    Ok(())
}

async fn fill_rate(agents: &mut [Agent], plan: &Plan) -> Result<String> {
    let mut rates = plan.rates(async || fill(agents, Script::FILL).await).await?;
    rates.sort_by(f64::total_cmp);
    Ok(rate(rates[rates.len() / 2]))
}

async fn read_through(agents: &mut [Agent]) -> Result<String> {
    let began = Instant::now();
    let read = async |agent: &mut Agent| {
        let mut events = 0;
        for _ in 0..RETAINED / 100 {
            events += replay(agent, 100).await?;
        }
        anyhow::Ok(events)
    };
    let events: u64 = try_join_all(agents.iter_mut().map(read)).await?.into_iter().sum();
    Ok(rate(events as f64 / began.elapsed().as_secs_f64()))
}

pub async fn routes(binary: &Path) -> Result<()> {
    let reference = Reference::on_sqlite(binary, &[]).await?;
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
    let load = async |sender: &mut Agent| {
        for number in 0..tasks / 50 {
            let task =
                id_of(sender.call("POST", &format!("{}/tasks", agent.path), &held).await?, "task")?;
            if number % 2 == 0 {
                sender
                    .call("POST", &format!("{}/tasks/{task}/cancel", agent.path), &Value::Null)
                    .await?;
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
        let request = agent.request(
            method,
            &route.replace(":task", &task).replace(":deliverable", &deliverable),
            &body,
        );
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
    let mut times = Vec::new();
    for _ in 0..SAMPLES {
        let began = Instant::now();
        action().await?;
        times.push(began.elapsed());
    }
    times.sort();
    Ok(times[SAMPLES / 2])
}

fn id_of(answer: Value, record: &str) -> Result<String> {
    Ok(answer[record]["id"].as_str().context("no id")?.to_owned())
}
