//! `durable-streams-server` in its `file-durable` mode, with a JSON message for each event. It never trims.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use tempfile::TempDir;

use super::workloads::{Peer, PeerLog};
use crate::event::{self, EVENTS};
use crate::process::ServerProcess;
use crate::protocol::{HttpConnection, request};

const NO_LIMIT: &str = "1000000000000";

pub struct DurableStreams {
    process: ServerProcess,
    threads: usize,
    _data: TempDir,
}

pub struct DurableStreamsLog {
    connection: HttpConnection,
    path: String,
    head: u64,
}

impl DurableStreams {
    pub async fn start(installed: &Path, threads: usize) -> Result<Self> {
        let data = tempfile::tempdir()?;
        let process = ServerProcess::start("KILL", |address| {
            let mut server = Command::new(installed.join("cargo/bin/durable-streams-server"));
            server.env("DS_SERVER__BIND_ADDRESS", address.to_string());
            server.env("TOKIO_WORKER_THREADS", threads.to_string());
            server.env("DS_STORAGE__MODE", "file-durable").env("DS_STORAGE__DATA_DIR", data.path());
            server.env("DS_LIMITS__MAX_MEMORY_BYTES", NO_LIMIT);
            server.env("DS_LIMITS__MAX_STREAM_BYTES", NO_LIMIT);
            server.env("DS_OBSERVABILITY__RUST_LOG", "error").env("RUST_LOG", "error");
            server
        });
        Ok(Self { process: process.await?, threads, _data: data })
    }
}

impl Peer for DurableStreams {
    const NAME: &str = "durable-streams-server";
    type Log = DurableStreamsLog;

    fn variant(&self) -> String {
        format!(", {} threads", self.threads)
    }

    async fn log(&self, number: usize) -> Result<DurableStreamsLog> {
        let mut connection = HttpConnection::connect(self.process.address).await?;
        let path = format!("/v1/stream/log{number}");
        connection.send(&request("PUT", &path, "content-type: application/json\r\n", "")).await?;
        Ok(DurableStreamsLog { connection, path, head: 0 })
    }
}

impl PeerLog for DurableStreamsLog {
    async fn append(&mut self, events: u64) -> Result<()> {
        self.head += events;
        let body = format!("[{}]", EVENTS.take(events).collect::<Vec<_>>().join(","));
        self.connection.send(&request("POST", &self.path, "", &body)).await.map(drop)
    }

    /// A read always runs to the end of the stream, so a page is its newest events.
    async fn read(&mut self, events: u64) -> Result<u64> {
        let first = self.head - events;
        let path =
            format!("{}?offset={first:016x}_{:016x}", self.path, first * event::BYTES as u64);
        self.connection.send(&request("GET", &path, "", "")).await.map(event::count)
    }
}
