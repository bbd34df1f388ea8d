//! `completions`: a script that teaches a shell the commands, options and defect ids.

use clap_complete::Shell;

use super::Failure;
use super::destinations::print;
use crate::outcome::ExitStatus;

pub const AFTER_HELP: &str = "\
Examples:
  source <(agents-conformance completions bash)
  agents-conformance completions fish > ~/.config/fish/completions/agents-conformance.fish";

#[derive(clap::Args)]
pub struct CompletionsArgs {
    /// The shell that will read them
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub fn run(args: &CompletionsArgs, mut command: clap::Command) -> Result<ExitStatus, Failure> {
    // Into memory first: the generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, env!("CARGO_PKG_NAME"), &mut script);
    print(&String::from_utf8(script)?)?;
    Ok(ExitStatus::Conforms)
}
