//! Redis Streams, with `appendfsync always` and `MAXLEN ~ 20000`.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use agents_conformance::report::bench::amount;
use anyhow::{Context, Result};
use futures_util::future::try_join_all;
use memchr::memmem;
use tempfile::TempDir;
use tokio::time::{Instant, sleep_until};

use super::workloads::{Peer, PeerLog};
use crate::event::{self, EVENTS, RETAINED, next_offset};
use crate::followers::{Deliveries, FOLLOWERS, TRICKLE_FOLLOWERS, with_followers};
use crate::plan::{MANY_LOGS, Plan, Workload};
use crate::process::ServerProcess;
use crate::protocol::{RedisConnection, command};
use crate::results::Results;

/// No snapshot or rewrite forks in mid-run, and nodes are large enough to hold many events.
const SETTINGS: &str = "--appendonly yes --appendfsync always --auto-aof-rewrite-percentage 0 --stream-node-max-bytes 32768";

/// For each log, in a round of a trickle.
const TRICKLE_EVENTS: u64 = 480;

pub struct Redis {
    process: ServerProcess,
    _data: TempDir,
}

pub struct RedisLog {
    connection: RedisConnection,
    key: String,
    /// An `XADD`, up to its event.
    xadd: Vec<u8>,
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
        if !plan.has(Workload::FanOut) && !plan.has(Workload::FanOutDelay) {
            return Ok(());
        }
        let mut log = self.full_log(usize::MAX).await?;
        let (deliveries, key) = (Deliveries::default(), log.key.clone());
        let followers = (0..FOLLOWERS).map(|_| self.follow(&key, &deliveries));
        let produce = async |events, pause_ms| {
            if pause_ms == 0 {
                return log.append(events).await;
            }
            for _ in 0..events {
                tokio::time::sleep(Duration::from_millis(pause_ms)).await;
                log.send([&*event::json()]).await?;
            }
            Ok(())
        };
        let work = deliveries.measure_fan_out((Self::NAME, "XREAD BLOCK"), plan, results, produce);
        with_followers(followers, work).await
    }

    /// The followers' delay while a thousand logs gain `rate` events a second in all. That may be more than Redis takes
    /// one at a time, so each producer sends all that has come due as one pipeline.
    pub async fn measure_trickle_delay(
        &self,
        rate: f64,
        plan: &Plan,
        results: &mut Results,
    ) -> Result<()> {
        let mut logs = Vec::new();
        for number in MANY_LOGS..2 * MANY_LOGS {
            let is_followed = logs.len() < TRICKLE_FOLLOWERS;
            logs.push(if is_followed {
                self.full_log(number).await?
            } else {
                self.log(number).await?
            });
        }
        let keys: Vec<_> = logs[..TRICKLE_FOLLOWERS].iter().map(|log| log.key.clone()).collect();
        let (deliveries, mut reached) = (Deliveries::default(), 0.0);
        let followers = keys.iter().map(|key| self.follow(key, &deliveries));
        let pause = Duration::from_secs_f64(MANY_LOGS as f64 / rate);
        let round = async || {
            let began = Instant::now();
            let producers = logs.iter_mut().enumerate().map(|(index, log)| {
                let first = began + pause.mul_f64(index as f64 / MANY_LOGS as f64);
                log.trickle(first, pause, index < TRICKLE_FOLLOWERS)
            });
            try_join_all(producers).await?;
            let events = TRICKLE_EVENTS * MANY_LOGS as u64;
            reached = events as f64 / began.elapsed().as_secs_f64();
            Ok(events)
        };
        let delays = with_followers(followers, deliveries.delays(plan, round)).await?;
        let setting = format!("{} events a second", amount(reached));
        results.add(Workload::TrickleDelay, Self::NAME, &setting, delays);
        Ok(())
    }

    async fn full_log(&self, number: usize) -> Result<RedisLog> {
        let mut log = self.log(number).await?;
        log.append(RETAINED).await.map(|()| log)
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

impl RedisLog {
    async fn send(&mut self, events: impl IntoIterator<Item = &str>) -> Result<()> {
        let (mut commands, mut count) = (Vec::new(), 0);
        for event in events {
            [&self.xadd, event.as_bytes(), b"\r\n"].iter().for_each(|part| commands.extend(*part));
            count += 1;
        }
        self.head += count as u64;
        self.connection.send(&commands, count).await.map(drop)
    }

    /// An event comes due at `first` and after each `pause`. It is stamped only as it is sent.
    async fn trickle(&mut self, first: Instant, pause: Duration, is_stamped: bool) -> Result<()> {
        let mut sent = 0;
        while sent < TRICKLE_EVENTS {
            sleep_until(first + pause * sent as u32).await;
            let due = (first.elapsed().div_duration_f64(pause) as u64 + 1)
                .clamp(sent + 1, TRICKLE_EVENTS);
            if is_stamped {
                let events: Vec<_> = (sent..due).map(|_| event::json()).collect();
                self.send(events.iter().map(String::as_str)).await?;
            } else {
                self.append(due - sent).await?;
            }
            sent = due;
        }
        Ok(())
    }
}

impl Peer for Redis {
    const NAME: &str = "Redis";
    type Log = RedisLog;

    async fn log(&self, number: usize) -> Result<RedisLog> {
        let key = format!("log{number}");
        let connection = RedisConnection::connect(self.process.address).await?;
        // Ids are `0-1`, `0-2` and so on.
        let (most, event) = (RETAINED.to_string(), event::json());
        let mut xadd = command(&["XADD", &key, "MAXLEN", "~", &most, "0-*", "e", &event]);
        xadd.truncate(xadd.len() - event.len() - "\r\n".len());
        Ok(RedisLog { connection, xadd, key, head: 0, offset: 0 })
    }
}

impl PeerLog for RedisLog {
    async fn append(&mut self, events: u64) -> Result<()> {
        self.send(EVENTS.take(events)).await
    }

    async fn read(&mut self, events: u64) -> Result<u64> {
        let from =
            format!("0-{}", self.head - RETAINED + next_offset(&mut self.offset, events) + 1);
        let range = command(&["XRANGE", &self.key, &from, "+", "COUNT", &events.to_string()]);
        self.connection.send(&range, 1).await.map(event::count)
    }
}
