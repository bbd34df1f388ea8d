//! Redis Streams, with `appendfsync always` and `MAXLEN ~ 20000`.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use memchr::memmem;
use tempfile::TempDir;

use super::{Peer, PeerLog};
use crate::event::{self, RETAINED};
use crate::figures::{Figures, Workload};
use crate::load::{Audience, FAN_OUT_BURST, FAN_OUT_PACED, FOLLOWERS, Plan, followed, next_offset};
use crate::process::Process;
use crate::wire::{Resp, command};

/// No snapshot or rewrite forks in mid-run, and nodes are large enough to hold many events.
const SETTINGS: &str = "--appendonly yes --appendfsync always --auto-aof-rewrite-percentage 0 --stream-node-max-bytes 32768";

pub struct Redis {
    process: Process,
    _data: TempDir,
}

pub struct Stream {
    connection: Resp,
    key: String,
    append: Vec<u8>,
    head: u64,
    offset: u64,
}

impl Redis {
    pub async fn start(installed: &Path) -> Result<Self> {
        let data = tempfile::tempdir()?;
        let process = Process::start("KILL", |address| {
            let mut redis = Command::new(installed.join("conda/bin/redis-server"));
            redis.args([
                "--bind",
                "127.0.0.1",
                "--port",
                &address.port().to_string(),
                "--save",
                "",
            ]);
            redis.args(SETTINGS.split(' ')).current_dir(&data);
            redis
        });
        Ok(Self { process: process.await?, _data: data })
    }

    pub async fn measure_fan_out(&self, plan: &Plan, figures: &mut Figures) -> Result<()> {
        if !plan.has(Workload::FanOut) {
            return Ok(());
        }
        let mut stream = self.log(usize::MAX).await?;
        stream.append(RETAINED).await?;
        let (audience, key) = (Audience::new()?, stream.key.clone());
        let followers = (0..FOLLOWERS).map(|_| self.follow(&key, &audience));
        let work = async {
            let rates = plan
                .rates(async || audience.deliver(FAN_OUT_BURST, stream.append(FAN_OUT_BURST)).await)
                .await?;
            let (events, pause) = FAN_OUT_PACED;
            let paced = async {
                for _ in 0..events {
                    tokio::time::sleep(pause).await;
                    stream.connection.send(&xadd(&key), 1).await?;
                }
                Ok(())
            };
            audience.deliver(events, paced).await.map(|_| rates)
        };
        let rates = followed(followers, work).await?;
        figures.add(Workload::FanOut, Self::NAME, "XREAD BLOCK", rates).remark =
            Some(audience.paced_remark());
        Ok(())
    }

    async fn follow(&self, key: &str, audience: &Audience) -> Result<()> {
        let mut connection = Resp::connect(self.process.address).await?;
        let mut after = format!("0-{RETAINED}");
        loop {
            let read = command(&["XREAD", "COUNT", "1000", "BLOCK", "0", "STREAMS", key, &after]);
            let reply = connection.send(&read, 1).await?;
            audience.receive(reply)?;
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
    type Log = Stream;

    async fn log(&self, number: usize) -> Result<Stream> {
        let key = format!("log{number}");
        Ok(Stream {
            connection: Resp::connect(self.process.address).await?,
            append: xadd(&key),
            key,
            head: 0,
            offset: 0,
        })
    }
}

impl PeerLog for Stream {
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
