//! The writer and the log, with every request queued before the first commit.

use std::sync::Arc;
use std::time::Duration;

use agents_reference::Defects;
use agents_reference::internals::{
    Agent, CurrentCompany, EventDrafts, EventFilter, EventKind, FollowUntil, GrantedLease, Lease,
    Logs, Paging, Store, Writer, now,
};
use futures_util::future::{BoxFuture, join};
use futures_util::{FutureExt, StreamExt};
use parking_lot::Mutex;
use uuid::Uuid;

use super::{KB, MB};
use crate::support::{TestDatabase, apply, join_all, json, new_agent, on_both_databases};

struct IdleWriter {
    store: Arc<Store>,
    logs: Arc<Logs>,
    writer: Writer,
    /// Nothing is committed until this is spawned.
    commits: BoxFuture<'static, ()>,
    lease: Lease,
}

impl IdleWriter {
    async fn on(database: &TestDatabase) -> Self {
        let store = Arc::new(Store::open(&database.location.parse().unwrap()).await.unwrap());
        let logs = Arc::new(Logs::new(store.clone(), MB));
        let (writer, commits) =
            Writer::open(store.clone(), logs.clone(), Defects::default()).await.unwrap();
        let company = store.ensure_company("nv_sk_writer").await.unwrap();
        let users = store.users(company, Paging { limit: 1, cursor: None }).await.unwrap();
        let config = serde_json::from_value(new_agent(json!({}))).unwrap();
        let agent = Agent::new(Uuid::now_v7(), &users.items[0], config, now());
        store.create_agent(&agent, 1).await.unwrap();
        let lease = Lease::new(GrantedLease { agent_id: agent.id, fence: agent.fence });
        Self { store, logs, writer, commits: commits.boxed(), lease }
    }
}

fn delta(bytes: usize) -> EventDrafts {
    let mut drafts = EventDrafts::new(Uuid::nil(), now());
    drafts.push(EventKind::TextDelta, &"x".repeat(bytes));
    drafts
}

#[apply(on_both_databases)]
async fn companies_take_turns_at_the_writer_and_each_keeps_its_order(database: TestDatabase) {
    let IdleWriter { writer, commits, lease, .. } = IdleWriter::on(&database).await;
    let order = Arc::new(Mutex::new(Vec::new()));
    let requests = (0..600).map(|number| (1, number)).chain([(2, 0), (2, 1)]);
    let mut changes = Vec::new();
    for (company, number) in requests {
        let order = order.clone();
        let change = writer.change(&lease, move |change| {
            // So that commits fill up, and put requests back.
            change.events.push(delta(20 * KB));
            order.lock().push((company, number));
            Ok(())
        });
        let change =
            changes.push_mut(CurrentCompany::scope(Some(Uuid::from_u128(company)), change).boxed());
        assert!(change.now_or_never().is_none());
    }

    tokio::spawn(commits);
    assert!(join_all(changes).await.iter().all(Result::is_ok));

    let rest = (2..600).map(|number| (1, number));
    assert_eq!(
        *order.lock(),
        Vec::from_iter([(1, 0), (2, 0), (1, 1), (2, 1)].into_iter().chain(rest))
    );
}

#[apply(on_both_databases)]
async fn a_commit_ends_at_4_mb(database: TestDatabase) {
    let IdleWriter { store, writer, commits, lease, .. } = IdleWriter::on(&database).await;
    let change = |drafts| {
        writer.change(&lease, |change| {
            change.events.push(drafts);
            Ok(())
        })
    };
    let mut changes = join_all(vec![MB; 10].into_iter().map(delta).map(change)).boxed();
    assert!((&mut changes).now_or_never().is_none());

    tokio::spawn(commits);
    changes.await;

    // Each commit has made one chunk.
    let chunks = store.chunks_after(lease.agent_id, 0).await.unwrap().unwrap();
    assert_eq!(chunks.last().unwrap().last_seq, 10);
    assert!(chunks.iter().all(|chunk| chunk.bytes < 5 * MB as u64), "{chunks:?}");
}

#[apply(on_both_databases)]
async fn a_followers_batch_ends_at_64_kb_with_a_filter_or_without(database: TestDatabase) {
    let IdleWriter { logs, writer, commits, lease, .. } = IdleWriter::on(&database).await;
    (0..300).for_each(|_| writer.append(&lease, delta(30 * KB)));
    tokio::spawn(commits);
    writer.change(&lease, |_| Ok(())).await.unwrap();

    for filter in [EventFilter::ALL, EventFilter::ALL.of_kind(EventKind::TextDelta)] {
        let frames = logs.clone().follow(lease.agent_id, 0, filter, FollowUntil::CaughtUp);
        let deltas: Vec<_> =
            frames.await.unwrap().map(|batch| batch.len() / (30 * KB)).collect().await;
        assert_eq!(deltas, [3; 100]);
    }
}

#[apply(on_both_databases)]
async fn a_deleted_agents_rows_go_a_portion_in_each_commit(database: TestDatabase) {
    let IdleWriter { store, writer, commits, lease, .. } = IdleWriter::on(&database).await;
    let empty =
        if database.is_postgres() { "decode('0000000000', 'hex')" } else { "x'0000000000'" };
    let insert = format!(
        "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 1200)
         INSERT INTO chunks (agent_id, first_seq, last_seq, kinds, tasks, events)
         SELECT (SELECT id FROM agents), n, n, 0, 0, {empty} FROM numbers"
    );
    database.execute(&insert).await;
    tokio::spawn(commits);

    for (left, is_due) in [(700, true), (200, true), (0, false)] {
        let delete = writer.change(&lease, |change| {
            change.agent.delete();
            change.must_rearm = true;
            Ok(())
        });
        delete.await.unwrap();

        let chunks = store.chunk_texts(lease.agent_id, &Vec::from_iter(1..=1200)).await.unwrap();
        assert_eq!(chunks.len(), left);
        assert_eq!(!store.next_agents_due().await.unwrap().is_empty(), is_due);
    }
}

#[apply(on_both_databases)]
async fn a_writer_that_never_rests_lets_others_write_and_sees_what_they_wrote(
    database: TestDatabase,
) {
    let IdleWriter { store, writer, commits, lease, .. } = IdleWriter::on(&database).await;
    tokio::spawn(commits);
    let user_id = writer.change(&lease, |change| Ok(change.agent.user_id)).await.unwrap();
    let until_the_clock_moves = async |_| {
        let read_clock =
            || writer.change(&lease, |change| Ok(change.agent.conditions.clock_offset_ms));
        while read_clock().await.unwrap() == 0 {}
    };
    let move_the_clock = async {
        writer.change(&lease, |_| Ok(())).await.unwrap();
        let moved = store.update_user(user_id, |user| {
            user.conditions.clock_offset_ms = 1000;
            Ok(())
        });
        moved.await
    };

    // More requests than a commit takes, so that some always wait.
    let all = join(join_all((0..600).map(until_the_clock_moves)), move_the_clock);
    let (_, moved) = tokio::time::timeout(Duration::from_secs(30), all).await.unwrap();
    moved.unwrap();
}
