//! The reference, as one or more processes, driven through its public API with a key.

mod agent;
mod workloads;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use tempfile::TempDir;

pub use self::agent::{Agent, Script};
pub use self::workloads::{fill, replay};
use crate::process::Process;
use crate::wire::{Http, request};

const KEY: &str = "nv_sk_benchmark";
/// Room for all the logs that are replayed, as each peer has.
pub const LARGE_CACHE: &[&str] = &["--log-cache-mb", "288"];

pub struct Reference {
    pub name: String,
    pub nodes: Vec<Process>,
    binary: PathBuf,
    options: &'static [&'static str],
    database: OsString,
    data: TempDir,
}

impl Reference {
    pub const NAME: &str = "agents-reference";

    pub async fn on_sqlite(binary: &Path, options: &'static [&'static str]) -> Result<Self> {
        let data = tempfile::tempdir()?;
        Self::start(
            Self::NAME.to_owned(),
            binary,
            options,
            data.path().join("agents.db").into(),
            data,
            1,
        )
        .await
    }

    pub async fn on_postgres(binary: &Path, url: &str, nodes: usize) -> Result<Self> {
        let name = format!("PostgreSQL, {nodes} {}", if nodes == 1 { "node" } else { "nodes" });
        Self::start(name, binary, LARGE_CACHE, url.into(), tempfile::tempdir()?, nodes).await
    }

    async fn start(
        name: String,
        binary: &Path,
        options: &'static [&'static str],
        database: OsString,
        data: TempDir,
        nodes: usize,
    ) -> Result<Self> {
        let mut reference =
            Self { name, nodes: Vec::new(), binary: binary.to_owned(), options, database, data };
        for _ in 0..nodes {
            reference.add_node().await?;
        }
        Ok(reference)
    }

    /// Returns once it answers.
    pub async fn add_node(&mut self) -> Result<()> {
        let node = Process::start("KILL", |address| {
            let mut server = Command::new(&self.binary);
            server.args([
                "serve",
                "--log-level",
                "warn",
                "--max-agents-per-user",
                "20000",
                "--listen",
                &address.to_string(),
            ]);
            server
                .args(self.options)
                .arg("--database")
                .arg(&self.database)
                .env("AGENTS_REFERENCE_KEYS", KEY);
            server
        })
        .await?;
        Http::connect(node.address).await?.send(&request("GET", "/readyz", "", "")).await?;
        self.nodes.push(node);
        Ok(())
    }

    /// New agents, each with a connection of its own, shared out among the nodes.
    pub async fn agents(&self, count: usize) -> Result<Vec<Agent>> {
        let mut agents = Vec::new();
        for node in self.nodes.iter().cycle().take(count) {
            agents.push(Agent::create(node.address).await?);
        }
        Ok(agents)
    }

    /// The SQLite file, without its write-ahead log, which is bounded.
    pub fn database_mb(&self) -> Result<f64> {
        Ok(self.data.path().join("agents.db").metadata()?.len() as f64 / (1024.0 * 1024.0))
    }
}
