//! `inspect`, as a user runs it.

mod finding;
mod following;
mod kept;
mod page;
mod showing;

use std::sync::Arc;

use agents_conformance::client::{AgentClient, Client};
use agents_reference::Embedded;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::process::Command;

use crate::support::binary::{Ended, finish, harness_at};
use crate::support::mutant::{Mutant, on};
use crate::support::proxy::Proxy;
use crate::support::reference::{client, reference};

/// An agent named `Support bot`, behind a proxy that notes what `inspect` sends.
struct Inspected {
    server: Embedded,
    project: Client,
    agent: AgentClient,
    proxy: Proxy,
    /// The method and the route of each request.
    requests: Arc<Mutex<Vec<String>>>,
}

impl Inspected {
    async fn start(defects: &[&str], mutant: Mutant) -> Self {
        let server = reference(defects).await;
        let project = client(server.url(), server.key()).for_user("default");
        let (agent, requests) = (create(&project, "Support bot").await, Arc::default());
        let noted: Arc<Mutex<Vec<String>>> = Arc::clone(&requests);
        let noting = on("* /**")
            .request(move |sent| noted.lock().push(format!("{} {}", sent.method, sent.route)));
        let proxy = Proxy::start(server.url(), noting.and(mutant)).await;
        Self { server, project, agent, proxy, requests }
    }

    /// Runs a task to its end, with the model playing these turns.
    async fn work(&self, text: &str, script: Value) {
        let task = self.agent.send_message(json!({"text": text, "payload": {"script": script}}));
        task.stream().await.unwrap().until(|frame| frame.kind() == "task_finished").await.unwrap();
    }

    fn command(&self, args: &[&str]) -> Command {
        harness_at(&self.proxy.url, self.server.key(), &[&["inspect"], args].concat())
    }

    async fn inspect(&self, args: &[&str]) -> Ended {
        finish(self.command(&[&[self.agent.id()], args].concat())).await
    }

    fn count(&self, route_end: &str) -> usize {
        self.requests.lock().iter().filter(|request| request.ends_with(route_end)).count()
    }
}

async fn create(project: &Client, name: &str) -> AgentClient {
    let budget =
        json!({"cap_micro_usd": 50_000_000, "max_task_micro_usd": 5_000_000, "period": "total"});
    let body = json!({"name": name, "model": "anthropic/claude-sonnet-5", "budget": budget});
    project.agent(project.create_agent(body).read().await.unwrap().id().unwrap())
}

/// With each run of white space as one space.
fn squeezed(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
