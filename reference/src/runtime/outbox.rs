//! Delivers outbound notifications from the outbox, apart from the tasks that made them.

use std::sync::Arc;

use tokio::task::JoinSet;

use super::Runtime;
use crate::clock;
use crate::domain::refusal::Result;
use crate::store::OutboxEntry;

/// Longer than a delivery can take.
const CLAIM_MS: i64 = 30_000;
const RETRY_DELAYS_MS: [i64; 3] = [250, 500, 1000];
const MOST_IN_FLIGHT: usize = 256;

impl Runtime {
    /// Runs until dropped.
    pub async fn empty_outbox(self: Arc<Self>) {
        let mut in_flight = JoinSet::new();
        loop {
            let (until, room) = (clock::now().plus_ms(CLAIM_MS), MOST_IN_FLIGHT - in_flight.len());
            let start_due = async {
                for entry in self.store.claim_due_outbox_entries(until, room).await? {
                    in_flight.spawn(self.clone().deliver(entry));
                }
                self.store.next_outbox_entry_due().await
            };
            let sleep = self.sleep_until_due(start_due.await, &self.writer.signals.outbox_filled);
            tokio::select! {
                () = sleep, if in_flight.len() < MOST_IN_FLIGHT => {}
                Some(_) = in_flight.join_next() => while in_flight.try_join_next().is_some() {},
            }
        }
    }

    async fn deliver(self: Arc<Self>, mut entry: OutboxEntry) -> Result<()> {
        let (body, mut retry_at) = (std::mem::take(&mut entry.body), None);
        if let Some(subscription) = self.store.subscription_of(&entry).await?
            && !self.notifier.send(&subscription, &entry.topic, body).await
        {
            let delay = RETRY_DELAYS_MS.get(entry.attempts as usize - 1);
            retry_at = delay.map(|&delay| clock::now().plus_ms(delay));
            tracing::warn!(subscription = %subscription.id, attempt = entry.attempts, "a notification was not accepted");
        }
        self.store.finish_attempt(&entry, retry_at).await
    }
}
