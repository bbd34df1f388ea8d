//! `bench`: measures the event log and reports.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use clap::builder::{NonEmptyStringValueParser, RangedU64ValueParser};
use clap::{ValueEnum, value_parser};
use tokio_util::sync::CancellationToken;

use super::connection::{ConnectionArgs, duration, positive_duration};
use super::destinations::{Destinations, write};
use super::input::read_text;
use super::run_options::RunArgs;
use super::target::{Launcher, Target, TargetArgs};
use super::{Failure, dry_run, interrupt, note, usage};
use crate::bench::{self, BenchPlan, BenchReport, EarlierReport, Load, Workload};
use crate::outcome::ExitStatus;
use crate::report::bench as report;
use crate::setup::{Capabilities, Settings};

pub const AFTER_HELP: &str = "\
Where two defaults are given, the second applies if the deployment says that its model is simulated, and has no
tight rate limit.

Environment:
  NAIVE_API_KEY  The key for the deployment that --url or --image names

Exit status:
  0  measured, and all that was read was right
  1  an event was lost, repeated or reordered, or --compare found a regression
  2  bad usage, or runs that are not comparable
  3  not established: an error, an inconclusive comparison, something left behind, or nothing measured";

#[derive(clap::Args)]
#[command(mut_arg("window_model", |unused| unused.hide(true)))]
pub struct BenchArgs {
    /// Run only these workloads. Repeatable, or separated by commas
    #[arg(long = "workload", short, value_name = "NAME", value_delimiter = ',')]
    workloads: Vec<Workload>,
    /// Replay this agent's existing log. Sends nothing but GET requests, and costs nothing
    #[arg(long, value_name = "ID", requires = "url", conflicts_with_all = ["logs", "events", "keep"],
        value_parser = NonEmptyStringValueParser::new())]
    agent: Option<String>,
    /// Print how many requests, minutes and dollars the run would take, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    load: LoadArgs,
    #[command(flatten)]
    outputs: BenchOutputArgs,
    #[command(flatten)]
    connection: ConnectionArgs,
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    run: RunArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Load")]
struct LoadArgs {
    /// How many operations are under way at once. With a list, such as 1,4,16, each is measured [default: 2, or 16]
    #[arg(long, short, value_name = "N", value_delimiter = ',', value_parser = up_to(1_000))]
    connections: Vec<usize>,
    /// Start this many operations a second, and take latency from when each was due
    #[arg(long, value_name = "PER_SECOND", value_parser = rate)]
    rate: Option<f64>,
    /// How long each workload is measured [default: 10s, or 3s]
    #[arg(long, short, value_parser = positive_duration)]
    duration: Option<Duration>,
    /// Into how many rounds that is divided. The workloads take turns [default: 10]
    #[arg(long, value_name = "N", value_parser = up_to(100))]
    rounds: Option<usize>,
    /// How long each workload runs before it is measured [default: 1s]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    warm_up: Option<Duration>,
    /// The most operations of a workload that calls no model [default: 200, or no limit]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    requests: Option<u64>,
    /// The most tasks that fill a log, and that fan-out and produce each run [default: 4, or no limit]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    tasks: Option<u64>,
    /// How many logs are replayed, and how many boards take the queued tasks [default: 1, or 4]
    #[arg(long, value_name = "N", value_parser = up_to(1_000))]
    logs: Option<usize>,
    /// About how many events a simulated model writes to each log [default: 20000]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..=1_000_000))]
    events: Option<u64>,
    /// How many events a page is asked for [default: 100]
    #[arg(long, value_name = "N", value_parser = up_to(10_000))]
    page_size: Option<usize>,
    /// The kind that replay-kind asks for [default: the one nearest to 1% of the log]
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    kind: Option<String>,
    /// How many streams follow the log in fan-out [default: 8, or 100]
    #[arg(long, value_name = "N", value_parser = up_to(10_000))]
    followers: Option<usize>,
    /// How many threads the client uses [default: half the cores]
    #[arg(long, value_name = "N", value_parser = up_to(256))]
    threads: Option<usize>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Reports and comparison")]
struct BenchOutputArgs {
    /// Write the results as JSON. For any report, - is standard output
    #[arg(long, value_name = "PATH")]
    json: Option<PathBuf>,
    /// Write one self-contained HTML page, with plots
    #[arg(long, value_name = "PATH")]
    html: Option<PathBuf>,
    /// Write a Markdown summary, for a job's page
    #[arg(long, value_name = "PATH")]
    markdown: Option<PathBuf>,
    /// Fail on a regression from the run in this JSON report, which must have had the same load
    #[arg(long, value_name = "PATH")]
    compare: Option<PathBuf>,
    /// How much worse a figure may get
    #[arg(long, value_name = "PERCENT", default_value = "25", requires = "compare", value_parser = percent)]
    threshold: f64,
}

pub async fn run(args: BenchArgs, launcher: Option<Launcher>) -> Result<ExitStatus, Failure> {
    let destinations = args.outputs.reserve().map_err(usage)?;
    let earlier = args.outputs.compare.as_deref().map(read_earlier).transpose().map_err(usage)?;
    let interrupt = interrupt::on_signal()?;
    let starting = Target::start(&args.connection, &args.target, launcher);
    let Some(target) = interrupt.run_until_cancelled(starting).await.transpose()? else {
        return Ok(ExitStatus::NotEstablished);
    };
    // On threads of its own, whose busy time is then the client's alone and not the built-in server's.
    let status = tokio::task::block_in_place(|| {
        let mut runtime = tokio::runtime::Builder::new_multi_thread();
        runtime.worker_threads(args.load.threads.unwrap_or_else(Load::default_threads));
        let measuring = measure(&args, &target, earlier, &destinations, interrupt);
        runtime.enable_all().build()?.block_on(measuring)
    });
    target.stop().await?;
    status
}

async fn measure(
    args: &BenchArgs,
    target: &Target,
    earlier: Option<EarlierReport>,
    destinations: &Destinations,
    interrupt: CancellationToken,
) -> Result<ExitStatus, Failure> {
    let client = target.client.clone();
    let settings = Settings {
        other_key: None,
        callback: None,
        ..args.run.settings(&args.connection, Some(target))
    };
    let discovery = interrupt.run_until_cancelled(Capabilities::discover(&client, &settings));
    let capabilities = discovery.await.context("the run was interrupted")??;
    let is_selected =
        |workload: &Workload| args.workloads.is_empty() || args.workloads.contains(workload);
    let workloads = Workload::value_variants().iter().copied().filter(is_selected).collect();
    let defaults = Load::default_for(&capabilities, client.pacer().calls_per_minute());
    let load = args.load.or_defaults(defaults, args.agent.clone());
    let plan = BenchPlan { client, settings, capabilities, workloads, load, interrupt };
    if let Some(earlier) = &earlier {
        let checked = earlier.check_comparable(&plan, target.is_embedded());
        checked.context("the run that --compare names is not comparable").map_err(usage)?;
    }
    if args.dry_run {
        destinations
            .print(&dry_run::render_bench(&plan, plan.client.pacer().calls_per_minute()))?;
        return Ok(ExitStatus::Conforms);
    }

    let mut run = bench::run(&plan, &note).await?;
    run.target.embedded = target.is_embedded();
    run.target.image = args.target.image.clone();
    if let Some(earlier) = earlier {
        earlier.add_comparison(&mut run, args.outputs.threshold);
    }
    args.outputs.write_all(&run, destinations)?;
    Ok(run.exit_status)
}

impl LoadArgs {
    fn or_defaults(&self, defaults: Load, agent: Option<String>) -> Load {
        let millis = |time: Duration| time.as_millis() as u64;
        let counts = Vec::from_iter(BTreeSet::from_iter(self.connections.iter().copied()));
        Load {
            agent,
            connections: counts.last().copied().unwrap_or(defaults.connections),
            connection_counts: if counts.len() > 1 { counts } else { Vec::new() },
            followers: self.followers.unwrap_or(defaults.followers),
            logs: self.logs.unwrap_or(defaults.logs),
            events: self.events.unwrap_or(defaults.events),
            page_size: self.page_size.unwrap_or(defaults.page_size),
            kind: self.kind.clone(),
            rate: self.rate,
            warm_up_ms: self.warm_up.map_or(defaults.warm_up_ms, millis),
            duration_ms: self.duration.map_or(defaults.duration_ms, millis),
            rounds: self.rounds.unwrap_or(defaults.rounds),
            requests: self.requests.or(defaults.requests),
            tasks: self.tasks.or(defaults.tasks),
            threads: self.threads.unwrap_or(defaults.threads),
        }
    }
}

impl BenchOutputArgs {
    fn reserve(&self) -> anyhow::Result<Destinations> {
        let mut destinations = Destinations::default();
        self.compare.iter().for_each(|path| destinations.protect(path));
        let mut paths = self.json.iter().chain(&self.html).chain(&self.markdown);
        paths.try_for_each(|path| destinations.reserve(path))?;
        Ok(destinations)
    }

    /// One output that fails does not cost the others.
    fn write_all(&self, run: &BenchReport, destinations: &Destinations) -> anyhow::Result<()> {
        let table = destinations.print(&report::table(run));
        let json = self.json.iter().try_for_each(|path| write(path, &report::json(run)?));
        let html = self.html.iter().try_for_each(|path| write(path, &report::html(run)?));
        let markdown =
            self.markdown.iter().try_for_each(|path| write(path, &report::markdown(run)?));
        table.and(json).and(html).and(markdown)
    }
}

fn read_earlier(path: &Path) -> anyhow::Result<EarlierReport> {
    let earlier = read_text(path).and_then(|text| text.parse());
    earlier.with_context(|| format!("cannot compare with {}", path.display()))
}

fn up_to(most: u64) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=most)
}

fn rate(text: &str) -> Result<f64, &'static str> {
    let rate = text.parse().ok().filter(|rate| (0.01..=1e7).contains(rate));
    rate.ok_or("write a number from 0.01 to 10000000")
}

fn percent(text: &str) -> Result<f64, &'static str> {
    let percent =
        text.trim_end_matches('%').parse().ok().filter(|percent| (0.0..=1e6).contains(percent));
    percent.ok_or("write a percentage of 0 or more, such as 25")
}
