//! The loads. Each function sets one up, which is not timed, and returns the work that is.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use axum::Router;
use bytes::Bytes;
use chrono::{SecondsFormat, TimeDelta, Utc};
use clap::ValueEnum;
use futures_util::FutureExt;
use futures_util::future::{LocalBoxFuture, try_join_all};
use reqwest::Method;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpSocket, TcpStream};
use tokio::time::sleep;

use super::company::{Company, serve, succeed};
use super::database;
use crate::protocol::request;
use crate::reference::{KEY, Reference};

/// How long a load that has no end of its own is kept up. It spans a notification's time-out and three renewals of a lease.
const KEPT_UP: Duration = Duration::from_secs(12);

type Work = LocalBoxFuture<'static, Result<()>>;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Load {
    Payloads,
    Followers,
    Transcripts,
    Spend,
    Schedules,
    SlowTasks,
    Notifications,
    Metadata,
    Connections,
}

impl Load {
    pub fn title(self) -> &'static str {
        self.title_and_size().0
    }

    pub fn size(self) -> usize {
        self.title_and_size().1
    }

    fn title_and_size(self) -> (&'static str, usize) {
        match self {
            Self::Payloads => ("Tasks with 2 MB of integers, listed; half as many running", 50),
            Self::Followers => ("Stalled followers of 30 KB deltas", 300),
            Self::Transcripts => ("Running tasks with transcripts of 1.3 MB", 936),
            Self::Spend => ("Tasks in each of four `spend?by=task` at once", 1_000_000),
            Self::Schedules => ("Every-minute schedules, after a week's downtime", 2500),
            Self::SlowTasks => ("Slow tasks", 4100),
            Self::Notifications => ("Notifications to a subscriber that hangs", 1000),
            Self::Metadata => ("Agents with 2 MB of metadata, in a task of 40 turns", 1),
            Self::Connections => ("Silent or half-sent connections, under `ulimit -n 1024`", 1100),
        }
    }

    /// Starts the server too.
    pub async fn set_up(self, reference: &mut Reference, size: usize) -> Result<Work> {
        reference
            .options
            .extend((self == Self::Notifications).then(|| "--allow-private-callbacks".to_owned()));
        reference.open_files = (self == Self::Connections).then_some(1024);
        reference.add_node().await?;
        let company = client_of(reference)?;
        match self {
            Self::Payloads => payloads(company, size).await,
            Self::Followers => followers(company, size).await,
            Self::Transcripts => transcripts(company, size).await,
            Self::Spend => spend(company, reference, size).await,
            Self::Schedules => schedules(company, reference, size).await,
            Self::SlowTasks => slow_tasks(company, size).await,
            Self::Notifications => notifications(company, size).await,
            Self::Metadata => metadata(company, size).await,
            Self::Connections => Ok(connections(company.address, size).boxed_local()),
        }
    }
}

fn client_of(reference: &Reference) -> Result<Company> {
    Company::new(reference.nodes[0].address, KEY, usize::MAX)
}

fn task(payload: Value) -> Bytes {
    json!({"text": "Follow the script.", "payload": payload}).to_string().into()
}

fn run_on_each(company: Company, agents: Vec<String>, task: Bytes) -> Work {
    Box::pin(async move {
        company.send_to_each(&agents, &task).await?;
        company.wait_for_each(&agents, 1).await
    })
}

async fn payloads(company: Company, size: usize) -> Result<Work> {
    let task = task(json!({"script": [{"delay_ms": 3000}], "numbers": vec![7; 1_000_000]}));
    let (holder, runners) =
        (company.agent().await?, company.agents(size.div_ceil(2), json!({})).await?);
    company.call(Method::PATCH, &holder, &json!({"paused": true})).await?;
    Ok(Box::pin(async move {
        company.send_to_each(&vec![holder.clone(); size], &task).await?;
        let mut query = Some(String::new());
        while let Some(cursor) = query {
            let request =
                company.request(Method::GET, &format!("{holder}/tasks?limit=200{cursor}"));
            let page = succeed(request).await?.text().await?;
            // Parsing the payloads would make the client the slower side.
            let next =
                page.rsplit_once(r#""next_cursor":""#).and_then(|(_, rest)| rest.split('"').next());
            query = next.map(|next| format!("&cursor={next}"));
        }
        run_on_each(company, runners, task).await
    }))
}

async fn followers(company: Company, size: usize) -> Result<Work> {
    let task = task(json!({"script": vec![json!({"text": "x".repeat(30_000)}); 60]}));
    let agent = company.agent().await?;
    let ten_times = vec![agent.clone(); 10];
    company.send_to_each(&ten_times, &task).await?;
    company.wait_for_each(&ten_times[..1], 10).await?;
    let headers = format!("authorization: Bearer {KEY}\r\naccept: text/event-stream\r\n");
    let follow = request("GET", &format!("{agent}/events?kind=text_delta"), &headers, "");
    Ok(Box::pin(async move {
        let mut followers = Vec::new();
        for _ in 0..size {
            let follower = followers.push_mut(connect_and_send(company.address, &follow).await?);
            let mut status = [0; 12];
            follower.peek(&mut status).await?;
            ensure!(&status == b"HTTP/1.1 200", "a follower was refused");
        }
        company.send_to_each(&ten_times, &task).await?;
        company.wait_for_each(&ten_times[..1], 20).await?;
        sleep(KEPT_UP / 4).await;
        Ok(())
    }))
}

async fn transcripts(company: Company, size: usize) -> Result<Work> {
    let mut turns = vec![json!({"text": "x".repeat(1000), "deltas": 32}); 41];
    turns.push(json!({"delay_ms": 200}));
    let agents = company.agents(size, json!({})).await?;
    Ok(run_on_each(company, agents, task(json!({"script": turns}))))
}

async fn spend(company: Company, reference: &Reference, size: usize) -> Result<Work> {
    let path = company.agent().await? + "/spend?by=task";
    database::add_charges(reference, size).await?;
    Ok(Box::pin(async move {
        let read = async |_| {
            let (mut answer, mut objects) =
                (succeed(company.request(Method::GET, &path)).await?, 0);
            while let Some(part) = answer.chunk().await? {
                objects += memchr::memchr_iter(b'{', &part).count();
            }
            ensure!(objects == size + 2, "the answer does not have a group for each task");
            Ok(())
        };
        try_join_all((0..4).map(read)).await.map(drop)
    }))
}

async fn schedules(company: Company, reference: &mut Reference, size: usize) -> Result<Work> {
    // Stands in until the server is down, so that nothing fires before.
    const RARELY: &str = "0 0 29 2 *";
    let entries = vec![json!({"cron": RARELY, "text": "Tick."}); size.min(100)];
    let agents = company.agents(size.div_ceil(100), json!({"schedule": entries})).await?;
    let first = company.get(&agents[0]).await?;
    let armed = first["agent"]["next_wake_at"].as_str().context("no wake is armed")?;

    reference.nodes.clear();
    let a_week_ago =
        (Utc::now() - TimeDelta::weeks(1)).to_rfc3339_opts(SecondsFormat::Millis, true);
    let update = format!(
        "UPDATE agent_configs SET config = REPLACE(config, '{RARELY}', '* * * * *');
         UPDATE agents SET due_at = 0, state = REPLACE(state, '{armed}', '{a_week_ago}')"
    );
    database::execute(reference, update).await?;
    reference.add_node().await?;

    let company = client_of(reference)?;
    Ok(Box::pin(async move {
        company.wait_for_each(&agents, size.min(100)).await?;
        let board = company.get(&format!("{}/tasks?limit=200", agents[0])).await?;
        let mut tasks = board["items"].as_array().into_iter().flatten();
        ensure!(tasks.any(|task| task["missed_fires"] == 10_000), "no missed fires were counted");
        Ok(())
    }))
}

async fn slow_tasks(company: Company, size: usize) -> Result<Work> {
    let agents = company.agents(size, json!({})).await?;
    Ok(Box::pin(async move {
        company.send_to_each(&agents, &task(json!({"script": [{"delay_ms": 290_000}]}))).await?;
        sleep(KEPT_UP).await;
        Ok(())
    }))
}

async fn notifications(company: Company, size: usize) -> Result<Work> {
    let agents = company.agents(size, json!({})).await?;
    company.subscribe(&serve(Router::new().fallback(std::future::pending::<()>)).await?).await?;
    Ok(Box::pin(async move {
        run_on_each(company, agents, task(Value::Null)).await?;
        sleep(KEPT_UP).await;
        Ok(())
    }))
}

async fn metadata(company: Company, size: usize) -> Result<Work> {
    let entries = (0..100_000).map(|number| (format!("key{number:06}"), "value"));
    let agents = company.agents(size, json!({"metadata": entries.collect::<Value>()})).await?;
    Ok(run_on_each(company, agents, task(json!({"script": vec![json!({"text": "Next."}); 40]}))))
}

async fn connections(address: SocketAddr, size: usize) -> Result<()> {
    let half_a_body =
        request("POST", "/v1/users", &format!("authorization: Bearer {KEY}\r\n"), "{}");
    let beginnings = [
        b"".as_slice(),
        b"GET /v1/agents HTTP/1.1\r\nhost: loc",
        &half_a_body[..half_a_body.len() - 1],
    ];
    let mut open = Vec::new();
    for beginning in beginnings.into_iter().cycle().take(size) {
        open.push(connect_and_send(address, beginning).await?);
    }
    sleep(KEPT_UP).await;
    Ok(())
}

/// Its receive buffer is small, since the client and the server share one kernel's memory for sockets.
async fn connect_and_send(address: SocketAddr, bytes: &[u8]) -> Result<TcpStream> {
    let socket = TcpSocket::new_v4()?;
    socket.set_recv_buffer_size(32 * 1024)?;
    let mut connection = socket.connect(address).await?;
    connection.write_all(bytes).await?;
    Ok(connection)
}
