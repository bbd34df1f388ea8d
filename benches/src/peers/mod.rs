//! The peers. Each fsyncs before it acknowledges, stores the same event, and is given its best setting.

mod durable_streams;
mod postgres;
mod redis;

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;

pub use self::durable_streams::DurableStreams;
pub use self::postgres::Postgres;
pub use self::redis::Redis;
use crate::event::RETAINED;
use crate::figures::{Figures, Workload};
use crate::load::{LOGS, Plan, TRICKLING_LOGS};

const BATCHES: [u64; 3] = [16, 100, 1000];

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
}

pub trait PeerLog {
    /// Appends durably, and trims the log if the peer can.
    async fn append(&mut self, events: u64) -> Result<()>;

    /// Reads a page from a full log, and returns how many events it held.
    async fn read(&mut self, events: u64) -> Result<u64>;
}

pub async fn measure<P: Peer>(peer: &P, plan: &Plan, figures: &mut Figures) -> Result<()> {
    let mut logs = try_join_all((0..LOGS).map(|number| peer.log(number))).await?;
    for _ in 0..RETAINED / 1000 {
        try_join_all(logs.iter_mut().map(|log| log.append(1000))).await?;
    }
    let mut add = |workload, setting: String, rates| {
        _ = figures.add(workload, P::NAME, &(setting + &peer.variant()), rates)
    };

    for (workload, page) in [(Workload::Replay100, 100), (Workload::Replay1000, 1000)] {
        let read = async |log: &mut P::Log| {
            let count = log.read(page).await?;
            ensure!(count == page, "{} gave {count} events for a page of {page}", P::NAME);
            Ok(count)
        };
        if plan.has(workload) {
            add(workload, format!("{LOGS} connections"), plan.closed_loop(&mut logs, read).await?);
        }
    }

    let appends = async |logs: &mut [P::Log], batch| {
        plan.closed_loop(logs, async |log| log.append(batch).await.map(|()| batch)).await
    };
    for batch in BATCHES.into_iter().filter(|_| plan.has(Workload::Bursts)) {
        add(Workload::Bursts, format!("batches of {batch}"), appends(&mut logs, batch).await?);
    }
    if plan.has(Workload::Trickle) || plan.has(Workload::Enqueue) {
        let rates = appends(&mut logs, 1).await?;
        add(Workload::Enqueue, format!("single appends, {LOGS} connections"), rates.clone());
        add(Workload::Trickle, format!("{LOGS} connections"), rates);
    }
    if plan.has(Workload::Trickle) && P::TAKES_MANY_CONNECTIONS {
        // These logs are not filled first, which can only favour the peer.
        for number in LOGS..TRICKLING_LOGS {
            logs.push(peer.log(number).await?);
        }
        add(
            Workload::Trickle,
            format!("{TRICKLING_LOGS} connections"),
            appends(&mut logs, 1).await?,
        );
    }
    Ok(())
}
