//! `audit`: judges what already exists, on a deployment or in a HAR file.

use std::path::{Path, PathBuf};

use clap::ArgGroup;

use super::connection::{ConnectionArgs, required_key};
use super::outputs::OutputArgs;
use super::{Failure, interrupt, note, usage};
use crate::audit::{self, Scope};
use crate::checks;
use crate::outcome::ExitStatus;
use crate::report::Invocation;
use crate::report::invocation::{option, words};

const DEFAULT_REQUESTS: u64 = 300;

pub const AFTER_HELP: &str = "\
It sends nothing but GET, calls no model, and leaves half of the key's rate limit to others. Its reports hold no task
text, payload or deliverable. Its exit statuses are those of `check`.

Examples:
  agents-conformance audit --url URL                                    every agent that the key reaches
  agents-conformance audit --url URL --agent ID --requests 1000         one agent, in depth
  agents-conformance audit --har session.har --html audit.html          what a browser or a proxy recorded";

#[derive(clap::Args)]
#[command(group(ArgGroup::new("source").args(["url", "har"]).required(true)))]
#[command(mut_arg("user_id", |id| id.help("Audit only this child project")))]
#[command(mut_arg("calls_per_minute", |rate| {
    rate.help("Send no more than this many requests a minute [default: half of the deployment's limit]")
}))]
pub struct AuditArgs {
    /// Audit only this agent. Repeatable
    #[arg(long = "agent", value_name = "ID")]
    agents: Vec<String>,
    /// The most requests to send, repeats included
    #[arg(long, value_name = "N", default_value_t = DEFAULT_REQUESTS, value_parser = clap::value_parser!(u64).range(10..))]
    requests: u64,
    /// Judge the exchanges in this HAR file, and send nothing
    #[arg(long, value_name = "PATH", conflicts_with_all = ["agents", "user_id", "requests"])]
    har: Option<PathBuf>,
    #[command(flatten)]
    connection: ConnectionArgs,
    #[command(flatten)]
    outputs: OutputArgs,
}

impl AuditArgs {
    fn invocation(&self) -> Invocation {
        let requests = Some(self.requests).filter(|requests| *requests != DEFAULT_REQUESTS);
        let har = self.har.as_deref().map(Path::display);
        let command = [
            "audit",
            &option("har", har),
            &option("agent", &self.agents),
            &option("requests", requests),
        ];
        self.connection.invocation(&words(&command))
    }
}

pub async fn run(args: AuditArgs) -> Result<ExitStatus, Failure> {
    let outputs = args.outputs.clone().prepare(args.invocation()).map_err(usage)?;
    let run = match args.har {
        Some(path) => audit::of_har(&path).map_err(usage)?,
        None => {
            let url = args.connection.url.as_deref().unwrap_or_default();
            let client =
                required_key().and_then(|key| args.connection.client(url, &key)).map_err(usage)?;
            let scope = Scope {
                user_id: args.connection.user_id,
                agents: args.agents,
                requests: args.requests,
            };
            let url = client.redactor().line(client.url());
            note(&format!("Auditing {url} by GET alone, within {} requests", scope.requests));
            audit::of_deployment(&client, &scope, &interrupt::on_signal()?).await
        }
    };
    Ok(outputs.deliver(run, |id| checks::check(id).is_some())?)
}
