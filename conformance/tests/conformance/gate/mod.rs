//! What a pipeline does around a run: `diff`, `--rerun`, `--config`, and `-` for a standard stream.

mod config;
mod diff;
mod merging;
mod rerun;
mod streams;

use std::path::Path;

use tokio::process::Command;

use crate::support::binary::{Ended, finish, harness};

/// Costs next to nothing, and passes.
const QUICK: &str = "errors/bad-cursor/agents";

/// The harness, started in `folder` with these words as its arguments.
fn harness_in(folder: &Path, words: &str) -> Command {
    let mut command = harness(&words.split(' ').collect::<Vec<_>>());
    command.current_dir(folder);
    command
}

/// What it says as it refuses.
async fn refusal(command: Command) -> String {
    let Ended { status, stdout, stderr } = finish(command).await;
    assert_eq!((status, &*stdout), (Some(2), ""), "{stderr}");
    stderr
}
