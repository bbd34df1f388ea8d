//! The workloads that write to the reference. Their events are made by scripted tasks, inside the server.

use std::time::{Duration, Instant};

use agents_conformance::report::bench::amount;
use anyhow::Result;
use futures_util::future::try_join_all;
use serde_json::json;

use super::{Agent, Reference, Script};
use crate::event::{self, Stock};
use crate::followers::{Deliveries, TRICKLE_FOLLOWERS, with_followers};
use crate::plan::{LOGS, MANY_LOGS, Plan, Spread, Workload};
use crate::results::Results;

const SINGLE_EVENTS: Script = Script { turns: 2, deltas: Script::FULL_TURN, delay_ms: 1 };

/// Runs a script on every agent at once, and returns how many events became durable in their full logs.
pub async fn fill(agents: &mut [Agent], script: Script) -> Result<u64> {
    let task_ids = try_join_all(agents.iter_mut().map(|agent| agent.send(script))).await?;
    count_when_done(agents, task_ids).await
}

/// Waits for a task of each agent, and returns how many events their full logs have gained.
pub async fn count_when_done(agents: &mut [Agent], task_ids: Vec<String>) -> Result<u64> {
    let mut events = 0;
    // One at a time, so that the waiting is no load of its own.
    for (agent, task_id) in agents.iter_mut().zip(task_ids) {
        let before = agent.floor;
        agent.wait_for(&task_id, Duration::from_millis(5)).await?;
        events += agent.head().await? - event::RETAINED - before;
    }
    Ok(events)
}

impl Reference {
    pub async fn full_logs(&self) -> Result<Vec<Agent>> {
        let mut agents = self.agents(LOGS).await?;
        fill(&mut agents, Script::FILL).await.map(|_| agents)
    }

    /// Returns the rate at which the delay in a trickle was taken, if it was.
    pub async fn measure(
        self,
        name: &str,
        plan: &Plan,
        results: &mut Results,
    ) -> Result<Option<f64>> {
        let mut agents = self.full_logs().await?;
        if plan.has(Workload::Bursts) {
            let script = Script { turns: 2 * Script::FILL.turns, ..Script::FILL };
            let rates = plan.time_rounds(async || fill(&mut agents, script).await).await?;
            results.add(Workload::Bursts, name, &format!("turns of {}", script.deltas), rates);
        }
        self.measure_reads(name, &mut agents, plan, results).await?;
        if plan.has(Workload::Enqueue) {
            let rates = self.enqueue_rates(plan).await?;
            results.add(Workload::Enqueue, name, &format!("{LOGS} connections"), rates);
        }
        if !plan.has(Workload::Trickle) && !plan.has(Workload::TrickleDelay) {
            return Ok(None);
        }
        let mut more = self.agents(MANY_LOGS - agents.len()).await?;
        fill(&mut more, Script::FILL).await?;
        agents.append(&mut more);
        let rates = plan.time_rounds(async || fill(&mut agents, SINGLE_EVENTS).await).await?;
        results.add(Workload::Trickle, name, &format!("{MANY_LOGS} tasks"), rates);
        if !plan.has(Workload::TrickleDelay) {
            return Ok(None);
        }
        let (delays, rate) = self.trickle_delays(&mut agents, rates.median / 2.0, plan).await?;
        let setting = format!("{} events a second", amount(rate));
        results.add(Workload::TrickleDelay, name, &setting, delays);
        Ok(Some(rate))
    }

    /// The agents are paused, so that only the enqueue is measured.
    pub async fn enqueue_rates(&self, plan: &Plan) -> Result<Spread> {
        let bodies = Stock::of(|| {
            let text: String = std::iter::repeat_with(event::text).take(3).collect();
            json!({"text": text[..event::BYTES - r#"{"text":""}"#.len()]}).to_string()
        });
        let mut agents = self.agents(LOGS).await?;
        for agent in &mut agents {
            agent.call("PATCH", "", &json!({"paused": true})).await?;
        }
        let send = async |agent: &mut Agent| {
            let request = agent.request_with("POST", "/tasks", &bodies.take(1).collect::<String>());
            agent.connection.send(&request).await.map(|_| 1)
        };
        plan.repeat(&mut agents, send).await
    }

    /// The followers' delay at about `rate` events a second, and the rate that was reached.
    async fn trickle_delays(
        &self,
        agents: &mut [Agent],
        rate: f64,
        plan: &Plan,
    ) -> Result<(Spread, f64)> {
        let (deliveries, mut followers) = (Deliveries::default(), Vec::new());
        let nodes = self.nodes.iter().cycle().take(TRICKLE_FOLLOWERS);
        for (agent, node) in agents.iter_mut().zip(nodes) {
            let head = agent.head().await?;
            let stream = agent.follower(node.address, head).await?;
            followers.push(stream.follow(|bytes| deliveries.record(bytes)));
        }
        // A timer adds about a millisecond to each pause.
        let delay_ms = (1000.0 * MANY_LOGS as f64 / rate - 1.0).max(1.0) as u64;
        let (script, mut reached) = (Script { turns: 1, delay_ms, ..SINGLE_EVENTS }, 0.0);
        let round = async || {
            let began = Instant::now();
            let events = fill(agents, script).await?;
            reached = events as f64 / began.elapsed().as_secs_f64();
            Ok(events)
        };
        let delays = with_followers(followers, deliveries.delays(plan, round)).await?;
        Ok((delays, reached))
    }
}
