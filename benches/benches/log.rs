//! The event log inside one process, on a SQLite file, with no HTTP and no runtime around it.
//!
//! Each event has its own random text.

use std::hint::black_box;
use std::sync::Arc;

use agents_reference::internals::{
    Agent, CommitterThread, EventDrafts, EventFilter, EventKind, FollowUntil, GrantedLease, Lease,
    LiveAgent, Logs, Paging, Store, Writer, now,
};
use agents_reference::{Database, Defects};
use anyhow::{Context, Result};
use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use futures_util::StreamExt;
use futures_util::future::try_join_all;
use rand::distr::{Alphanumeric, SampleString};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::runtime::Runtime;
use uuid::Uuid;

const LOGS: usize = 64;
const FOLLOWERS: usize = 1000;

struct Bench {
    logs: Arc<Logs>,
    writer: Writer,
    leases: Vec<Lease>,
    texts: Vec<Value>,
    first: LiveAgent,
    _committer: CommitterThread,
    _data: TempDir,
}

impl Bench {
    async fn with_full_logs() -> Result<Self> {
        let data = tempfile::tempdir()?;
        let store = Arc::new(Store::open(&Database::Sqlite(data.path().join("agents.db"))).await?);
        let logs = Arc::new(Logs::new(store.clone(), 320 << 20));
        let (writer, commits) =
            Writer::open(store.clone(), logs.clone(), Defects::default()).await?;
        let _committer = CommitterThread::start(commits)?;

        let user = store
            .users(store.ensure_company("nv_sk_bench").await?, Paging { limit: 1, cursor: None })
            .await?
            .items
            .pop()
            .context("no default user")?;
        let config = json!({"name": "a", "model": "a/b", "budget": {"cap_micro_usd": 1, "max_task_micro_usd": 1, "period": "total"}});
        let mut leases = Vec::new();
        for _ in 0..LOGS {
            let config = serde_json::from_value(config.clone())?;
            let agent = Agent::new(Uuid::now_v7(), &user, config, now());
            store.create_agent(&agent, LOGS).await?;
            leases.push(Lease::new(GrantedLease { agent_id: agent.id, fence: agent.fence }));
        }
        let texts = (0..10_000)
            .map(|_| json!({"text": Alphanumeric.sample_string(&mut rand::rng(), 66)}))
            .collect();
        let first = store.live_agent(leases[0].agent_id).await?.context("no first agent")?;
        let bench = Self { logs, writer, leases, texts, first, _committer, _data: data };
        for _ in 0..40 {
            bench.append(&bench.leases, 500).await?;
        }
        Ok(bench)
    }

    /// Returns when the events are durable. One in a hundred is a `usage`.
    async fn append(&self, leases: &[Lease], events: usize) -> Result<()> {
        for lease in leases {
            let mut drafts = EventDrafts::new(Uuid::max(), now());
            let texts = &self.texts[rand::random_range(..self.texts.len() - events)..][..events];
            for (text, number) in texts.iter().zip(1..) {
                drafts.push(
                    if number % 100 == 0 { EventKind::Usage } else { EventKind::TextDelta },
                    text,
                );
            }
            self.writer.append(lease, drafts);
        }
        Ok(self.writer.change(&leases[0], |_| Ok(())).await?)
    }

    async fn page(&self, filter: EventFilter, limit: usize) -> Result<()> {
        let page = self.logs.page(self.first, 0, filter, limit).await?;
        anyhow::ensure!(!page.starts_with(br#"{"items":[]"#), "the page is empty");
        black_box(page);
        Ok(())
    }

    async fn fan_out(&self, events: usize) -> Result<()> {
        let agent_id = self.leases[0].agent_id;
        let head = self.logs.head(self.first).await?;
        let follow =
            |_| self.logs.clone().follow(agent_id, head, EventFilter::ALL, FollowUntil::CaughtUp);
        let followers = try_join_all((0..FOLLOWERS).map(follow)).await?;
        self.append(&self.leases[..1], events).await?;
        for frames in followers {
            anyhow::ensure!(frames.map(black_box).count().await > 0, "a follower got nothing");
        }
        Ok(())
    }
}

fn log(criterion: &mut Criterion) {
    let runtime = Runtime::new().expect("a runtime");
    let bench = runtime.block_on(Bench::with_full_logs()).expect("full logs");
    let mut group = criterion.benchmark_group("log");
    let mut measure = |name: &str, events: usize, work: &dyn Fn() -> Result<()>| {
        group.throughput(Throughput::Elements(events as u64));
        group.bench_function(name, |bencher| bencher.iter(|| work().expect("the log works")));
    };
    for limit in [100, 1000] {
        measure(&format!("page/{limit}"), limit, &|| {
            runtime.block_on(bench.page(EventFilter::ALL, limit))
        });
    }
    measure("filter/kind", 100, &|| {
        runtime.block_on(bench.page(EventFilter::ALL.of_kind(EventKind::Usage), 100))
    });
    measure("filter/task", 100, &|| {
        runtime.block_on(bench.page(EventFilter::ALL.of_task(Uuid::max()), 100))
    });
    for events in [1, 16, 500] {
        measure(&format!("append/{events}"), LOGS * events, &|| {
            runtime.block_on(bench.append(&bench.leases, events))
        });
    }
    measure("fan-out/100", FOLLOWERS * 100, &|| runtime.block_on(bench.fan_out(100)));
}

criterion_group!(benches, log);
criterion_main!(benches);
