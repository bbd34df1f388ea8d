//! The workloads, on the reference. Its events are made by running tasks, inside the server.

use std::time::Duration;

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use serde_json::{Value, json};

use super::{Agent, Reference, Script};
use crate::event::{self, next_offset};
use crate::followers::{Deliveries, FOLLOWERS, with_followers};
use crate::plan::{LOGS, MANY_LOGS, Plan, Rates, Workload};
use crate::results::Results;

/// With the four other events of each turn, one event in a hundred is a `usage`.
const ONE_PERCENT: Script = Script { turns: 200, deltas: 96, delay_ms: 0 };
const SINGLE_EVENTS: Script = Script { turns: 2, deltas: Script::FULL_TURN, delay_ms: 1 };
const SINGLE_EVENT_FOLLOWERS: usize = 16;

/// Runs a script on every agent at once, and returns how many events became durable in their full logs.
pub async fn fill(agents: &mut [Agent], script: Script) -> Result<u64> {
    let task_ids = try_join_all(agents.iter_mut().map(|agent| agent.send(script))).await?;
    let mut events = 0;
    // One at a time, so that the waiting is no load of its own.
    for (agent, task_id) in agents.iter_mut().zip(task_ids) {
        let before = agent.floor;
        agent.wait_for(&task_id, Duration::from_millis(5)).await?;
        events += agent.head().await? - event::RETAINED - before;
    }
    Ok(events)
}

/// Reads the next page. Only `text_delta` events are counted, as the peers hold no others.
pub async fn replay(agent: &mut Agent, page: u64) -> Result<u64> {
    let after = agent.floor + next_offset(&mut agent.offset, page);
    let request =
        agent.request("GET", &format!("/events?after={after}&limit={page}"), &Value::Null);
    let count = event::count(agent.connection.send(&request).await?);
    ensure!(count > page / 2 && count <= page, "a page of {page} held {count} events of text");
    Ok(count)
}

/// Reads a page of the kind that is 1% of the log.
async fn replay_rare_kind(agent: &mut Agent) -> Result<u64> {
    let path = format!("/events?after={}&limit=100&kind=usage", agent.floor);
    let request = agent.request("GET", &path, &Value::Null);
    let lines = memchr::memchr_iter(b'\n', agent.connection.send(&request).await?).count() + 1;
    ensure!(lines == 100, "a filtered page held {lines} events");
    Ok(100)
}

impl Reference {
    pub async fn measure(self, name: &str, plan: &Plan, results: &mut Results) -> Result<()> {
        let mut agents = self.agents(LOGS).await?;
        fill(&mut agents, Script::FILL).await?;
        let connections = format!("{LOGS} connections");

        if plan.has(Workload::Bursts) {
            let script = Script { turns: 2 * Script::FILL.turns, ..Script::FILL };
            let rates = plan.time_rounds(async || fill(&mut agents, script).await).await?;
            results.add(Workload::Bursts, name, &format!("turns of {}", script.deltas), rates);
        }
        for (workload, page) in [(Workload::Replay100, 100), (Workload::Replay1000, 1000)] {
            if plan.has(workload) {
                let rates = plan.repeat(&mut agents, async |agent| replay(agent, page).await);
                results.add(workload, name, &connections, rates.await?);
            }
        }
        if plan.has(Workload::Filtered) {
            fill(&mut agents, ONE_PERCENT).await?;
            let rates = plan.repeat(&mut agents, replay_rare_kind).await?;
            results.add(Workload::Filtered, name, "pages of 100", rates);
            let unfiltered = async |agent: &mut Agent| replay(agent, 100).await.map(|_| 100);
            let rates = plan.repeat(&mut agents, unfiltered).await?;
            results.add(Workload::Filtered, &format!("{name}, unfiltered"), "pages of 100", rates);
        }
        if plan.has(Workload::FanOut) {
            let (rates, delay) = self.fan_out(&mut agents[0], plan).await?;
            results.add(Workload::FanOut, name, &format!("SSE; {delay}"), rates);
        }
        if plan.has(Workload::Enqueue) {
            results.add(Workload::Enqueue, name, &connections, self.enqueue(plan).await?);
        }
        if plan.has(Workload::Trickle) {
            let (rates, delay) = self.single_events(agents, plan).await?;
            results.add(Workload::Trickle, name, &format!("{MANY_LOGS} tasks; {delay}"), rates);
        }
        Ok(())
    }

    async fn fan_out(&self, agent: &mut Agent, plan: &Plan) -> Result<(Rates, String)> {
        let (deliveries, head) = (Deliveries::default(), agent.head().await?);
        let mut followers = Vec::new();
        for node in self.nodes.iter().cycle().take(FOLLOWERS) {
            let stream = agent.follower(node.address, head).await?;
            followers.push(stream.follow(|bytes| deliveries.record(bytes)));
        }
        let work = deliveries.measure_fan_out(plan, async |events: u64, delay_ms| {
            let deltas = events.min(Script::FULL_TURN);
            agent.send(Script { turns: events / deltas, deltas, delay_ms }).await.map(drop)
        });
        let measured = with_followers(followers, work).await?;
        // The next `fill` counts its events from the floor that this notes.
        agent.head().await?;
        Ok(measured)
    }

    /// The agents are paused, so that only the enqueue is measured.
    async fn enqueue(&self, plan: &Plan) -> Result<Rates> {
        let mut senders = Vec::new();
        for mut agent in self.agents(LOGS).await? {
            agent.call("PATCH", "", &json!({"paused": true})).await?;
            let request = agent.request("POST", "/tasks", &json!({"text": "x".repeat(189)}));
            senders.push((request, agent.connection));
        }
        plan.repeat(&mut senders, async |(request, http)| http.send(request).await.map(|_| 1)).await
    }

    async fn single_events(&self, mut agents: Vec<Agent>, plan: &Plan) -> Result<(Rates, String)> {
        let mut more = self.agents(MANY_LOGS - agents.len()).await?;
        fill(&mut more, Script::FILL).await?;
        agents.append(&mut more);

        let (deliveries, mut followers) = (Deliveries::default(), Vec::new());
        let nodes = self.nodes.iter().cycle().take(SINGLE_EVENT_FOLLOWERS);
        for (agent, node) in agents.iter_mut().zip(nodes) {
            let head = agent.head().await?;
            let stream = agent.follower(node.address, head).await?;
            followers.push(stream.follow(|bytes| deliveries.record(bytes)));
        }
        let work = plan.time_rounds(async || fill(&mut agents, SINGLE_EVENTS).await);
        let rates = with_followers(followers, work).await?;
        Ok((rates, format!("p99 delay to a follower {} ms", deliveries.p99_delay_ms())))
    }
}
