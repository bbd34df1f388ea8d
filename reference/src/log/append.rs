//! Numbers a commit's events, stores them, and after the commit shows them to readers.

use std::collections::HashMap;
use std::sync::Arc;

use uuid::Uuid;

use super::Logs;
use super::chunk::Chunk;
use super::journal::Journal;
use super::retention::store_and_trim;
use crate::domain::event::EventDrafts;
use crate::domain::refusal::Result;
use crate::store::{LiveAgent, Transaction};

pub struct Appender {
    logs: Arc<Logs>,
    /// None where other nodes read the database, so that each commit must make a chunk for each log.
    journal: Option<Journal>,
}

impl Appender {
    pub async fn open(logs: Arc<Logs>) -> Result<Self> {
        let journal =
            if logs.store.is_shared() { None } else { Some(Journal::recover(&logs).await?) };
        Ok(Self { logs, journal })
    }

    /// Adds the events to the transaction, closes the logs of `deleted` agents, and commits.
    pub async fn commit(
        &mut self,
        transaction: &mut Transaction,
        events: HashMap<Uuid, Vec<EventDrafts>>,
        deleted: &[Uuid],
    ) -> Result<()> {
        if let Some(journal) = &mut self.journal {
            return journal.commit(&self.logs, transaction, events, deleted).await;
        }
        // Numbers come from the log's own head, read under its lock. A sequence would commit them out
        // of order, and a reader that followed it would lose events.
        let mut agent_ids: Vec<_> = events.keys().copied().collect();
        let mut chunks = Vec::new();
        for LiveAgent { id, stored_head, .. } in transaction.live_agents(&agent_ids).await? {
            chunks.push((id, Chunk::new(stored_head + 1).with(&events[&id])));
        }
        store_and_trim(transaction, &chunks).await?;
        agent_ids.extend(deleted);
        transaction.announce_appends(&agent_ids).await?;
        transaction.commit_and_go_on().await?;

        // Followers here learn of these as those on other nodes do, from the relay.
        chunks.iter().for_each(|(agent_id, chunk)| _ = self.logs.cache(*agent_id, chunk));
        Ok(())
    }
}
