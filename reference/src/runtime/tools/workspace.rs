//! The sandbox's tools. Files too are read and written by confined commands, so no path or link that a
//! model names is ever followed on the host.

use std::io::ErrorKind::{ArgumentListTooLong, InvalidInput};

use tokio::time::Instant;
use uuid::Uuid;

use super::ToolOutput;
use super::schemas::{Bash, Edit, Read};
use crate::domain::meter::SpendTally;
use crate::domain::money::MicroUsd;
use crate::domain::time::duration_ms;
use crate::domain::toggles::Toggle;
use crate::domain::{KB, MB};
use crate::runtime::Runtime;
use crate::runtime::run::SliceContext;
use crate::sandbox::{CommandOutput, SandboxCommand};

const MAX_RESULT_BYTES: usize = 64 * KB;
const MAX_EDITED_BYTES: usize = 4 * MB;
/// Illustrative, for each second that a command has begun.
const MICRO_USD_PER_SECOND: i64 = 50;

impl SliceContext<'_> {
    pub(super) async fn bash(&self, Bash { command }: Bash) -> ToolOutput {
        let (output, tally) = self.confined(&["bash", "-c", &command], b"", MAX_RESULT_BYTES).await;
        let output = output.map_or_else(ToolOutput::Error, |output| {
            let mut text =
                String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
            if output.is_truncated {
                text += "\n[output truncated]";
            }
            match output.exit_code {
                Some(0) => ToolOutput::Text(text),
                Some(code) => ToolOutput::Error(format!("{text}\n[exit status {code}]")),
                None => ToolOutput::Error(format!(
                    "{text}\n[killed; toolTimeoutMs is {}]",
                    self.config.limits.tool_timeout_ms
                )),
            }
        });
        output.charged(tally)
    }

    pub(super) async fn read(&self, Read { path }: Read) -> ToolOutput {
        let (file, tally) = self.read_file(&path, MAX_RESULT_BYTES).await;
        file.map_or_else(ToolOutput::Error, |bytes| {
            ToolOutput::Text(String::from_utf8_lossy(&bytes).into_owned())
        })
        .charged(tally)
    }

    pub(super) async fn edit(&self, Edit { path, old_text, new_text }: Edit) -> ToolOutput {
        let mut tally = SpendTally::default();
        let mut contents = new_text;
        if let Some(old_text) = old_text {
            let file;
            (file, tally) = self.read_file(&path, MAX_EDITED_BYTES).await;
            match file.and_then(|bytes| replace_once(bytes, &old_text, &contents)) {
                Ok(edited) => contents = edited,
                Err(error) => return ToolOutput::Error(error).charged(tally),
            }
        }
        let write = ["bash", "-c", r#"mkdir -p -- "$(dirname -- "$0")" && cat > "$0""#, &path];
        let (output, writing) = self.confined(&write, contents.as_bytes(), MAX_RESULT_BYTES).await;
        tally += writing;
        let wrote = |_| ToolOutput::Text(format!("Wrote {} bytes.", contents.len()));
        output.and_then(succeeded).map_or_else(ToolOutput::Error, wrote).charged(tally)
    }

    pub(super) async fn read_file(
        &self,
        path: &str,
        max_bytes: usize,
    ) -> (Result<Vec<u8>, String>, SpendTally) {
        let read =
            ["bash", "-c", r#"head -c "$1" < "$2""#, "read", &(max_bytes + 1).to_string(), path];
        let (output, tally) = self.confined(&read, b"", max_bytes).await;
        let whole = |output: CommandOutput| match output.is_truncated {
            true => Err(format!("The file is larger than {max_bytes} bytes.")),
            false => succeeded(output),
        };
        (output.and_then(whole), tally)
    }

    async fn confined(
        &self,
        argv: &[&str],
        stdin: &[u8],
        max_output_bytes: usize,
    ) -> (Result<CommandOutput, String>, SpendTally) {
        let is_effective = self.grants.is_effective(&self.config.tools, Toggle::Sandbox);
        let Some(sandbox) = self.runtime.sandbox.as_ref().filter(|_| is_effective) else {
            return (Err("This agent has no sandbox.".to_owned()), SpendTally::default());
        };
        let timeout = duration_ms(self.config.limits.tool_timeout_ms);
        let began = Instant::now();
        match sandbox
            .run(self.task_id, SandboxCommand { argv, stdin, timeout, max_output_bytes })
            .await
        {
            Ok(output) => {
                let seconds = began.elapsed().as_secs() as i64 + 1;
                (Ok(output), SpendTally::call(Some(MicroUsd(seconds * MICRO_USD_PER_SECOND))))
            }
            Err(error) if matches!(error.kind(), InvalidInput | ArgumentListTooLong) => {
                let complaint = "A command or path must be under 128 KB, with no NUL character.";
                (Err(complaint.to_owned()), SpendTally::default())
            }
            Err(error) => {
                tracing::error!(%error, "the sandbox failed");
                (Err("The sandbox could not run the command.".to_owned()), SpendTally::default())
            }
        }
    }
}

impl Runtime {
    /// Call once a task has ended.
    pub async fn discard_workspace(&self, task_id: Uuid) {
        if let Some(sandbox) = &self.sandbox
            && let Err(error) = sandbox.discard(task_id).await
        {
            tracing::warn!(%error, %task_id, "a workspace could not be deleted");
        }
    }
}

fn succeeded(output: CommandOutput) -> Result<Vec<u8>, String> {
    match output.exit_code {
        Some(0) => Ok(output.stdout),
        Some(_) => Err(String::from_utf8_lossy(&output.stderr).into_owned()),
        None => Err("The file was not ready within toolTimeoutMs.".to_owned()),
    }
}

fn replace_once(file: Vec<u8>, old_text: &str, new_text: &str) -> Result<String, String> {
    let file = String::from_utf8(file).map_err(|_| "The file is not text.")?;
    match file.matches(old_text).count() {
        1 => Ok(file.replacen(old_text, new_text, 1)),
        count => Err(format!("`old_text` occurs {count} times in the file, and must occur once.")),
    }
}
