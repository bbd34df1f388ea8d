//! `inspect`: shows one agent, and follows its log.

use std::cell::RefCell;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::anyhow;
use clap::builder::NonEmptyStringValueParser;
use tokio_util::sync::CancellationToken;

use super::connection::ConnectionArgs;
use super::destinations::{self, Destinations};
use super::{Failure, note, usage};
use crate::client::{AgentClient, Redactor};
use crate::inspect::{Followed, Inspection, LogLines, NotFound, find, follow, log_text};
use crate::outcome::ExitStatus;
use crate::report::text::visible;

/// How long the model's words are gathered before they are printed.
const TEXT_INTERVAL: Duration = Duration::from_secs(1);

pub const AFTER_HELP: &str = "\
It sends nothing but GET requests, and costs nothing.

Examples:
  agents-conformance inspect support-bot --url URL                    by its name, its id or the start of that
  agents-conformance inspect support-bot --url URL --follow           watch it work
  agents-conformance inspect support-bot --url URL --html bot.html    plot its tasks and its spend

Exit status:
  0  every part was read, or --follow was ended
  2  bad usage, or no one agent fits
  3  the agent, or a part of it, could not be read";

#[derive(clap::Args)]
pub struct InspectArgs {
    /// The agent's id, its name, or the start of its id
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    agent: String,
    /// Go on printing its log as it is written, until Ctrl-C
    #[arg(long, short)]
    follow: bool,
    /// How many tasks to list: the open ones, then the newest
    #[arg(long, value_name = "N", default_value_t = 10)]
    tasks: usize,
    /// How many lines of the log to show, from its last 500 events
    #[arg(long, value_name = "N", default_value_t = 15)]
    lines: usize,
    /// Also write one self-contained HTML page, with charts and all that was read
    #[arg(long, value_name = "PATH")]
    html: Option<PathBuf>,
    #[command(flatten)]
    connection: ConnectionArgs,
}

pub async fn run(args: InspectArgs) -> Result<ExitStatus, Failure> {
    let mut destinations = Destinations::default();
    if let Some(path) = &args.html {
        if args.follow && destinations::is_standard(path) {
            return Err(usage(anyhow!("--follow and `--html -` would share standard output")));
        }
        destinations.reserve(path).map_err(usage)?;
    }
    let company = args.connection.required_client().map_err(usage)?;
    let client =
        args.connection.user_id.as_ref().map_or(company.clone(), |id| company.for_user(id));
    let record = match find(&client, &args.agent).await? {
        Ok(record) => record,
        Err(NotFound { reason, candidates }) => {
            note(&format!("error: {reason}"));
            candidates.iter().for_each(|candidate| note(&format!("  - {candidate}")));
            return Ok(ExitStatus::Usage);
        }
    };
    let seen = Inspection::read(&client, &record).await?;
    if let Some(path) = &args.html {
        destinations::write(path, &seen.html()?)?;
    }
    destinations.print(&seen.terminal(args.tasks, args.lines))?;
    if args.follow {
        let (agent, redactor) = (client.agent(record.id()?), Arc::clone(client.redactor()));
        print_as_written(&agent, seen.position(), redactor).await?;
    }
    Ok(if args.follow || seen.is_complete() {
        ExitStatus::Conforms
    } else {
        ExitStatus::NotEstablished
    })
}

/// Until Ctrl-C, a reader that has had enough, or the end of the agent.
async fn print_as_written(
    agent: &AgentClient,
    position: Option<i64>,
    redactor: Arc<Redactor>,
) -> anyhow::Result<()> {
    let (lines, unwritable) = (RefCell::new(LogLines::new(redactor)), CancellationToken::new());
    let print = |text: String| {
        if anstream::stdout().write_all(text.as_bytes()).is_err() {
            unwritable.cancel();
        }
    };
    let following = async {
        note("Following. Ctrl-C ends it.");
        follow(agent, position, |news| match news {
            Followed::Event(event) => print(log_text(lines.borrow_mut().push(&event))),
            Followed::Remark(remark) => note(&remark),
        })
        .await
    };
    let gathering = async {
        loop {
            tokio::time::sleep(TEXT_INTERVAL).await;
            print(log_text(lines.borrow_mut().whole_words()));
        }
    };
    let ended = tokio::select! {
        biased;
        _ = tokio::signal::ctrl_c() => None,
        () = unwritable.cancelled() => None,
        Some(()) = reader_leaves() => None,
        () = gathering => None,
        ended = following => Some(ended),
    };
    print(log_text(lines.borrow_mut().finish()));
    if ended.transpose().map_err(|error| anyhow!(visible(&error.to_string())))?.is_some() {
        note("The agent has been deleted.");
    }
    Ok(())
}

/// An idle log gives no write that could fail. None if standard output cannot be watched, as a file cannot.
async fn reader_leaves() -> Option<()> {
    #[cfg(unix)]
    {
        use std::os::fd::AsFd;
        let output = std::io::stdout().as_fd().try_clone_to_owned().ok()?;
        // Unchecked, since the checked one would make standard output non-blocking.
        let pipe = tokio::net::unix::pipe::Sender::from_owned_fd_unchecked(output).ok()?;
        pipe.ready(tokio::io::Interest::ERROR).await.ok().map(drop)
    }
    #[cfg(not(unix))]
    None
}
