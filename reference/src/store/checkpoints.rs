//! Copies SQLite's write-ahead log into its file beside the writer.
//!
//! Otherwise the commit that fills that log copies all of it, while every other waits. It still copies what is left,
//! which lets the log start again.

use std::sync::Arc;

use tokio::sync::Notify;
use tokio_util::task::AbortOnDropHandle;

use super::Store;
use super::sql::sql;
use crate::domain::{KB, MB};

/// How much is committed before a copy is due.
const INTERVAL_BYTES: usize = 2 * MB;
/// About what even the smallest commit writes, in whole pages.
const COMMIT_BYTES: usize = 16 * KB;

pub struct Checkpoints {
    bytes_since: usize,
    due: Arc<Notify>,
    _copier: AbortOnDropHandle<()>,
}

impl Checkpoints {
    pub fn start(store: Arc<Store>) -> Self {
        let due = Arc::<Notify>::default();
        let copier = tokio::spawn(copy_when_due(store, due.clone()));
        Self { bytes_since: 0, due, _copier: AbortOnDropHandle::new(copier) }
    }

    pub fn committed(&mut self, bytes: usize) {
        self.bytes_since += COMMIT_BYTES + bytes;
        if self.bytes_since >= INTERVAL_BYTES {
            self.bytes_since = 0;
            self.due.notify_one();
        }
    }
}

/// A failure here loses nothing, since the writer's own copy makes up for it.
async fn copy_when_due(store: Arc<Store>, due: Arc<Notify>) {
    let Some(files) = &store.sqlite_files else { return };
    loop {
        due.notified().await;
        _ = store.readers.execute(sql!("PRAGMA wal_checkpoint(PASSIVE)")).await;
        // SQLite flushes the file only after a copy that no commit has overtaken, so under load that would fall to the writer.
        let database = files.database.clone();
        _ = tokio::task::spawn_blocking(move || database.sync_data()).await;
    }
}
