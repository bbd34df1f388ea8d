//! One agent, and a connection to it.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

use crate::event::{MARK, RANDOM_CHARACTERS, RETAINED};
use crate::protocol::{HttpConnection, request};

pub const KEY: &str = "nv_sk_benchmark";
pub const MODEL: &str = "bench/model";
const AGENTS: &str = "/v1/users/me/agents";
const UNLIMITED: i64 = 1 << 60;

pub struct Agent {
    pub connection: HttpConnection,
    pub path: String,
    /// The `seq` below its oldest event, as of the last [`Agent::head`].
    pub floor: u64,
    pub offset: u64,
}

/// A task for the simulated model.
#[derive(Clone, Copy)]
pub struct Script {
    pub turns: u64,
    pub deltas: u64,
    pub delay_ms: u64,
}

impl Script {
    /// As many deltas as a turn's output ceiling allows.
    pub const FULL_TURN: u64 = 480;
    /// Enough to fill a log.
    pub const FILL: Self =
        Self { turns: RETAINED / Self::FULL_TURN + 1, deltas: Self::FULL_TURN, delay_ms: 0 };
}

impl Agent {
    pub async fn create(address: SocketAddr) -> Result<Self> {
        let connection = HttpConnection::connect(address).await?;
        let mut agent = Self { connection, path: AGENTS.to_owned(), floor: 0, offset: 0 };
        let created = agent.call("POST", "", &Self::body()).await?;
        agent.path = format!("{AGENTS}/{}", id_of(created, "agent")?);
        Ok(agent)
    }

    pub fn body() -> Value {
        let budget =
            json!({"cap_micro_usd": UNLIMITED, "max_task_micro_usd": UNLIMITED, "period": "total"});
        json!({"name": "bench", "model": MODEL, "budget": budget, "limits": {"maxTurnsPerTask": 1000}})
    }

    pub fn request(&self, method: &str, path: &str, body: &Value) -> Vec<u8> {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        self.request_with(method, path, &body)
    }

    /// `path` follows the agent's own, unless it begins with `/v1`.
    pub fn request_with(&self, method: &str, path: &str, body: &str) -> Vec<u8> {
        let base = if path.starts_with("/v1") { "" } else { &self.path };
        let headers = format!("authorization: Bearer {KEY}\r\n");
        request(method, &format!("{base}{path}"), &headers, body)
    }

    pub async fn call(&mut self, method: &str, path: &str, body: &Value) -> Result<Value> {
        let request = self.request(method, path, body);
        Ok(serde_json::from_slice(self.connection.send(&request).await?)?)
    }

    /// Returns the task's id.
    pub async fn send(&mut self, script: Script) -> Result<String> {
        let turn = |_| json!({"text": MARK, "random_characters": RANDOM_CHARACTERS, "deltas": script.deltas, "delay_ms": script.delay_ms});
        let turns: Vec<_> = (0..script.turns).map(turn).collect();
        let body = json!({"text": "bench", "payload": {"script": turns}});
        id_of(self.call("POST", "/tasks", &body).await?, "task")
    }

    /// Waits on the log, which costs the server less than a reading of the task and its script.
    pub async fn wait_for(&mut self, task_id: &str, poll: Duration) -> Result<()> {
        let path = format!("/events?kind=task_finished&task={task_id}");
        loop {
            match self.call("GET", &path, &Value::Null).await?["items"].get(0) {
                Some(finished) if finished["data"]["status"] == "done" => return Ok(()),
                Some(finished) => bail!("a task did not end well: {finished}"),
                None => tokio::time::sleep(poll).await,
            }
        }
    }

    /// The newest `seq` of a full log.
    pub async fn head(&mut self) -> Result<u64> {
        let page = self.call("GET", "/events?limit=1", &Value::Null).await?;
        self.floor = page["earliest_seq"].as_u64().context("no earliest_seq")? - 1;
        Ok(self.floor + RETAINED)
    }

    /// A new connection that follows the text from `after` on.
    pub async fn follower(&self, address: SocketAddr, after: u64) -> Result<HttpConnection> {
        let mut connection = HttpConnection::connect(address).await?;
        let headers = format!("authorization: Bearer {KEY}\r\naccept: text/event-stream\r\n");
        let path = format!("{}/events?kind=text_delta&after={after}", self.path);
        connection.send(&request("GET", &path, &headers, "")).await?;
        Ok(connection)
    }
}

pub fn id_of(answer: Value, record: &str) -> Result<String> {
    Ok(answer[record]["id"].as_str().context("no id")?.to_owned())
}
