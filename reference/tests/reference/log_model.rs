//! Holds the event log to a simple model: a list that only grows, of which the newest 20,000 can be read.

use std::sync::Arc;

use agents_reference::Defects;
use agents_reference::internals::{
    Agent, EventDrafts, EventFilter, EventKind, FollowUntil, GrantedLease, Lease, Logs, Paging,
    Store, Writer, now,
};
use futures_util::StreamExt;
use proptest::collection::vec;
use proptest::option::weighted;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde::Deserialize;
use tokio::task::JoinHandle;
use uuid::Uuid;

use crate::support::{TestDatabase, apply, json, new_agent, on_both_databases};

const RETAINED: usize = 20_000;
const LOGS: usize = 2;
const KINDS: [EventKind; 3] = [EventKind::TextDelta, EventKind::Usage, EventKind::Error];
/// The first two share a bit in a chunk's summary of its tasks.
const TASKS: [u128; 3] = [1, 65, 2];
/// Less than one full log, so that chunks are evicted and read back.
const CACHE_BYTES: usize = 1 << 20;

#[derive(Clone, Debug, PartialEq, Deserialize)]
struct Event {
    seq: u64,
    kind: EventKind,
    task_id: Uuid,
    data: String,
}

#[derive(Clone, Debug)]
struct Burst {
    log: usize,
    kind: EventKind,
    task: u128,
    count: usize,
    bytes: usize,
}

#[derive(Clone, Debug, Default)]
struct Query {
    log: usize,
    /// How far behind the head the reader resumes.
    behind: usize,
    kind: Option<EventKind>,
    task: Option<u128>,
}

#[derive(Clone, Debug)]
enum Step {
    Commit(Vec<Burst>),
    Page(Query, usize),
    Follow(Query),
    Restart,
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let (kind, task) = (|| prop::sample::select(&KINDS[..]), || prop::sample::select(&TASKS[..]));
    let burst = (
        0..LOGS,
        kind(),
        task(),
        prop_oneof![4 => 1..4usize, 2 => 1..400usize, 1 => 1000..6000usize],
        0..40usize,
    )
        .prop_map(|(log, kind, task, count, bytes)| Burst { log, kind, task, count, bytes });
    let behind =
        || prop_oneof![0..600usize, 0..RETAINED, RETAINED - 1..RETAINED + 2, Just(usize::MAX)];
    let query = || {
        (0..LOGS, behind(), weighted(0.4, kind()), weighted(0.4, task()))
            .prop_map(|(log, behind, kind, task)| Query { log, behind, kind, task })
    };
    let step = prop_oneof![
        8 => vec(burst, 1..5).prop_map(Step::Commit),
        10 => (query(), prop_oneof![1..5usize, 1..=1000usize]).prop_map(|(query, limit)| Step::Page(query, limit)),
        1 => query().prop_map(Step::Follow),
        1 => Just(Step::Restart),
    ];
    vec(step, 150)
}

/// The real log, beside its model.
struct Rig {
    database: TestDatabase,
    node: Node,
    leases: Vec<Lease>,
    model: Vec<Vec<Event>>,
}

struct Node {
    store: Arc<Store>,
    logs: Arc<Logs>,
    writer: Writer,
    commits: JoinHandle<()>,
}

impl Node {
    async fn start(database: &TestDatabase) -> Self {
        let store = Arc::new(Store::open(&database.location.parse().unwrap()).await.unwrap());
        let logs = Arc::new(Logs::new(store.clone(), CACHE_BYTES));
        let (writer, commits) =
            Writer::open(store.clone(), logs.clone(), Defects::default()).await.unwrap();
        Self { store, logs, writer, commits: tokio::spawn(commits) }
    }

    async fn stop(self) {
        drop(self.writer);
        self.commits.await.unwrap();
        self.store.close().await;
    }
}

impl Rig {
    async fn new(database: TestDatabase, logs: usize) -> Self {
        let node = Node::start(&database).await;
        let company = node.store.ensure_company("nv_sk_model").await.unwrap();
        let users = node.store.users(company, Paging { limit: 1, cursor: None }).await.unwrap();
        let mut leases = Vec::new();
        for _ in 0..logs {
            let config = serde_json::from_value(new_agent(json!({}))).unwrap();
            let agent = Agent::new(Uuid::now_v7(), &users.items[0], config, now());
            node.store.create_agent(&agent, logs).await.unwrap();
            leases.push(Lease::new(GrantedLease { agent_id: agent.id, fence: agent.fence }));
        }
        Self { database, node, leases, model: vec![Vec::new(); logs] }
    }

    async fn restart(mut self) -> Self {
        self.node.stop().await;
        self.node = Node::start(&self.database).await;
        self
    }

    async fn commit(&mut self, bursts: impl IntoIterator<Item = Burst>) {
        for Burst { log, kind, task, count, bytes } in bursts {
            let (task_id, model) = (Uuid::from_u128(task), &mut self.model[log]);
            let mut drafts = EventDrafts::new(task_id, now());
            for _ in 0..count {
                let seq = model.len() as u64 + 1;
                let data = format!("{seq},\n\"é{}", "x".repeat(bytes));
                drafts.push(kind, &data);
                model.push(Event { seq, kind, task_id, data });
            }
            self.node.writer.append(&self.leases[log], drafts);
        }
        self.node.writer.change(&self.leases[0], |_| Ok(())).await.unwrap();
    }

    /// Where the reader resumes, its filter, whether it has fallen below the floor, and all that it should get.
    fn expect(&self, query: &Query) -> (u64, EventFilter, bool, impl Iterator<Item = &Event>) {
        let model = &self.model[query.log];
        let (after, trimmed) =
            (model.len().saturating_sub(query.behind), model.len().saturating_sub(RETAINED));
        let (kind, task) = (query.kind, query.task.map(Uuid::from_u128));
        let filter = kind.map_or(EventFilter::ALL, |kind| EventFilter::ALL.of_kind(kind));
        let filter = task.map_or(filter, |task| filter.of_task(task));
        let matches = move |event: &&Event| {
            kind.is_none_or(|kind| kind == event.kind)
                && task.is_none_or(|task| task == event.task_id)
        };
        (after as u64, filter, after < trimmed, model[after.max(trimmed)..].iter().filter(matches))
    }

    async fn check_page(&self, query: &Query, limit: usize) {
        let (after, filter, is_truncated, expected) = self.expect(query);
        let agent = self.node.store.live_agent(self.leases[query.log].agent_id).await.unwrap();
        let page = self.node.logs.page(agent.unwrap(), after, filter, limit).await.unwrap();
        let mut page: serde_json::Value = serde_json::from_slice(&page).unwrap();
        let events: Vec<Event> = serde_json::from_value(page["items"].take()).unwrap();

        assert!(events.iter().eq(expected.take(limit)), "{query:?}, limit {limit}");
        assert_eq!(page["next_cursor"], events.last().map_or(after, |event| event.seq).to_string());
        assert_eq!(page["truncated"], is_truncated, "{query:?}");
        assert_eq!(page["earliest_seq"], self.model[query.log].len().saturating_sub(RETAINED) + 1);
    }

    async fn check_stream(&self, query: &Query) {
        let (after, filter, is_truncated, expected) = self.expect(query);
        let frames = self.node.logs.clone().follow(
            self.leases[query.log].agent_id,
            after,
            filter,
            FollowUntil::CaughtUp,
        );
        let text =
            String::from_utf8(frames.await.unwrap().collect::<Vec<_>>().await.concat()).unwrap();
        let mut frames = text.split_terminator("\n\n").peekable();

        assert_eq!(
            frames.next_if(|frame| frame.starts_with("event: truncated")).is_some(),
            is_truncated,
            "{query:?}"
        );
        for event in expected {
            let head = format!("id: {}\nevent: {}\ndata: ", event.seq, event.kind);
            let data = frames.next().and_then(|frame| frame.strip_prefix(&head)).expect(&head);
            assert_eq!(&serde_json::from_str::<Event>(data).unwrap(), event);
        }
        assert_eq!(frames.next(), None, "{query:?}");
    }
}

#[apply(on_both_databases)]
async fn the_log_matches_its_model_through_appends_trims_filters_restarts_and_resumes(
    database: TestDatabase,
) {
    let runs: Vec<_> = {
        let mut seeded = TestRunner::deterministic();
        (0..3).map(|_| steps().new_tree(&mut seeded).unwrap().current()).collect()
    };
    let mut rig = Rig::new(database, LOGS).await;
    for step in runs.into_iter().flatten() {
        match step {
            Step::Commit(bursts) => rig.commit(bursts).await,
            Step::Page(query, limit) => rig.check_page(&query, limit).await,
            Step::Follow(query) => rig.check_stream(&query).await,
            Step::Restart => rig = rig.restart().await,
        }
    }
    assert!(
        rig.model.iter().all(|log| log.len() > 2 * RETAINED),
        "the steps must reach the trimming"
    );
}

#[tokio::test]
async fn a_quiet_log_keeps_its_tail_when_busy_ones_roll_the_journal_over() {
    const BUSY_LOGS: usize = 32;
    let burst = |log, bytes| Burst { log, kind: EventKind::TextDelta, task: 1, count: 1, bytes };
    let mut rig = Rig::new(TestDatabase::sqlite(), BUSY_LOGS + 1).await;
    rig.commit([burst(0, 10)]).await;
    // The first of each pair goes to the journal, and the second seals it into a chunk: 33 MB in all.
    for bytes in [46_000, 4000].repeat(23) {
        rig.commit((1..=BUSY_LOGS).map(|log| burst(log, bytes))).await;
    }
    rig.commit([burst(0, 10)]).await;
    let journaled: usize =
        rig.node.store.journal().await.unwrap().iter().map(|(_, row)| row.len()).sum();
    assert!(journaled < 30 << 20, "the journal holds {journaled} bytes");

    let rig = rig.restart().await;
    for log in [0, 1, BUSY_LOGS] {
        rig.check_stream(&Query { log, behind: usize::MAX, ..Query::default() }).await;
    }
}
