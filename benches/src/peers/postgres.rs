//! PostgreSQL, with a row for each event. It also serves as the reference's database.

use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Result, ensure};
use sqlx::{Connection, PgConnection};
use tempfile::TempDir;

use super::workloads::{Peer, PeerLog};
use crate::event::{self, EVENTS, RETAINED, next_offset};
use crate::process::ServerProcess;

const NOBODY: u32 = 65534;
const SETTINGS: &str = "-c shared_buffers=1GB -c max_wal_size=8GB -c log_min_messages=panic -c unix_socket_directories=";
/// As in the reference, old events are deleted in bulk.
const TRIM_INTERVAL: u64 = 2048;

pub struct Postgres {
    pub url: String,
    _process: ServerProcess,
    _data: TempDir,
}

pub struct PostgresLog {
    connection: PgConnection,
    log: i32,
    head: u64,
    offset: u64,
}

impl Postgres {
    pub async fn start(installed: &Path) -> Result<Self> {
        let data = tempfile::tempdir()?;
        // It refuses to run as root.
        let is_root = data.path().metadata()?.uid() == 0;
        if is_root {
            chown(&data, Some(NOBODY), None)?;
        }
        let bin = installed.join("conda/bin").canonicalize()?;
        let program = |name: &str| {
            let mut command = Command::new(bin.join(name));
            command.arg("-D").arg(data.path()).current_dir(&data);
            if is_root {
                command.uid(NOBODY);
            }
            command
        };
        let mut initdb = program("initdb");
        initdb.args(["-U", "bench", "-A", "trust", "--no-sync"]).stdout(Stdio::null());
        ensure!(initdb.status()?.success(), "initdb failed");

        let process = ServerProcess::start("QUIT", |address| {
            let mut postgres = program("postgres");
            postgres.args(["-h", "127.0.0.1", "-p", &address.port().to_string()]);
            postgres.args(SETTINGS.split(' '));
            postgres
        })
        .await?;
        let url = format!("postgres://bench@{}/postgres?sslmode=disable", process.address);
        for _ in 0..100 {
            if PgConnection::connect(&url).await.is_ok() {
                break;
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        Ok(Self { url, _process: process, _data: data })
    }

    pub async fn with_events_table(self) -> Result<Self> {
        let create = "CREATE TABLE events (log INT, seq BIGINT, event TEXT NOT NULL, PRIMARY KEY (log, seq))";
        sqlx::query(create).execute(&mut PgConnection::connect(&self.url).await?).await?;
        Ok(self)
    }
}

impl Peer for Postgres {
    const NAME: &str = "PostgreSQL";
    const TAKES_MANY_CONNECTIONS: bool = false;
    const IS_POSTGRES: bool = true;
    type Log = PostgresLog;

    async fn log(&self, number: usize) -> Result<PostgresLog> {
        let connection = PgConnection::connect(&self.url).await?;
        Ok(PostgresLog { connection, log: number.try_into()?, head: 0, offset: 0 })
    }
}

impl PeerLog for PostgresLog {
    async fn append(&mut self, events: u64) -> Result<()> {
        let insert = sqlx::query(
            "INSERT INTO events SELECT $1, $2 + n, e FROM unnest($3::text[]) WITH ORDINALITY AS v(e, n)",
        );
        let batch: Vec<_> = EVENTS.take(events).collect();
        let insert = insert.bind(self.log).bind(self.head as i64).bind(batch);
        insert.execute(&mut self.connection).await?;
        self.head += events;
        if self.head % TRIM_INTERVAL < events {
            let floor = self.head as i64 - RETAINED as i64;
            let trim = sqlx::query("DELETE FROM events WHERE log = $1 AND seq BETWEEN $2 AND $3");
            let trim = trim.bind(self.log).bind(floor - 2 * TRIM_INTERVAL as i64).bind(floor);
            trim.execute(&mut self.connection).await?;
        }
        Ok(())
    }

    /// As one value, which spares the client a row for each event.
    async fn read(&mut self, events: u64) -> Result<u64> {
        let after = (self.head - RETAINED + next_offset(&mut self.offset, events)) as i64;
        let select = sqlx::query_scalar(
            "SELECT string_agg(event, ',') FROM
             (SELECT event FROM events WHERE log = $1 AND seq > $2 ORDER BY seq LIMIT $3) AS page",
        );
        let select = select.bind(self.log).bind(after).bind(events as i64);
        let page: String = select.fetch_one(&mut self.connection).await?;
        Ok(event::count(page.as_bytes()))
    }
}
