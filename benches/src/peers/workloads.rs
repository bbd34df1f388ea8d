//! What a peer must offer, and the workloads on it.

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;

use crate::event::RETAINED;
use crate::plan::Workload::{
    self, Bursts, Enqueue, PostgresEnqueue, PostgresReplay, Replay100, Trickle,
};
use crate::plan::{LOGS, MANY_LOGS, Plan};
use crate::results::Results;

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
    /// Whether it is also the measure of the reference on PostgreSQL.
    const IS_POSTGRES: bool = false;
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
        let counts_for = |workload| {
            let is_on_postgres = matches!(workload, PostgresReplay | PostgresEnqueue);
            plan.has(workload) && (Self::IS_POSTGRES || !is_on_postgres)
        };
        let is_wanted = |workloads: &[Workload]| workloads.iter().copied().any(counts_for);
        let mut add = |workloads: &[Workload], setting: String, rates| {
            for &workload in workloads.iter().filter(|&&workload| counts_for(workload)) {
                results.add(workload, Self::NAME, &format!("{setting}{}", self.variant()), rates);
            }
        };
        let connections = || format!("{LOGS} connections");

        for (workload, page) in Workload::REPLAYS {
            let workloads: &[_] =
                if workload == Replay100 { &[workload, PostgresReplay] } else { &[workload] };
            let read = async |log: &mut Self::Log| {
                let count = log.read(page).await?;
                ensure!(count == page, "{} gave {count} events for a page of {page}", Self::NAME);
                Ok(count)
            };
            if is_wanted(workloads) {
                add(workloads, connections(), plan.repeat(&mut logs, read).await?);
            }
        }

        let appends = async |logs: &mut [Self::Log], batch| {
            plan.repeat(logs, async |log| log.append(batch).await.map(|()| batch)).await
        };
        for (workload, batch) in Workload::BATCHES {
            if is_wanted(&[Bursts, workload]) {
                let rates = appends(&mut logs, batch).await?;
                add(&[Bursts, workload], format!("batches of {batch}"), rates);
            }
        }
        let single_appends = [Trickle, Enqueue, PostgresEnqueue];
        if is_wanted(&single_appends) {
            add(&single_appends, connections(), appends(&mut logs, 1).await?);
        }
        if plan.has(Trickle) && Self::TAKES_MANY_CONNECTIONS {
            // These logs are not filled first, which can only favour the peer.
            for number in LOGS..MANY_LOGS {
                logs.push(self.log(number).await?);
            }
            let rates = appends(&mut logs, 1).await?;
            add(&[Trickle], format!("{MANY_LOGS} connections"), rates);
        }
        Ok(())
    }
}
