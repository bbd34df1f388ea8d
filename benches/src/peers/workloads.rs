//! What a peer must offer, and the workloads on it.

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;

use crate::event::RETAINED;
use crate::plan::{LOGS, MANY_LOGS, Plan, Workload};
use crate::results::Results;

const BATCHES: [u64; 3] = [16, 100, 1000];

pub trait PeerLog {
    /// Appends durably, and trims the log if the peer can.
    async fn append(&mut self, events: u64) -> Result<()>;

    /// Reads a page from a full log, and returns how many events it held.
    async fn read(&mut self, events: u64) -> Result<u64>;
}

pub trait Peer {
    const NAME: &str;
    /// Whether a thousand connections are worth trying.
    const TAKES_MANY_CONNECTIONS: bool = true;
    type Log: PeerLog;

    /// Anything that sets this instance apart from others of the peer.
    fn variant(&self) -> String {
        String::new()
    }

    /// A connection to a new log.
    async fn log(&self, number: usize) -> Result<Self::Log>;

    async fn measure(&self, plan: &Plan, results: &mut Results) -> Result<()> {
        let mut logs = try_join_all((0..LOGS).map(|number| self.log(number))).await?;
        for _ in 0..RETAINED / 1000 {
            try_join_all(logs.iter_mut().map(|log| log.append(1000))).await?;
        }
        let mut add = |workload, setting: String, rates| {
            results.add(workload, Self::NAME, &(setting + &self.variant()), rates);
        };

        for (workload, page) in [(Workload::Replay100, 100), (Workload::Replay1000, 1000)] {
            let read = async |log: &mut Self::Log| {
                let count = log.read(page).await?;
                ensure!(count == page, "{} gave {count} events for a page of {page}", Self::NAME);
                Ok(count)
            };
            if plan.has(workload) {
                add(workload, format!("{LOGS} connections"), plan.repeat(&mut logs, read).await?);
            }
        }

        let appends = async |logs: &mut [Self::Log], batch| {
            plan.repeat(logs, async |log| log.append(batch).await.map(|()| batch)).await
        };
        for batch in BATCHES.into_iter().filter(|_| plan.has(Workload::Bursts)) {
            add(Workload::Bursts, format!("batches of {batch}"), appends(&mut logs, batch).await?);
        }
        if plan.has(Workload::Trickle) || plan.has(Workload::Enqueue) {
            let rates = appends(&mut logs, 1).await?;
            add(Workload::Enqueue, format!("single appends, {LOGS} connections"), rates);
            add(Workload::Trickle, format!("{LOGS} connections"), rates);
        }
        if plan.has(Workload::Trickle) && Self::TAKES_MANY_CONNECTIONS {
            // These logs are not filled first, which can only favour the peer.
            for number in LOGS..MANY_LOGS {
                logs.push(self.log(number).await?);
            }
            let rates = appends(&mut logs, 1).await?;
            add(Workload::Trickle, format!("{MANY_LOGS} connections"), rates);
        }
        Ok(())
    }
}
