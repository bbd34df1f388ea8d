//! The command line of `agents-reference`.

mod model;

use std::io::IsTerminal;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::error::ErrorKind;
use clap::{Args, CommandFactory, Parser, value_parser};
use tracing::Level;
use url::Url;

use self::model::ModelOptions;
use crate::{Database, Defect, Defects, Profile, Server, Settings, Storage};

const KEYS_VARIABLE: &str = "AGENTS_REFERENCE_KEYS";

/// A reference server for the Naive agents API. Not affiliated with the vendor.
#[derive(Parser)]
#[command(name = "agents-reference", version)]
enum Command {
    /// Serve the API
    #[command(after_help = "\
AGENTS_REFERENCE_KEYS is a comma-separated list of API keys, one company each. Without it, the first start \
makes a key and prints it once. AGENTS_REFERENCE_MODEL_KEY is the key for --model-url, if it needs one.")]
    Serve(Serve),
}

#[derive(Args)]
struct Serve {
    /// The address to listen on; port 0 takes a free one
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8787")]
    listen: SocketAddr,

    /// Where clients reach the server, for hook, upload and download URLs [default: the listening address]
    #[arg(long, value_name = "URL")]
    public_url: Option<Url>,

    /// A SQLite file, or a postgres:// URL
    #[arg(long, value_name = "PATH|URL", default_value = "agents-reference.db")]
    #[arg(env = "AGENTS_REFERENCE_DATABASE", hide_env_values = true)]
    database: Database,

    /// Where artifacts are kept: a folder, or s3://BUCKET with AWS_* variables [default: beside a SQLite file; none on PostgreSQL]
    #[arg(long, value_name = "FOLDER|s3://BUCKET")]
    storage: Option<Storage>,

    /// Offer the sandbox's tools, confined by bubblewrap, with each task's files under this folder
    #[arg(long, value_name = "FOLDER")]
    sandbox: Option<PathBuf>,

    /// A set of defects to exhibit
    #[arg(long, value_parser = profile_parser(), default_value_t, help_heading = "Defects")]
    profile: Profile,

    /// One more defect to exhibit; may be repeated
    #[arg(long, value_name = "ID", value_parser = defect_parser(), help_heading = "Defects")]
    defect: Vec<Defect>,

    /// Add the /_control routes, which move a child project's clock and break its parts
    #[arg(long, help_heading = "Defects")]
    control: bool,

    /// Limit each company to this many calls a minute [default: no limit]
    #[arg(long, value_name = "CALLS", value_parser = value_parser!(u32).range(1..), help_heading = "Limits")]
    call_rate: Option<u32>,

    /// How many agents a child project may hold
    #[arg(long, value_name = "N", default_value_t = Settings::DEFAULT_MAX_AGENTS_PER_USER, help_heading = "Limits")]
    max_agents_per_user: usize,

    /// The memory for cached events
    #[arg(long, value_name = "MB", default_value_t = Settings::DEFAULT_LOG_CACHE_MB, help_heading = "Limits")]
    log_cache_mb: usize,

    /// How long a node that has stopped answering keeps its agents
    #[arg(long, value_name = "SECONDS", default_value_t = Settings::DEFAULT_LEASE_SECONDS)]
    #[arg(value_parser = value_parser!(u64).range(1..=3600), help_heading = "Limits")]
    lease: u64,

    /// Let notifications go to loopback, private and link-local addresses
    #[arg(long, help_heading = "Limits")]
    allow_private_callbacks: bool,

    /// error, warn, info, or debug to log every request. Logs go to standard error, as JSON unless it is a terminal
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    log_level: Level,

    #[command(flatten)]
    model: ModelOptions,
}

fn profile_parser() -> impl TypedValueParser<Value = Profile> {
    let staging = "The 16 defects that the vendor reports of its staging deployment";
    let profiles = [("spec", "No defects"), ("staging", staging)];
    PossibleValuesParser::new(profiles.map(|(name, help)| PossibleValue::new(name).help(help)))
        .try_map(|name| name.parse::<Profile>())
}

fn defect_parser() -> impl TypedValueParser<Value = Defect> {
    PossibleValuesParser::new(Defect::ALL.iter().map(<&str>::from))
        .try_map(|id| id.parse::<Defect>())
}

#[tokio::main]
pub async fn main() -> ExitCode {
    let Command::Serve(options) = Command::parse();
    start_logging(options.log_level);
    match serve(options).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

async fn serve(options: Serve) -> anyhow::Result<()> {
    let settings = options.into_settings()?;
    let defects: Vec<_> = settings.defects.iter().map(<&str>::from).collect();
    let stop_requested = stop_signal()?;
    let server = Server::start(settings).await?;
    println!("listening on {}", server.url());
    if let Some(key) = server.first_key() {
        println!("API key, shown only this once: {key}");
    }
    tracing::info!(url = server.url(), defects = defects.join(","), "started");

    stop_requested.await;
    tracing::info!("stopping");
    server.stop().await;
    Ok(())
}

impl Serve {
    fn into_settings(self) -> anyhow::Result<Settings> {
        let defects = Defects::new(self.profile, self.defect).unwrap_or_else(|conflict| {
            Command::command().error(ErrorKind::ArgumentConflict, conflict).exit()
        });
        let keys = std::env::var_os(KEYS_VARIABLE).unwrap_or_default();
        let keys = keys.to_string_lossy();
        let keys = keys.split(',').map(str::trim);
        let defaults = Settings::new(self.database);
        Ok(Settings {
            listen: self.listen,
            public_url: self.public_url,
            storage: self.storage.or(defaults.storage),
            model: self.model.into_endpoint(),
            sandbox: self.sandbox,
            keys: keys.filter(|key| !key.is_empty()).map(str::to_owned).collect(),
            defects,
            control: self.control,
            calls_per_minute: self.call_rate,
            allow_private_callbacks: self.allow_private_callbacks,
            max_agents_per_user: self.max_agents_per_user,
            log_cache_mb: self.log_cache_mb,
            lease: Duration::from_secs(self.lease),
            ..defaults
        })
    }
}

fn start_logging(level: Level) {
    use tracing_subscriber::filter::Targets;
    use tracing_subscriber::prelude::*;

    // Libraries log URLs and headers at their lower levels, and those can hold secrets.
    let filter = Targets::new()
        .with_target(env!("CARGO_CRATE_NAME"), level)
        .with_default(level.min(Level::WARN));
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
    let lines = if std::io::stderr().is_terminal() {
        lines.boxed()
    } else {
        lines.json().flatten_event(true).with_span_list(false).boxed()
    };
    tracing_subscriber::registry().with(lines).with(filter).init();
}

/// Listens from the moment that it is called, so that a signal just after the start is not fatal.
#[cfg(unix)]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};

    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    Ok(async { _ = tokio::signal::ctrl_c().await })
}
