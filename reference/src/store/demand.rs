//! Tells the holder of a connection that others want it.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use tokio::sync::Notify;

#[derive(Default)]
pub(super) struct Demand {
    count: AtomicUsize,
    risen: Notify,
}

/// Counts until it is dropped.
pub(super) struct Want<'a>(&'a Demand);

impl Demand {
    pub fn add(&self) -> Want<'_> {
        self.count.fetch_add(1, SeqCst);
        self.risen.notify_one();
        Want(self)
    }

    pub fn is_present(&self) -> bool {
        self.count.load(SeqCst) > 0
    }

    /// Only one may wait at a time.
    pub async fn until_present(&self) {
        while !self.is_present() {
            self.risen.notified().await;
        }
    }
}

impl Drop for Want<'_> {
    fn drop(&mut self) {
        self.0.count.fetch_sub(1, SeqCst);
    }
}
