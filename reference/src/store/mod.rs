//! Storage, on SQLite or PostgreSQL. Each statement is written once, for both.

mod agent_cache;
mod agents;
mod board;
mod changes;
mod checkpoints;
mod chunks;
mod columns;
mod connect;
mod deliverables;
mod demand;
mod hooks;
mod keys;
mod kits;
mod leases;
mod live_agents;
mod lookup_cache;
mod outbox;
mod paging;
mod purge;
mod shared_reads;
mod spend;
mod sql;
mod tasks;
mod turns;
mod unindexed;
mod users;

use std::fs::File;
use std::sync::Arc;

use uuid::Uuid;

pub use self::agent_cache::AgentCache;
pub use self::agents::{AgentFilter, AgentScope};
pub use self::board::TaskFilter;
pub use self::changes::Changes;
pub use self::checkpoints::Checkpoints;
pub use self::chunks::ChunkSummary;
pub use self::connect::Database;
pub use self::hooks::Hook;
pub use self::leases::GrantedLease;
pub use self::live_agents::LiveAgent;
use self::lookup_cache::LookupCache;
pub use self::outbox::OutboxEntry;
pub use self::paging::{Cursor, Listing, PAGE_BYTES, Paging};
pub use self::spend::TaskSpend;
use self::sql::Pool;
pub use self::sql::Transaction;
pub use self::turns::{CompanyTurns, CurrentCompany};
use self::unindexed::UnindexedTasks;
use crate::domain::refusal::Result;
use crate::domain::secret::Digest;
use crate::domain::tenant::{Caller, User};

pub struct Store {
    readers: Pool,
    writers: Pool,
    sqlite_files: Option<SqliteFiles>,
    callers: LookupCache<Digest, Caller>,
    users: LookupCache<Uuid, Arc<User>>,
    live_agents: LookupCache<Uuid, LiveAgent>,
    unindexed: UnindexedTasks,
}

/// Held for as long as a SQLite file is open.
struct SqliteFiles {
    /// Closing it sooner would give up the POSIX locks that SQLite holds on the same file.
    database: Arc<File>,
    /// Keeps other processes out.
    _lock: File,
}

impl Store {
    /// Whether other processes may write too. If so, nothing that can change may be cached.
    pub fn is_shared(&self) -> bool {
        self.sqlite_files.is_none()
    }

    pub async fn begin(&self) -> Result<Transaction> {
        self.writers.begin().await
    }

    /// Whether anyone waits for SQLite's one writing connection.
    pub fn is_writer_wanted(&self) -> bool {
        !self.is_shared() && self.writers.demand.is_present()
    }

    /// Ends when a writing connection that has no work should be given back: on PostgreSQL, at once.
    pub async fn idle_writer_wanted(&self) {
        if !self.is_shared() {
            self.writers.demand.until_present().await;
        }
    }

    pub async fn ping(&self) -> Result<()> {
        self.readers.execute(sql::sql!("SELECT 1")).await.map(drop)
    }

    pub async fn close(&self) {
        self.readers.close().await;
        self.writers.close().await;
    }
}
