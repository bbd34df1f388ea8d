//! Bounded load on nodes that may die, and the audit of all that they promised meanwhile.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use reqwest::Method;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::support::*;

const MOST_TASKS_PER_AGENT: usize = 1000;
/// Unfinished tasks for each agent: enough that it is never idle.
const BACKLOG: usize = 2;
/// After this long with no word, a client tries another node.
const SILENCE: Duration = Duration::from_secs(1);
const PAUSE: Duration = Duration::from_millis(25);
/// Two scripted turns, and the one that follows a tool call.
const CALLS_PER_TASK: usize = 3;

/// A sender and a follower for each agent. Both move from node to node.
pub struct Load {
    nodes: Arc<Mutex<Vec<Client>>>,
    lanes: Vec<Arc<Lane>>,
    enough: CancellationToken,
    senders: JoinSet<()>,
    _followers: JoinSet<()>,
}

struct Lane {
    agent: Agent,
    /// Picks its first node. A busy agent stays on the node that first woke it, so this spreads the agents.
    number: usize,
    nodes: Arc<Mutex<Vec<Client>>>,
    /// The tasks that got a 202.
    acknowledged: Mutex<Vec<String>>,
    /// The events that the follower was sent, as they came.
    seen: Mutex<Vec<Value>>,
}

impl Load {
    pub fn start(agents: Vec<Agent>, nodes: &[Process]) -> Self {
        let nodes = Arc::new(Mutex::new(clients(nodes)));
        let lane = |(number, agent)| Lane {
            agent,
            number,
            nodes: nodes.clone(),
            acknowledged: Mutex::default(),
            seen: Mutex::default(),
        };
        let lanes: Vec<_> = agents.into_iter().enumerate().map(lane).map(Arc::new).collect();
        let enough = CancellationToken::new();
        let senders = lanes.iter().map(|lane| lane.clone().send(enough.clone())).collect();
        let followers = lanes.iter().map(|lane| lane.clone().follow()).collect();
        Self { nodes, lanes, enough, senders, _followers: followers }
    }

    pub fn move_to(&self, nodes: &[Process]) {
        *self.nodes.lock() = clients(nodes);
    }

    /// Waits until each follower has seen a task end that was not yet sent at the call.
    pub async fn progress(&self) {
        let sent: Vec<_> = self.lanes.iter().map(|lane| lane.acknowledged.lock().len()).collect();
        for (lane, sent) in self.lanes.iter().zip(sent) {
            eventually("every agent to go on", async || {
                (lane.count("task_finished") > sent).then_some(())
            })
            .await;
        }
    }

    /// How many model calls were cut off and made again.
    pub fn interruptions(&self) -> usize {
        let is_interruption = |event: &&Value| event["data"]["code"] == "call_interrupted";
        self.lanes.iter().map(|lane| lane.seen.lock().iter().filter(is_interruption).count()).sum()
    }

    /// Stops sending, lets the work end, and checks every promise. Returns the number of tasks.
    pub async fn audit(self, node: &Client) -> usize {
        self.enough.cancel();
        timeout(PATIENCE, self.senders.join_all()).await.unwrap();
        join_all(self.lanes.iter().map(|lane| lane.audit(lane.agent.on(node))))
            .await
            .into_iter()
            .sum()
    }
}

fn clients(nodes: &[Process]) -> Vec<Client> {
    nodes.iter().map(|node| node.at("")).collect()
}

impl Lane {
    fn agent_on(&self, attempt: usize) -> Agent {
        let nodes = self.nodes.lock();
        self.agent.on(&nodes[(self.number + attempt) % nodes.len()])
    }

    fn count(&self, kind: &str) -> usize {
        self.seen.lock().iter().filter(|event| event["kind"] == kind).count()
    }

    /// Sends each task until it gets a 202, under one idempotency key, as a careful client does.
    async fn send(self: Arc<Self>, enough: CancellationToken) {
        let talk = json!({"text": "tok ", "deltas": 3, "delay_ms": 100});
        let deliver = json!({"calls": [call("deliver", json!({"title": "Note", "text": "hi"}))]});
        let mut attempts = 0..;
        for number in 0..MOST_TASKS_PER_AGENT {
            loop {
                sleep(PAUSE).await;
                if enough.is_cancelled() {
                    return;
                } else if number < self.count("task_finished") + BACKLOG {
                    break;
                }
            }
            let task = with(
                script(json!([talk, deliver])),
                json!({"idempotency_key": number.to_string()}),
            );
            let answer = loop {
                let request =
                    self.agent_on(attempts.next().unwrap()).request(Method::POST, "/tasks");
                match Answer::try_to(request.json(&task).timeout(SILENCE)).await {
                    Ok(answer) if answer.status != 503 => break answer.ok(),
                    _ => sleep(PAUSE).await,
                }
            };
            self.acknowledged.lock().push(answer["task"]["id"].text().to_owned());
        }
    }

    /// Resumes from its last event whenever a stream breaks or falls silent, and after each task's end.
    async fn follow(self: Arc<Self>) {
        let mut last_id = 0;
        for attempt in 0.. {
            let request = self
                .agent_on(attempt)
                .request(Method::GET, "/events")
                .header("last-event-id", last_id);
            if let Ok(Ok(mut stream)) = timeout(SILENCE, Stream::open(request)).await {
                while let Ok(Some(frame)) = timeout(SILENCE, stream.frame()).await {
                    last_id = frame.id.unwrap();
                    self.seen.lock().push(frame.data);
                    if frame.event.unwrap() == "task_finished" {
                        break;
                    }
                }
            }
            sleep(PAUSE).await;
        }
    }

    async fn audit(&self, agent: Agent) -> usize {
        let cap = agent.settled().await["budget"]["cap_micro_usd"].int();
        let (board, log) = (agent.board().await, agent.events("").await);

        let sent =
            board.iter().filter(|task| task["source"] == "api").map(|task| task["id"].text());
        let acknowledged = self.acknowledged.lock().clone();
        assert_eq!(BTreeSet::from_iter(sent), acknowledged.iter().map(String::as_str).collect());
        board.iter().for_each(|task| audit_task(task, &log));
        assert!(agent.audited_spend().await <= cap);

        assert_eq!(column(&log, "/seq"), Value::from_iter(1..=log.len()));
        eventually("the follower", async || (self.seen.lock().len() >= log.len()).then_some(()))
            .await;
        assert!(*self.seen.lock() == log, "the follower's events are not the log's");
        board.len()
    }
}

/// It started once and ended once, and each call that finished was metered once.
fn audit_task(task: &Value, log: &[Value]) {
    let data = |kind: &str| -> Vec<&Value> {
        let events =
            log.iter().filter(|event| event["task_id"] == task["id"] && event["kind"] == kind);
        events.map(|event| &event["data"]).collect()
    };
    assert_eq!(data("task_started").len(), 1, "{task}");
    assert_eq!(column(data("task_finished"), "/status"), json!([task["status"]]), "{task}");
    let calls = data("usage");
    assert_eq!(
        task["spent_micro_usd"],
        calls.iter().map(|call| call["costMicroUsd"].int()).sum::<i64>()
    );
    match (task["status"].text(), task["source"].text()) {
        ("done", "api") => {
            assert_eq!((calls.len(), data("delivered").len()), (CALLS_PER_TASK, 1), "{task}")
        }
        ("done", _) => assert_eq!(calls.len(), 1, "{task}"),
        (status, _) => assert_eq!(status, "braked", "{task}"),
    }
}
