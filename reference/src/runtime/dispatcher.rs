//! Claims the agents that are due, and runs a wake for each. An idle agent is only a row, and costs nothing.

use std::collections::HashMap;
use std::sync::Arc;

use tokio::task::JoinSet;
use tracing::Instrument;
use uuid::Uuid;

use super::Runtime;
use crate::clock;
use crate::commit::Lease;
use crate::domain::refusal::Result;
use crate::domain::time::Timestamp;

const MOST_WAKES: usize = 4096;
/// Small enough that several nodes share a backlog.
const CLAIMS_AT_ONCE: usize = 64;

#[derive(Default)]
struct RunningWakes {
    running: JoinSet<Lease>,
    leases: HashMap<Uuid, Lease>,
}

impl Runtime {
    /// Runs until the server is stopping and the last wake has ended. Dropping it abandons the wakes.
    pub async fn dispatch(self: Arc<Self>) {
        let mut wakes = RunningWakes::default();
        while !self.stopping.is_cancelled() {
            let due = self.start_due_wakes(&mut wakes).await;
            let sleep = self.sleep_until_due(due, &self.writer.signals.wake_armed);
            tokio::pin!(sleep);
            loop {
                tokio::select! {
                    () = self.stopping.cancelled() => break,
                    () = &mut sleep, if wakes.running.len() < MOST_WAKES => break,
                    Some(ended) = wakes.running.join_next() => {
                        if let Ok(lease) = ended && wakes.leases.get(&lease.agent_id).is_some_and(|held| held.fence == lease.fence) {
                            wakes.leases.remove(&lease.agent_id);
                        }
                    }
                }
            }
        }
        while wakes.running.join_next().await.is_some() {}
    }

    /// Returns when the next agent is due.
    async fn start_due_wakes(
        self: &Arc<Self>,
        wakes: &mut RunningWakes,
    ) -> Result<Option<Timestamp>> {
        let room = CLAIMS_AT_ONCE.min(MOST_WAKES - wakes.running.len());
        let until = clock::now().plus_ms(self.lease_ms);
        for claim in self.store.claim_due_agents(until, room).await? {
            let lease = Lease::new(claim);
            if let Some(lapsed) = wakes.leases.insert(claim.agent_id, lease.clone()) {
                lapsed.revoke();
            }
            let span = tracing::info_span!("wake", agent = %claim.agent_id, fence = claim.fence);
            let runtime = self.clone();
            let wake = async move {
                if let Err(refusal) = runtime.wake(&lease).await {
                    tracing::warn!(%refusal, "the wake was abandoned; it is run again when its lease runs out");
                }
                lease
            };
            wakes.running.spawn(wake.instrument(span));
        }
        self.store.next_agent_due().await
    }
}
