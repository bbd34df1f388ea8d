//! The entries so far, and the handle through which an exchange adds to its own.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use parking_lot::Mutex;
use reqwest::header::HeaderMap;

use super::masking::KeyNumbers;
use super::open_entry::OpenEntry;
use crate::har::Spool;

pub struct RecorderState {
    pub count: u64,
    pub keys: KeyNumbers,
    pub open: BTreeMap<u64, OpenEntry>,
    pub spool: Spool,
    /// Why an entry did not reach the spool.
    pub loss: Option<io::Error>,
}

/// Dropping it ends the entry, so a call that is abandoned is recorded too.
pub struct Recording {
    pub(super) state: Arc<Mutex<RecorderState>>,
    pub(super) number: u64,
}

impl RecorderState {
    pub fn put(&mut self, number: u64, open: OpenEntry) {
        if let Err(error) = self.spool.put(number, open.close()) {
            self.loss = Some(error);
        }
    }
}

impl Recording {
    pub fn answered(&self, status: u16, headers: &HeaderMap) {
        self.change(|open| open.answered(status, headers));
    }

    pub fn append(&self, bytes: &[u8]) {
        self.change(|open| open.append(bytes));
    }

    /// The whole answer has come.
    pub fn ended(&self) {
        self.change(|open| open.has_ended = true);
    }

    pub fn failed(&self, cause: &impl ToString) {
        self.change(|open| open.entry.failure = Some(cause.to_string()));
    }

    fn change(&self, change: impl FnOnce(&mut OpenEntry)) {
        if let Some(open) = self.state.lock().open.get_mut(&self.number) {
            change(open);
        }
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        let mut state = self.state.lock();
        if let Some(open) = state.open.remove(&self.number) {
            state.put(self.number, open);
        }
    }
}
