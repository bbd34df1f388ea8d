//! Copies SQLite's write-ahead log into its file beside the writer.
//!
//! Otherwise the commit that fills that log copies all of it, while every other waits. It still copies what is left,
//! which lets the log start again.

use std::sync::Arc;

use tokio::task::JoinHandle;

use super::Store;
use super::sql::sql;
use crate::domain::{KB, MB};

/// How much is committed between the end of one copy and the start of the next.
const INTERVAL_BYTES: usize = 2 * MB;
/// About what even the smallest commit writes, in whole pages.
const COMMIT_BYTES: usize = 16 * KB;

#[derive(Default)]
pub struct Checkpoints {
    latest: Option<JoinHandle<()>>,
    bytes_since: usize,
}

impl Checkpoints {
    pub fn committed(&mut self, store: &Arc<Store>, bytes: usize) {
        if store.is_shared() || self.latest.as_ref().is_some_and(|copy| !copy.is_finished()) {
            return;
        }
        self.bytes_since += COMMIT_BYTES + bytes;
        if self.bytes_since >= INTERVAL_BYTES {
            let store = store.clone();
            let copy = async move {
                _ = store.readers.execute(sql!("PRAGMA wal_checkpoint(PASSIVE)")).await
            };
            *self = Self { latest: Some(tokio::spawn(copy)), bytes_since: 0 };
        }
    }
}
