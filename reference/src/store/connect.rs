//! Opening a database and bringing its schema up to date.

use std::fmt;
use std::fs::{File, OpenOptions, TryLockError};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail};
use sqlx::migrate::{MigrateError, Migration, MigrationType, Migrator};
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{ConnectOptions, Connection, Executor, PgConnection, SqlStr};

use super::lookup_cache::LookupCache;
use super::sql::{Connections, Pool};
use super::unindexed::UnindexedTasks;
use super::{SqliteFiles, Store};
use crate::domain::size::json_bytes;

/// In order. A released migration is never edited: databases hold its checksum.
const MIGRATIONS: [&str; 3] = [
    include_str!("../../migrations/0001_initial.sql"),
    include_str!("../../migrations/0002_suspension.sql"),
    include_str!("../../migrations/0003_turns.sql"),
];
/// Room for every statement at every batch size.
const PREPARED_STATEMENTS: usize = 512;
/// How long a request waits for PostgreSQL before it gets a 503.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
/// A node that freezes inside a transaction must not hold its agents' rows for long. Both limits are
/// below the deadline in `sql`, so that another node can wait them out.
const SESSION_LIMITS: &str =
    "SET idle_in_transaction_session_timeout = '5s'; SET statement_timeout = '5500ms'";

/// Has no `Debug`, since a URL can hold a password.
#[derive(Clone)]
pub enum Database {
    Sqlite(PathBuf),
    Postgres(String),
}

impl fmt::Display for Database {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Sqlite(path) => write!(formatter, "the database {}", path.display()),
            Self::Postgres(_) => formatter.write_str("the PostgreSQL database"),
        }
    }
}

impl FromStr for Database {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        // What other programs take for a database would be the name of a new file here.
        let other_starts = ["file:", "sqlite:", "postgres:", "postgresql:"];
        let other_parts = ["://", "host=", "dbname=", "password="];
        let lower_case = text.to_lowercase();
        if text.starts_with("postgres://") || text.starts_with("postgresql://") {
            Ok(Self::Postgres(text.to_owned()))
        } else if lower_case == ":memory:" {
            Err("a database cannot be kept in memory; name a file in a temporary folder")
        } else if other_starts.iter().any(|start| lower_case.starts_with(start))
            || other_parts.iter().any(|part| lower_case.contains(part))
        {
            Err("it must be the path of a SQLite file, or a postgres:// URL")
        } else {
            Ok(Self::Sqlite(text.into()))
        }
    }
}

impl Store {
    pub async fn open(database: &Database) -> anyhow::Result<Self> {
        let opened = match database {
            Database::Sqlite(path) => open_sqlite(path).await,
            Database::Postgres(url) => open_postgres(url).await,
        };
        let (readers, writers, sqlite_files) =
            opened.with_context(|| format!("cannot open {database}"))?;
        let is_exclusive = sqlite_files.is_some();
        Ok(Self {
            readers,
            writers,
            sqlite_files,
            // A key never changes, and is never deleted.
            callers: LookupCache::new(true, |_| 0),
            users: LookupCache::new(is_exclusive, |user| {
                json_bytes(&(&user.profile, &user.primitives))
            }),
            live_agents: LookupCache::new(is_exclusive, |_| 0),
            unindexed: UnindexedTasks::new(is_exclusive),
        })
    }
}

async fn open_sqlite(path: &Path) -> anyhow::Result<(Pool, Pool, Option<SqliteFiles>)> {
    let database = Arc::new(create_private(path)?);
    let lock = create_private(&path.canonicalize()?.with_added_extension("lock"))?;
    match lock.try_lock() {
        Err(TryLockError::WouldBlock) => {
            bail!("another server has it open; several nodes need PostgreSQL")
        }
        locked => locked?,
    }

    let options = SqliteConnectOptions::new()
        .filename(std::path::absolute(path)?)
        .journal_mode(SqliteJournalMode::Wal)
        .synchronous(SqliteSynchronous::Full)
        // On macOS a plain fsync leaves the commit in the drive's cache.
        .pragma("fullfsync", "ON")
        .pragma("wal_autocheckpoint", "8000")
        .pragma("journal_size_limit", "67108864")
        .statement_cache_capacity(PREPARED_STATEMENTS)
        .row_buffer_size(1024)
        .disable_statement_logging();
    let pool = |size| {
        let pool = SqlitePoolOptions::new().max_connections(size).test_before_acquire(false);
        pool.idle_timeout(None).max_lifetime(None)
    };
    let writers = pool(1).connect_with(options.clone().pragma("cache_size", "-16000")).await?;
    explain(migrator().run(&writers).await)?;
    let readers = pool(6).connect_lazy_with(options.pragma("query_only", "1"));
    Ok((
        Pool::new(Connections::Sqlite(readers)),
        Pool::new(Connections::Sqlite(writers)),
        Some(SqliteFiles { database, _lock: lock }),
    ))
}

/// The database holds webhook secrets, so only its owner may read it.
fn create_private(path: &Path) -> std::io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    // Windows cannot lock a file that is open only to append.
    options.write(true).create(true).truncate(false).open(path)
}

async fn open_postgres(url: &str) -> anyhow::Result<(Pool, Pool, Option<SqliteFiles>)> {
    // A pooler refuses settings that come with the connection, so none is sent.
    let options = PgConnectOptions::from_str(url)?
        .extra_float_digits(None)
        .statement_cache_capacity(PREPARED_STATEMENTS)
        .disable_statement_logging();
    let mut connection = PgConnection::connect_with(&options).await?;
    explain(migrator().run_direct(None, &mut connection, false).await)?;
    connection.close().await?;

    let pool = |size| {
        let pool = PgPoolOptions::new().max_connections(size).acquire_timeout(CONNECT_TIMEOUT);
        let pool = pool.after_connect(|connection, _| {
            Box::pin(async move { connection.execute(SESSION_LIMITS).await.map(drop) })
        });
        // Pinging only connections that have rested finds those that a restart broke, at no cost under load.
        let pool = pool.test_before_acquire(false).before_acquire(|connection, state| {
            Box::pin(async move {
                Ok(state.idle_for < Duration::from_secs(1) || connection.ping().await.is_ok())
            })
        });
        Pool::new(Connections::Postgres(pool.connect_lazy_with(options.clone())))
    };
    Ok((pool(12), pool(6), None))
}

fn migrator() -> Migrator {
    let migration = |(sql, version)| {
        Migration::new(version, "".into(), MigrationType::Simple, SqlStr::from_static(sql), false)
    };
    Migrator::with_migrations(MIGRATIONS.into_iter().zip(1..).map(migration).collect())
}

fn explain(outcome: Result<(), MigrateError>) -> anyhow::Result<()> {
    if let Err(MigrateError::VersionMissing(version)) = outcome {
        let known = MIGRATIONS.len();
        bail!(
            "a newer release wrote it: its format is {version}, and this release reads up to {known}"
        );
    }
    Ok(outcome?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::sql::sql;

    #[tokio::test]
    async fn sqlite_is_told_to_flush_the_drives_cache() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(&Database::Sqlite(folder.path().join("a.db"))).await.unwrap();

        let setting = store.writers.first(sql!("PRAGMA fullfsync"), |row| row.get::<i64>()).await;

        assert_eq!(setting.unwrap(), Some(1));
    }
}
