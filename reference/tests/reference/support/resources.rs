//! Child projects and agents, and the steps that most tests take with them.

use std::ops::Deref;

use super::{Client, Json, Value, eventually, json, with};

/// The one model with a published price, and the only one served outside `asap`.
pub const GLM: &str = "zai-org/GLM-5.2-FP8";
/// Its price is unknown until its first call.
pub const SONNET: &str = "anthropic/claude-sonnet-5";
/// More micro-USD than any test spends.
pub const PLENTY: i64 = 1_000_000_000;

/// A client at `/v1/users/:id`.
#[derive(Clone)]
pub struct Project {
    pub client: Client,
    pub id: String,
}

/// A client at `/v1/users/:user_id/agents/:id`.
#[derive(Clone)]
pub struct Agent {
    pub client: Client,
    pub id: String,
}

pub fn budget(cap: i64, ceiling: i64, period: &str) -> Value {
    json!({"cap_micro_usd": cap, "max_task_micro_usd": ceiling, "period": period})
}

/// The body that creates a GLM agent with plenty of money, and `changes`.
pub fn new_agent(changes: Value) -> Value {
    with(json!({"name": "Ada", "model": GLM, "budget": budget(PLENTY, PLENTY, "total")}), changes)
}

/// The body of a task whose turns the simulated model plays.
pub fn script(turns: Value) -> Value {
    json!({"text": "Follow the script.", "payload": {"script": turns}})
}

impl Client {
    pub async fn project(&self) -> Project {
        let id = self.at("/v1/users").post("", json!({})).await.ok()["id"].text().to_owned();
        Project { client: self.at(format!("/v1/users/{id}")), id }
    }

    /// [`new_agent`], in a child project of its own.
    pub async fn agent(&self, changes: Value) -> Agent {
        self.project().await.agent(changes).await
    }
}

impl Project {
    pub async fn agent(&self, changes: Value) -> Agent {
        let created = self.post("/agents", new_agent(changes)).await.ok();
        let id = created["agent"]["id"].text().to_owned();
        Agent { client: self.at(format!("{}/agents/{id}", self.path)), id }
    }

    /// A client at its control routes.
    pub fn control(&self) -> Client {
        self.at(format!("/_control/users/{}", self.id))
    }
}

impl Agent {
    /// Returns the task's id.
    pub async fn send(&self, task: Value) -> String {
        self.post("/tasks", task).await.ok()["task"]["id"].text().to_owned()
    }

    pub async fn task(&self, id: &str) -> Value {
        self.get(&format!("/tasks/{id}")).await.ok()["task"].take()
    }

    pub async fn ended(&self, id: &str) -> Value {
        let has_ended = |task: &Value| !task["ended_at"].is_null();
        eventually("the task to end", async || Some(self.task(id).await).filter(has_ended)).await
    }

    /// Sends a task, and returns it once it has ended.
    pub async fn run(&self, task: Value) -> Value {
        self.ended(&self.send(task).await).await
    }

    /// Every event that passes `filter`, a query string.
    pub async fn events(&self, filter: &str) -> Vec<Value> {
        let mut events: Vec<Value> = Vec::new();
        loop {
            let after = events.last().map_or(0, |event| event["seq"].int());
            let page = self.items(&format!("/events?after={after}&limit=1000&{filter}")).await;
            if page.is_empty() {
                return events;
            }
            events.extend(page);
        }
    }
}

impl Deref for Project {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl Deref for Agent {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}
