//! The server's binary as a child process, which can be killed, frozen and started again.

use std::ops::Deref;
use std::process::{ExitStatus, Stdio};

use tempfile::NamedTempFile;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::{Child, ChildStdout, Command};
use tokio::time::timeout;

use super::{Client, PATIENCE};

pub const KEY: &str = "nv_sk_made_up_for_the_tests";

/// Dropping it kills it. It is also a client with [`KEY`], at the root.
pub struct Process {
    client: Client,
    child: Child,
    stdout: BufReader<ChildStdout>,
    log: NamedTempFile,
}

impl Process {
    /// `agents-reference serve` on a free port of loopback, with [`KEY`].
    pub fn command(database: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_agents-reference"));
        command.args(["serve", "--listen", "127.0.0.1:0", "--database", database]);
        command.env("AGENTS_REFERENCE_KEYS", KEY).stdin(Stdio::null()).kill_on_drop(true);
        command
    }

    /// Returns once it is listening.
    pub async fn start(command: &mut Command) -> Self {
        let log = NamedTempFile::new().unwrap();
        let mut child =
            command.stdout(Stdio::piped()).stderr(log.reopen().unwrap()).spawn().unwrap();
        let mut stdout = BufReader::new(child.stdout.take().unwrap());
        let mut line = String::new();
        timeout(PATIENCE, stdout.read_line(&mut line)).await.unwrap().unwrap();
        let Some(url) = line.trim_end().strip_prefix("listening on ") else {
            panic!("it did not start: {line}{}", std::fs::read_to_string(&log).unwrap());
        };
        Self { client: Client::new(url, KEY), child, stdout, log }
    }

    /// Runs a command that must fail to start, and returns its complaint.
    pub async fn refusal(command: &mut Command) -> String {
        Self::complaint(command, 1).await
    }

    pub async fn complaint(command: &mut Command, exit_code: i32) -> String {
        let output = timeout(PATIENCE, command.output()).await.expect("it started").unwrap();
        assert!(output.status.code() == Some(exit_code) && output.stdout.is_empty(), "{output:?}");
        String::from_utf8(output.stderr).unwrap()
    }

    pub fn id(&self) -> u32 {
        self.child.id().unwrap()
    }

    /// `name` is as `kill -s` takes it.
    pub async fn signal(&self, name: &str) {
        let id = self.id().to_string();
        let kill =
            Command::new("sh").args(["-c", r#"kill -s "$0" "$1""#, name, &id]).status().await;
        assert!(kill.unwrap().success());
    }

    /// Signals it, and returns how it exited and what it printed after its first line.
    pub async fn end(&mut self, signal: &str) -> (ExitStatus, String) {
        self.signal(signal).await;
        let status = timeout(PATIENCE, self.child.wait()).await.unwrap().unwrap();
        let mut printed = String::new();
        self.stdout.read_to_string(&mut printed).await.unwrap();
        (status, printed)
    }

    /// Its standard error so far.
    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }
}

impl Deref for Process {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}
