//! Child projects and agents, and the steps that most tests take with them.

use std::ops::Deref;

use chrono::DateTime;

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
    with(
        json!({"name": "triage", "model": GLM, "budget": budget(PLENTY, PLENTY, "total")}),
        changes,
    )
}

/// The body of a task whose turns the simulated model plays.
pub fn script(turns: Value) -> Value {
    json!({"text": "Follow the script.", "payload": {"script": turns}})
}

/// A task of one turn, which writes this many `text_delta` events.
pub fn chatter(deltas: usize) -> Value {
    script(json!([{"text": "tok ", "deltas": deltas}]))
}

/// A tool call, for a turn of a script.
pub fn call(name: &str, arguments: Value) -> Value {
    json!({"name": name, "arguments": arguments})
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
    /// The same child project, through another node.
    pub fn on(&self, node: &Client) -> Self {
        Self { client: node.at(&self.path), id: self.id.clone() }
    }

    pub async fn agent(&self, changes: Value) -> Agent {
        let created = self.post("/agents", new_agent(changes)).await.ok();
        let id = created["agent"]["id"].text().to_owned();
        Agent { client: self.at(format!("{}/agents/{id}", self.path)), id }
    }

    pub async fn set_status(&self, status: &str) {
        assert_eq!(self.patch("", json!({"status": status})).await.ok()["status"], status);
    }

    /// A client at its control routes.
    pub fn control(&self) -> Client {
        self.at(format!("/_control/users/{}", self.id))
    }

    /// Moves its clock forward.
    pub async fn advance(&self, millis: i64) {
        self.control().post("/clock", json!({"advance_ms": millis})).await.ok();
    }

    /// Moves its clock forward to an instant, or a moment past it.
    pub async fn travel_to(&self, instant: &str) {
        let millis = |text: &str| DateTime::parse_from_rfc3339(text).unwrap().timestamp_millis();
        let conditions = self.control().get("").await.ok();
        self.advance(millis(instant) - millis(conditions["now"].text())).await;
    }
}

impl Agent {
    /// The same agent, through another node or a restarted one.
    pub fn on(&self, node: &Client) -> Self {
        Self { client: node.at(&self.path), id: self.id.clone() }
    }

    pub async fn read(&self) -> Value {
        self.get("").await.ok()["agent"].take()
    }

    /// Its record, once no task of its is queued or running.
    pub async fn settled(&self) -> Value {
        let is_busy = |task: &Value| matches!(task["status"].text(), "queued" | "running");
        let is_clear = async || (!self.board().await.iter().any(is_busy)).then_some(());
        eventually("the board to clear", is_clear).await;
        self.read().await
    }

    pub async fn pause(&self, is_paused: bool) {
        self.patch("", json!({"paused": is_paused})).await.ok();
    }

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

    pub async fn reaches(&self, id: &str, status: &str) {
        eventually(status, async || (self.task(id).await["status"] == status).then_some(())).await;
    }

    /// Sends a task that asks a question, and returns its id once it waits for the reply.
    pub async fn park(&self) -> String {
        let ask = call("message_user", json!({"text": "May I?"}));
        let id = self.send(script(json!([{"calls": [ask]}]))).await;
        self.reaches(&id, "waiting").await;
        id
    }

    pub async fn cancel(&self, id: &str) -> Value {
        self.post(&format!("/tasks/{id}/cancel"), json!({})).await.ok()["task"].take()
    }

    /// Every task, newest first.
    pub async fn board(&self) -> Vec<Value> {
        let (mut tasks, mut cursor) = (Vec::new(), String::new());
        loop {
            let page = self.get(&format!("/tasks?limit=200{cursor}")).await.ok();
            tasks.extend_from_slice(page["items"].list());
            let Some(next) = page["next_cursor"].as_str() else { return tasks };
            cursor = format!("&cursor={next}");
        }
    }

    /// What it has spent, on which the meter, the split by task and the board must agree.
    pub async fn audited_spend(&self) -> i64 {
        let sum =
            |rows: &[Value], field: &str| rows.iter().map(|row| row[field].int()).sum::<i64>();
        let metered = self.get("/spend").await.ok()["spent_micro_usd"].int();
        assert_eq!(
            sum(self.get("/spend?by=task").await.ok()["groups"].list(), "micro_usd"),
            metered
        );
        assert_eq!(sum(&self.board().await, "spent_micro_usd"), metered);
        metered
    }

    /// The `data` of a task's events of one kind.
    pub async fn data(&self, task: &Value, kind: &str) -> Vec<Value> {
        let events = self.events(&format!("task={}&kind={kind}", task["id"].text())).await;
        events.into_iter().map(|mut event| event["data"].take()).collect()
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
