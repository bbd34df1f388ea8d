//! The workloads that read the reference's logs.

use anyhow::{Result, ensure};
use serde_json::Value;

use super::{Agent, Reference, Script, fill};
use crate::ceiling;
use crate::event::{self, RETAINED, next_offset};
use crate::followers::{Deliveries, FOLLOWERS, with_followers};
use crate::plan::{LOGS, Plan, Spread, Workload};
use crate::results::Results;

/// With the four other events of each turn, one event in a hundred is a `usage`.
const ONE_PERCENT: Script = Script { turns: 200, deltas: 96, delay_ms: 0 };
/// As text, these take ten times the default cache.
const LOGS_PAST_THE_CACHE: usize = 5 * LOGS;

/// Reads the next page.
pub async fn replay(agent: &mut Agent, page: u64) -> Result<u64> {
    let after = agent.floor + next_offset(&mut agent.offset, page);
    let request = agent.request("GET", &page_path("", after, page), &Value::Null);
    read_page(agent, &request, page).await
}

pub async fn replay_rates(agents: &mut [Agent], page: u64, plan: &Plan) -> Result<Spread> {
    plan.repeat(agents, async |agent| replay(agent, page).await).await
}

fn page_path(agent_path: &str, after: u64, page: u64) -> String {
    format!("{agent_path}/events?after={after}&limit={page}")
}

/// Only `text_delta` events are counted, as the peers hold no others.
async fn read_page(agent: &mut Agent, request: &[u8], page: u64) -> Result<u64> {
    let count = event::count(agent.connection.send(request).await?);
    ensure!(count > page / 2 && count <= page, "a page of {page} held {count} events of text");
    Ok(count)
}

/// Reads a page of the kind that is 1% of the log.
async fn replay_rare_kind(agent: &mut Agent) -> Result<u64> {
    let path = page_path("", agent.floor, 100) + "&kind=usage";
    let request = agent.request("GET", &path, &Value::Null);
    let lines = memchr::memchr_iter(b'\n', agent.connection.send(&request).await?).count() + 1;
    ensure!(lines == 100, "a filtered page held {lines} events");
    Ok(100)
}

impl Reference {
    pub async fn measure_reads(
        &self,
        name: &str,
        agents: &mut [Agent],
        plan: &Plan,
        results: &mut Results,
    ) -> Result<()> {
        let connections = format!("{LOGS} connections");
        for (workload, page) in Workload::REPLAYS.into_iter().filter(|(each, _)| plan.has(*each)) {
            results.add(workload, name, &connections, replay_rates(agents, page, plan).await?);
            let agent = &mut agents[0];
            let request = agent.request("GET", &page_path("", agent.floor, page), &Value::Null);
            let rates = ceiling::measure(&request, agent.connection.send(&request).await?, plan);
            results.add(workload, ceiling::NAME, &connections, rates.await?);
        }
        if plan.has(Workload::Scattered) {
            self.measure_scattered(name, agents, plan, results).await?;
        }
        if plan.has(Workload::Filtered) {
            fill(agents, ONE_PERCENT).await?;
            let rates = plan.repeat(agents, replay_rare_kind).await?;
            results.add(Workload::Filtered, name, "pages of 100", rates);
            let unfiltered = async |agent: &mut Agent| replay(agent, 100).await.map(|_| 100);
            let rates = plan.repeat(agents, unfiltered).await?;
            results.add(Workload::Filtered, &format!("{name}, unfiltered"), "pages of 100", rates);
        }
        if plan.has(Workload::FanOut) || plan.has(Workload::FanOutDelay) {
            self.measure_fan_out(name, &mut agents[0], plan, results).await?;
        }
        Ok(())
    }

    async fn measure_scattered(
        &self,
        name: &str,
        agents: &mut [Agent],
        plan: &Plan,
        results: &mut Results,
    ) -> Result<()> {
        let place = |agent: &Agent| (agent.path.clone(), agent.floor);
        let mut logs: Vec<_> = agents.iter().map(place).collect();
        for count in [LOGS, 1, LOGS_PAST_THE_CACHE] {
            while logs.len() < count {
                logs.extend(self.full_logs().await?.iter().map(place));
            }
            let read = async |agent: &mut Agent| {
                let (path, floor) = &logs[rand::random_range(0..count)];
                let path = page_path(path, floor + rand::random_range(0..RETAINED - 100), 100);
                read_page(agent, &agent.request("GET", &path, &Value::Null), 100).await
            };
            let system = format!("{name}, {count} {}", if count == 1 { "log" } else { "logs" });
            let setting = format!("{LOGS} connections");
            results.add(Workload::Scattered, &system, &setting, plan.repeat(agents, read).await?);
        }
        Ok(())
    }

    async fn measure_fan_out(
        &self,
        name: &str,
        agent: &mut Agent,
        plan: &Plan,
        results: &mut Results,
    ) -> Result<()> {
        let (deliveries, head) = (Deliveries::default(), agent.head().await?);
        let mut followers = Vec::new();
        for node in self.nodes.iter().cycle().take(FOLLOWERS) {
            let stream = agent.follower(node.address, head).await?;
            followers.push(stream.follow(|bytes| deliveries.record(bytes)));
        }
        let produce = async |events: u64, delay_ms| {
            let deltas = events.min(Script::FULL_TURN);
            agent.send(Script { turns: events / deltas, deltas, delay_ms }).await.map(drop)
        };
        let work = deliveries.measure_fan_out((name, "SSE"), plan, results, produce);
        with_followers(followers, work).await?;
        // The next `fill` counts its events from the floor that this notes.
        agent.head().await.map(drop)
    }
}
