//! What a sandbox is asked to run, and what comes of it.

use std::io;
use std::time::Duration;

use async_trait::async_trait;
use uuid::Uuid;

#[async_trait]
pub trait Sandbox: Send + Sync {
    /// Runs a command in the task's workspace, which is made on first use. An error means that it could
    /// not be confined, and so did not run. Dropping the future ends the command.
    async fn run(&self, task_id: Uuid, command: SandboxCommand<'_>) -> io::Result<CommandOutput>;

    /// Deletes the task's workspace, if it has one.
    async fn discard(&self, task_id: Uuid) -> io::Result<()>;
}

pub struct SandboxCommand<'a> {
    /// A program inside the sandbox, and its arguments.
    pub argv: &'a [&'a str],
    pub stdin: &'a [u8],
    pub timeout: Duration,
    /// Of each of standard output and standard error. The rest is dropped.
    pub max_output_bytes: usize,
}

#[derive(Debug)]
pub struct CommandOutput {
    /// None if it ran out of time.
    pub exit_code: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    pub is_truncated: bool,
}
