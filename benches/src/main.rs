//! Measures the reference's event log beside its peers, and how the server scales. Linux only.
//!
//! Each system runs alone, as a process on loopback, under one single-threaded client.

mod ceiling;
mod event;
mod followers;
mod footprint;
mod load;
mod peers;
mod plan;
mod process;
mod protocol;
mod reference;
mod results;
mod routes;

use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Parser, ValueEnum};

use crate::peers::{DurableStreams, Peer, Postgres, Redis};
use crate::plan::{LOGS, Plan, Workload};
use crate::reference::{Reference, measure_endpoint, replay_rates};
use crate::results::Results;

const NAME: &str = "agents-reference";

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
    #[arg(long, default_value = "target/peers")]
    peers: PathBuf,
    #[command(flatten)]
    plan: Plan,
    /// Write a chart of the figures here, as SVG
    #[arg(long)]
    chart: Option<PathBuf>,
    #[command(flatten, next_help_heading = "Options of `load`")]
    load: load::LoadOptions,
}

/// How [`ceiling::measure`] calls this program.
#[derive(Parser)]
struct BareServerOptions {
    #[arg(long)]
    bare_server: SocketAddr,
    #[arg(long)]
    page: PathBuf,
}

#[derive(Clone, Copy, ValueEnum)]
enum Suite {
    /// The reference, beside Redis, PostgreSQL and durable-streams-server
    Peers,
    /// The reference alone, for tuning
    Alone,
    /// The reference on PostgreSQL, with one node and with two
    Nodes,
    /// Memory, idle CPU, cold reads and the size of the database
    Footprint,
    /// Every other route, with 100 and with 100,000 tasks on the board
    Routes,
    /// Memory, and another company's delays, under one company's heavy loads. Use benches/load
    Load,
}

fn main() -> Result<()> {
    match BareServerOptions::try_parse() {
        Ok(options) => ceiling::serve(options.bare_server, &options.page),
        Err(_) => run_until_interrupted(Options::parse()),
    }
}

#[tokio::main(flavor = "current_thread")]
async fn run_until_interrupted(options: Options) -> Result<()> {
    tokio::select! {
        outcome = run(&options) => outcome,
        // Returning drops the servers, which ends them and deletes their data.
        _ = tokio::signal::ctrl_c() => anyhow::bail!("interrupted"),
    }
}

async fn run(
    Options { suite, server, peers: installed, plan, chart, load }: &Options,
) -> Result<()> {
    let results = &mut Results::default();
    match suite {
        Suite::Footprint => return footprint::measure(server, plan).await,
        Suite::Routes => return routes::measure(server).await,
        Suite::Load => return load::measure(server, load).await,
        Suite::Nodes => {
            for (nodes, name) in [(1, "PostgreSQL, 1 node"), (2, "PostgreSQL, 2 nodes")] {
                let database = Postgres::start(installed).await?;
                let reference = Reference::start(server, Some(&database.url), &[], nodes);
                reference.await?.measure(name, plan, results).await?;
            }
        }
        Suite::Alone | Suite::Peers => {
            let reference = Reference::start(server, None, &[], 1).await?;
            let trickle_rate = reference.measure(NAME, plan, results).await?;
            measure_endpoint(server, NAME, plan, results).await?;
            measure_on_postgres(server, installed, plan, results).await?;
            if matches!(suite, Suite::Peers) {
                measure_peers(installed, trickle_rate, plan, results).await?;
            }
        }
    }
    results.print_table();
    Ok(chart.iter().try_for_each(|path| std::fs::write(path, results.chart()))?)
}

async fn measure_on_postgres(
    server: &Path,
    installed: &Path,
    plan: &Plan,
    results: &mut Results,
) -> Result<()> {
    if !plan.has(Workload::PostgresReplay) && !plan.has(Workload::PostgresEnqueue) {
        return Ok(());
    }
    let database = Postgres::start(installed).await?;
    let reference = Reference::start(server, Some(&database.url), &[], 1).await?;
    let connections = format!("{LOGS} connections");
    if plan.has(Workload::PostgresReplay) {
        let rates = replay_rates(&mut reference.full_logs().await?, 100, plan).await?;
        results.add(Workload::PostgresReplay, NAME, &connections, rates);
    }
    if plan.has(Workload::PostgresEnqueue) {
        let rates = reference.enqueue_rates(plan).await?;
        results.add(Workload::PostgresEnqueue, NAME, &connections, rates);
    }
    Ok(())
}

async fn measure_peers(
    installed: &Path,
    trickle_rate: Option<f64>,
    plan: &Plan,
    results: &mut Results,
) -> Result<()> {
    let redis = Redis::start(installed).await?;
    redis.measure(plan, results).await?;
    redis.measure_fan_out(plan, results).await?;
    if let Some(rate) = trickle_rate {
        redis.measure_trickle_delay(rate, plan, results).await?;
    }
    drop(redis);
    Postgres::start(installed).await?.with_events_table().await?.measure(plan, results).await?;
    // It calls fsync on its worker threads, so appends gain from having many, and reads from having few.
    for threads in [2, 64] {
        DurableStreams::start(installed, threads).await?.measure(plan, results).await?;
    }
    Ok(())
}
