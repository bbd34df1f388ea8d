//! Delivers outbound notifications from the outbox, apart from the tasks that made them.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use reqwest::Client;
use reqwest::header::CONTENT_TYPE;
use reqwest::redirect::Policy;
use tokio::task::JoinSet;
use url::Url;

use super::{Runtime, address};
use crate::clock;
use crate::domain::notification::Subscription;
use crate::domain::refusal::{Refusal, Result};
use crate::domain::secret;
use crate::domain::time::Timestamp;
use crate::store::OutboxEntry;

const TIMEOUT: Duration = Duration::from_secs(10);
/// Longer than a delivery can take.
const CLAIM_MS: i64 = 30_000;
const RETRY_DELAYS_MS: [i64; 3] = [250, 500, 1000];
const MOST_IN_FLIGHT: usize = 256;

pub struct NotificationSender {
    /// Made on first use, since that reads the system's certificates.
    client: OnceLock<reqwest::Result<Client>>,
    allows_private: bool,
}

impl NotificationSender {
    pub fn new(allows_private: bool) -> Self {
        Self { client: OnceLock::new(), allows_private }
    }

    fn client(&self) -> Option<&Client> {
        let client = self.client.get_or_init(|| {
            // A proxy would resolve names itself, out of the guard's sight.
            let client = Client::builder().redirect(Policy::none()).no_proxy().timeout(TIMEOUT);
            if self.allows_private { client } else { client.dns_resolver(address::PublicOnly) }
                .build()
        });
        client
            .as_ref()
            .inspect_err(|error| tracing::error!(?error, "no notification can be sent"))
            .ok()
    }

    pub fn target(&self, url: &str) -> Result<Url> {
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| Refusal::invalid("url", "must be an http or https URL"))?;
        if !self.allows_private && !address::may_be_public(&url) {
            return Err(Refusal::invalid(
                "url",
                "may not be a loopback, private or link-local address",
            )
            .hint("The operator can allow these with --allow-private-callbacks"));
        }
        Ok(url)
    }

    /// Makes one attempt, and tells whether the subscriber answered with a 2xx.
    pub async fn send(&self, subscription: &Subscription, topic: &str, body: String) -> bool {
        let (Ok(url), Some(client)) = (self.target(&subscription.url), self.client()) else {
            return false;
        };
        let request = client
            .post(url)
            .header(CONTENT_TYPE, "application/json")
            .header("X-Naive-Event", topic)
            .header("X-Naive-Signature", secret::sign(&subscription.secret, &[body.as_bytes()]));
        request.body(body).send().await.is_ok_and(|response| response.status().is_success())
    }
}

impl Runtime {
    /// Runs until dropped.
    pub async fn empty_outbox(self: Arc<Self>) {
        let mut in_flight = JoinSet::new();
        loop {
            let due = self.start_due_deliveries(&mut in_flight).await;
            tokio::select! {
                () = self.sleep_until_due(due, &self.writer.signals.outbox_filled), if in_flight.len() < MOST_IN_FLIGHT => {}
                Some(_) = in_flight.join_next() => while in_flight.try_join_next().is_some() {},
            }
        }
    }

    async fn start_due_deliveries(
        self: &Arc<Self>,
        in_flight: &mut JoinSet<Result<()>>,
    ) -> Result<Option<Timestamp>> {
        let until = clock::now().plus_ms(CLAIM_MS);
        for entry in
            self.store.claim_due_outbox_entries(until, MOST_IN_FLIGHT - in_flight.len()).await?
        {
            in_flight.spawn(self.clone().deliver(entry));
        }
        self.store.next_outbox_entry_due().await
    }

    async fn deliver(self: Arc<Self>, mut entry: OutboxEntry) -> Result<()> {
        let mut retry_at = None;
        if let Some(subscription) = self.store.subscription_of(&entry).await?
            && !self
                .notifier
                .send(&subscription, &entry.topic, std::mem::take(&mut entry.body))
                .await
        {
            retry_at = RETRY_DELAYS_MS
                .get(entry.attempts as usize - 1)
                .map(|&delay| clock::now().plus_ms(delay));
            tracing::warn!(subscription = %subscription.id, attempt = entry.attempts, "a notification was not accepted");
        }
        self.store.finish_attempt(&entry, retry_at).await
    }
}
