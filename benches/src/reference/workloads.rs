//! The workloads, on the reference. Its events are made by running tasks, inside the server.

use std::time::Duration;

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use serde_json::{Value, json};

use super::{Agent, Reference, Script};
use crate::event;
use crate::figures::{Figures, Workload};
use crate::load::{
    Audience, FAN_OUT_BURST, FAN_OUT_PACED, FOLLOWERS, LOGS, Plan, TRICKLING_LOGS, followed,
    next_offset,
};

/// With the four other events of each turn, one event in a hundred is a `usage`.
const ONE_PERCENT: Script = Script { turns: 200, deltas: 96, delay_ms: 0 };
const TRICKLE: Script = Script { turns: 2, deltas: Script::FULL_TURN, delay_ms: 1 };
const TRICKLE_FOLLOWERS: usize = 16;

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

impl Reference {
    pub async fn measure(self, plan: &Plan, figures: &mut Figures) -> Result<()> {
        let mut agents = self.agents(LOGS).await?;
        fill(&mut agents, Script::FILL).await?;
        let connections = format!("{LOGS} connections");

        if plan.has(Workload::Bursts) {
            let script = Script { turns: 2 * Script::FILL.turns, ..Script::FILL };
            let rates = plan.rates(async || fill(&mut agents, script).await).await?;
            figures.add(
                Workload::Bursts,
                &self.name,
                &format!("turns of {}", script.deltas),
                rates,
            );
        }
        for (workload, page) in [(Workload::Replay100, 100), (Workload::Replay1000, 1000)] {
            if plan.has(workload) {
                let rates =
                    plan.closed_loop(&mut agents, async |agent| replay(agent, page).await).await?;
                figures.add(workload, &self.name, &connections, rates);
            }
        }
        if plan.has(Workload::Filtered) {
            self.filtered(&mut agents, plan, figures).await?;
        }
        if plan.has(Workload::FanOut) {
            self.fan_out(&mut agents[0], plan, figures).await?;
        }
        if plan.has(Workload::Enqueue) {
            figures.add(Workload::Enqueue, &self.name, &connections, self.enqueue(plan).await?);
        }
        if plan.has(Workload::Trickle) {
            self.trickle(agents, plan, figures).await?;
        }
        Ok(())
    }

    async fn filtered(
        &self,
        agents: &mut [Agent],
        plan: &Plan,
        figures: &mut Figures,
    ) -> Result<()> {
        fill(agents, ONE_PERCENT).await?;
        let filtered = async |agent: &mut Agent| {
            let request = agent.request(
                "GET",
                &format!("/events?after={}&limit=100&kind=usage", agent.floor),
                &Value::Null,
            );
            let lines =
                memchr::memchr_iter(b'\n', agent.connection.send(&request).await?).count() + 1;
            ensure!(lines == 100, "a filtered page held {lines} events");
            Ok(100)
        };
        figures.add(
            Workload::Filtered,
            &self.name,
            "pages of 100",
            plan.closed_loop(agents, filtered).await?,
        );
        let plain =
            plan.closed_loop(agents, async |agent| replay(agent, 100).await.map(|_| 100)).await?;
        figures.add(
            Workload::Filtered,
            &format!("{}, unfiltered", self.name),
            "pages of 100",
            plain,
        );
        Ok(())
    }

    async fn fan_out(&self, agent: &mut Agent, plan: &Plan, figures: &mut Figures) -> Result<()> {
        let (audience, head) = (Audience::new()?, agent.head().await?);
        let mut followers = Vec::new();
        for node in self.nodes.iter().cycle().take(FOLLOWERS) {
            followers.push(
                agent.follower(node.address, head).await?.follow(|bytes| audience.receive(bytes)),
            );
        }
        let mut deliver = async |script: Script| {
            audience
                .deliver(script.turns * script.deltas, async { agent.send(script).await.map(drop) })
                .await
        };
        let work = async {
            let burst = Script { turns: FAN_OUT_BURST / Script::FULL_TURN, ..Script::FILL };
            let rates = plan.rates(async || deliver(burst).await).await?;
            let (deltas, pause) = FAN_OUT_PACED;
            deliver(Script { turns: 1, deltas, delay_ms: pause.as_millis().try_into()? })
                .await
                .map(|_| rates)
        };
        let rates = followed(followers, work).await?;
        figures.add(Workload::FanOut, &self.name, "SSE", rates).remark =
            Some(audience.paced_remark());
        agent.head().await.map(drop)
    }

    /// The agents are paused, so that only the enqueue is measured.
    async fn enqueue(&self, plan: &Plan) -> Result<Vec<f64>> {
        let mut senders = Vec::new();
        for mut agent in self.agents(LOGS).await? {
            agent.call("PATCH", "", &json!({"paused": true})).await?;
            senders.push((
                agent.request("POST", "/tasks", &json!({"text": "x".repeat(189)})),
                agent.connection,
            ));
        }
        plan.closed_loop(&mut senders, async |(request, connection)| {
            connection.send(request).await.map(|_| 1)
        })
        .await
    }

    async fn trickle(
        &self,
        mut agents: Vec<Agent>,
        plan: &Plan,
        figures: &mut Figures,
    ) -> Result<()> {
        let mut more = self.agents(TRICKLING_LOGS - agents.len()).await?;
        fill(&mut more, Script::FILL).await?;
        agents.append(&mut more);

        let audience = Audience::new()?;
        let mut followers = Vec::new();
        for (agent, node) in
            agents.iter_mut().zip(self.nodes.iter().cycle()).take(TRICKLE_FOLLOWERS)
        {
            let head = agent.head().await?;
            followers.push(
                agent.follower(node.address, head).await?.follow(|bytes| audience.receive(bytes)),
            );
        }
        let rates =
            followed(followers, plan.rates(async || fill(&mut agents, TRICKLE).await)).await?;
        let remark = format!("p99 delay to a follower {} ms", audience.p99_ms());
        figures
            .add(Workload::Trickle, &self.name, &format!("{TRICKLING_LOGS} tasks"), rates)
            .remark = Some(remark);
        Ok(())
    }
}
