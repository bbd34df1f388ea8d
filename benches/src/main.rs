//! Measures the reference's event log beside its peers, and how the server scales. Linux only.
//!
//! Each system runs alone, as a process on loopback, under one single-threaded client.

mod event;
mod figures;
mod load;
mod peers;
mod process;
mod reference;
mod report;
mod scale;
mod wire;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::{Parser, ValueEnum};

use crate::figures::{Figures, Workload};
use crate::load::Plan;
use crate::peers::{DurableStreams, Postgres, Redis};
use crate::reference::{LARGE_CACHE, Reference};

#[derive(Parser)]
#[command(about = "Use benches/run, which builds the server and installs the peers first")]
struct Options {
    /// What to measure
    #[arg(value_enum, default_value = "peers")]
    suite: Suite,
    /// The agents-reference binary
    #[arg(long)]
    server: PathBuf,
    /// The folder that the peers are installed in
    #[arg(long)]
    peers: PathBuf,
    /// Only these workloads
    #[arg(long, value_enum, value_delimiter = ',')]
    only: Vec<Workload>,
    /// Each figure is the median of this many
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u8).range(1..=25))]
    rounds: u8,
    /// The length of a timed round
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u64).range(100..=10_000))]
    round_ms: u64,
    /// Write a chart of the figures here, as SVG
    #[arg(long)]
    chart: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Suite {
    /// The reference on SQLite, beside Redis, PostgreSQL and durable-streams-server
    Peers,
    /// The reference on SQLite alone, for tuning
    Alone,
    /// The reference on PostgreSQL, with one node and with two
    Nodes,
    /// Memory, idle CPU, cold reads and the size of the database
    Footprint,
    /// Every other route, with 100 and with 100,000 tasks on the board
    Routes,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let options = Options::parse();
    tokio::select! {
        outcome = run(&options) => outcome,
        // Returning drops the servers, which ends them and deletes their data.
        _ = tokio::signal::ctrl_c() => anyhow::bail!("interrupted"),
    }
}

async fn run(options: &Options) -> Result<()> {
    let Options { server, peers: installed, .. } = options;
    let plan = Plan {
        rounds: options.rounds.into(),
        round: Duration::from_millis(options.round_ms),
        only: options.only.clone(),
    };
    let mut figures = Figures::default();
    match options.suite {
        Suite::Footprint => return scale::footprint(server, &plan).await,
        Suite::Routes => return scale::routes(server).await,
        Suite::Nodes => {
            for nodes in [1, 2] {
                let database = Postgres::start(installed).await?;
                Reference::on_postgres(server, &database.url, nodes)
                    .await?
                    .measure(&plan, &mut figures)
                    .await?;
            }
        }
        Suite::Alone | Suite::Peers => {
            Reference::on_sqlite(server, LARGE_CACHE).await?.measure(&plan, &mut figures).await?
        }
    }
    if matches!(options.suite, Suite::Peers) {
        let redis = Redis::start(installed).await?;
        peers::measure(&redis, &plan, &mut figures).await?;
        redis.measure_fan_out(&plan, &mut figures).await?;
        drop(redis);
        peers::measure(
            &Postgres::start(installed).await?.with_events_table().await?,
            &plan,
            &mut figures,
        )
        .await?;
        // It calls fsync on its worker threads, so appends gain from having many, and reads from having few.
        for threads in [2, 64] {
            peers::measure(&DurableStreams::start(installed, threads).await?, &plan, &mut figures)
                .await?;
        }
    }
    print!("{}", report::tables(&figures));
    if let Some(path) = &options.chart {
        std::fs::write(path, report::chart(&figures)?)?;
    }
    Ok(())
}
