//! Redis Streams, with `appendfsync always` and `MAXLEN ~ 20000`.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use memchr::memmem;
use tempfile::TempDir;

use super::workloads::{Peer, PeerLog};
use crate::event::{self, RETAINED, next_offset};
use crate::followers::{Deliveries, FOLLOWERS, with_followers};
use crate::plan::{Plan, Workload};
use crate::process::ServerProcess;
use crate::protocol::{RedisConnection, command};
use crate::results::Results;

/// No snapshot or rewrite forks in mid-run, and nodes are large enough to hold many events.
const SETTINGS: &str = "--appendonly yes --appendfsync always --auto-aof-rewrite-percentage 0 --stream-node-max-bytes 32768";

pub struct Redis {
    process: ServerProcess,
    _data: TempDir,
}

pub struct RedisLog {
    connection: RedisConnection,
    key: String,
    append: Vec<u8>,
    head: u64,
    offset: u64,
}

impl Redis {
    pub async fn start(installed: &Path) -> Result<Self> {
        let data = tempfile::tempdir()?;
        let process = ServerProcess::start("KILL", |address| {
            let mut redis = Command::new(installed.join("conda/bin/redis-server"));
            redis.args(["--bind", "127.0.0.1", "--port", &address.port().to_string()]);
            redis.args(["--save", ""]).args(SETTINGS.split(' ')).current_dir(&data);
            redis
        });
        Ok(Self { process: process.await?, _data: data })
    }

    pub async fn measure_fan_out(&self, plan: &Plan, results: &mut Results) -> Result<()> {
        if !plan.has(Workload::FanOut) {
            return Ok(());
        }
        let mut log = self.log(usize::MAX).await?;
        log.append(RETAINED).await?;
        let (deliveries, key) = (Deliveries::default(), log.key.clone());
        let followers = (0..FOLLOWERS).map(|_| self.follow(&key, &deliveries));
        let work = deliveries.measure_fan_out(plan, async |events, pause_ms| {
            if pause_ms == 0 {
                return log.append(events).await;
            }
            for _ in 0..events {
                tokio::time::sleep(Duration::from_millis(pause_ms)).await;
                log.connection.send(&xadd(&key), 1).await?;
            }
            Ok(())
        });
        let (rates, delay) = with_followers(followers, work).await?;
        results.add(Workload::FanOut, Self::NAME, &format!("XREAD BLOCK; {delay}"), rates);
        Ok(())
    }

    async fn follow(&self, key: &str, deliveries: &Deliveries) -> Result<()> {
        let mut connection = RedisConnection::connect(self.process.address).await?;
        let mut after = format!("0-{RETAINED}");
        loop {
            let read = command(&["XREAD", "COUNT", "1000", "BLOCK", "0", "STREAMS", key, &after]);
            let reply = connection.send(&read, 1).await?;
            deliveries.record(reply);
            let last_id = &reply[memmem::rfind(reply, b"\r\n0-").context("no id")? + 2..];
            after = str::from_utf8(last_id)?.lines().next().unwrap_or_default().to_owned();
        }
    }
}

/// Ids are `0-1`, `0-2` and so on.
fn xadd(key: &str) -> Vec<u8> {
    command(&["XADD", key, "MAXLEN", "~", &RETAINED.to_string(), "0-*", "e", &event::json()])
}

impl Peer for Redis {
    const NAME: &str = "Redis";
    type Log = RedisLog;

    async fn log(&self, number: usize) -> Result<RedisLog> {
        let key = format!("log{number}");
        let connection = RedisConnection::connect(self.process.address).await?;
        Ok(RedisLog { connection, append: xadd(&key), key, head: 0, offset: 0 })
    }
}

impl PeerLog for RedisLog {
    async fn append(&mut self, events: u64) -> Result<()> {
        self.head += events;
        self.connection.send(&self.append.repeat(events as usize), events as usize).await.map(drop)
    }

    async fn read(&mut self, events: u64) -> Result<u64> {
        let from =
            format!("0-{}", self.head - RETAINED + next_offset(&mut self.offset, events) + 1);
        let range = command(&["XRANGE", &self.key, &from, "+", "COUNT", &events.to_string()]);
        self.connection.send(&range, 1).await.map(event::count)
    }
}
