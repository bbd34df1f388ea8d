//! Runs the harness's binary, as a user would.

use std::process::Stdio;

use agents_conformance::outcome::Run;
use tempfile::TempDir;
use tokio::process::{Child, Command};

/// With none of the environment that would steer it.
pub fn harness(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_agents-conformance"));
    for name in ["NAIVE_API_KEY", "NAIVE_OTHER_API_KEY", "CLICOLOR_FORCE"] {
        command.env_remove(name);
    }
    command.args(args).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    command
}

/// The same, aimed at a server.
pub fn harness_at(url: &str, key: &str, args: &[&str]) -> Command {
    let mut command = harness(args);
    command.args(["--url", url]).env("NAIVE_API_KEY", key);
    command
}

#[derive(Debug)]
pub struct Ended {
    /// None if a signal killed it.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

pub async fn ended(child: Child) -> Ended {
    let output = child.wait_with_output().await.expect("the harness ends");
    let text = |bytes| String::from_utf8(bytes).expect("UTF-8 output");
    Ended { status: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

pub async fn finish(mut command: Command) -> Ended {
    ended(command.spawn().expect("the harness starts")).await
}

/// Runs a `check` command and reads its JSON report, whose status must be the process's.
pub async fn report(mut command: Command) -> Run {
    let folder = TempDir::new().expect("a temporary folder");
    let path = folder.path().join("report.json");
    command.arg("--json").arg(&path);
    let ended = finish(command).await;
    let json = std::fs::read(&path).unwrap_or_else(|_| panic!("no report was written: {ended:#?}"));
    let run: Run = serde_json::from_slice(&json).expect("a report");
    assert_eq!(ended.status, Some(u8::from(run.exit_status).into()), "{ended:#?}");
    run
}
