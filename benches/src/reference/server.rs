//! The reference, as one or more processes on one database.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use tempfile::TempDir;

use super::agent::{Agent, KEY};
use crate::process::ServerProcess;
use crate::protocol::{HttpConnection, request};

/// Room for all the logs that are replayed, as each peer has.
pub const LARGE_CACHE: &[&str] = &["--log-cache-mb", "288"];

pub struct Reference {
    pub nodes: Vec<ServerProcess>,
    binary: PathBuf,
    options: &'static [&'static str],
    /// A SQLite file, or a PostgreSQL URL.
    database: PathBuf,
    _data: TempDir,
}

impl Reference {
    pub async fn start(
        binary: &Path,
        postgres_url: Option<&str>,
        options: &'static [&'static str],
        nodes: usize,
    ) -> Result<Self> {
        let (binary, data) = (binary.to_owned(), tempfile::tempdir()?);
        let database = postgres_url.map_or_else(|| data.path().join("agents.db"), PathBuf::from);
        let mut reference = Self { nodes: Vec::new(), binary, options, database, _data: data };
        for _ in 0..nodes {
            reference.add_node().await?;
        }
        Ok(reference)
    }

    /// Returns once it answers.
    pub async fn add_node(&mut self) -> Result<()> {
        let node = ServerProcess::start("KILL", |address| {
            let mut server = Command::new(&self.binary);
            server.args(["serve", "--log-level", "warn", "--max-agents-per-user", "20000"]);
            server.args(["--listen", &address.to_string()]).args(self.options);
            server.arg("--database").arg(&self.database).env("AGENTS_REFERENCE_KEYS", KEY);
            server
        })
        .await?;
        let mut connection = HttpConnection::connect(node.address).await?;
        connection.send(&request("GET", "/readyz", "", "")).await?;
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
        Ok(self.database.metadata()?.len() as f64 / (1024.0 * 1024.0))
    }
}
