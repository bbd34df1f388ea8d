//! The reference, as one or more processes on one database.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use tempfile::TempDir;

use super::agent::{Agent, KEY};
use crate::process::ServerProcess;
use crate::protocol::{HttpConnection, request};

/// A second company's.
pub const OTHER_KEY: &str = "nv_sk_neighbour";
const ANY_NUMBER_OF_AGENTS: [&str; 2] = ["--max-agents-per-user", "20000"];

pub struct Reference {
    pub nodes: Vec<ServerProcess>,
    binary: PathBuf,
    pub options: Vec<String>,
    /// The most files that a node may have open, as `ulimit -n` sets it.
    pub open_files: Option<u32>,
    /// A SQLite file, or a PostgreSQL URL.
    pub database: PathBuf,
    _data: TempDir,
}

impl Reference {
    /// With default settings, and no node yet.
    pub fn new(binary: &Path, postgres_url: Option<&str>) -> Result<Self> {
        let (binary, data) = (binary.to_owned(), tempfile::tempdir()?);
        let database = postgres_url.map_or_else(|| data.path().join("agents.db"), PathBuf::from);
        let (nodes, options, open_files) = Default::default();
        Ok(Self { nodes, binary, options, open_files, database, _data: data })
    }

    pub async fn start(
        binary: &Path,
        postgres_url: Option<&str>,
        options: &[&str],
        nodes: usize,
    ) -> Result<Self> {
        let mut reference = Self::new(binary, postgres_url)?;
        reference.options =
            ANY_NUMBER_OF_AGENTS.iter().chain(options).map(|&word| word.to_owned()).collect();
        for _ in 0..nodes {
            reference.add_node().await?;
        }
        Ok(reference)
    }

    /// Returns once it answers.
    pub async fn add_node(&mut self) -> Result<()> {
        let node = ServerProcess::start("KILL", |address| {
            let mut server = Command::new(&self.binary);
            if let Some(most) = self.open_files {
                server = Command::new("prlimit");
                server.arg(format!("--nofile={most}")).arg(&self.binary);
            }
            server.args(["serve", "--log-level", "error"]);
            server.args(["--listen", &address.to_string()]).args(&self.options);
            server.arg("--database").arg(&self.database);
            server.env("AGENTS_REFERENCE_KEYS", format!("{KEY},{OTHER_KEY}"));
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
