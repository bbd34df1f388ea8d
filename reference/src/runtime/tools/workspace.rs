//! The sandbox's tools. Files too are read and written by confined commands, so no path or link that a
//! model names is ever followed on the host.

use std::io::ErrorKind::{ArgumentListTooLong, InvalidInput};

use tokio::time::Instant;

use super::output::ToolOutput;
use crate::domain::meter::SpendTally;
use crate::domain::money::MicroUsd;
use crate::domain::time::duration_ms;
use crate::domain::toggles::Toggle;
use crate::domain::{KB, MB};
use crate::runtime::context::SliceContext;
use crate::runtime::tool_schemas::{Bash, Edit, Read};
use crate::sandbox::{CommandOutput, SandboxCommand};

const MAX_RESULT_BYTES: usize = 64 * KB;
const MAX_EDITED_BYTES: usize = 4 * MB;
/// Illustrative, for each second that a command has begun.
const MICRO_USD_PER_SECOND: i64 = 50;

pub(super) async fn bash(slice: &SliceContext<'_>, Bash { command }: Bash) -> ToolOutput {
    let (output, tally) = confined(slice, &["bash", "-c", &command], b"", MAX_RESULT_BYTES).await;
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
                slice.config.limits.tool_timeout_ms
            )),
        }
    });
    output.charged(tally)
}

pub(super) async fn read(slice: &SliceContext<'_>, Read { path }: Read) -> ToolOutput {
    let (file, tally) = read_file(slice, &path, MAX_RESULT_BYTES).await;
    let text = |bytes: Vec<u8>| ToolOutput::Text(String::from_utf8_lossy(&bytes).into_owned());
    file.map_or_else(ToolOutput::Error, text).charged(tally)
}

pub(super) async fn edit(
    slice: &SliceContext<'_>,
    Edit { path, old_text, new_text }: Edit,
) -> ToolOutput {
    let mut tally = SpendTally::default();
    let mut contents = new_text;
    if let Some(old_text) = old_text {
        let file;
        (file, tally) = read_file(slice, &path, MAX_EDITED_BYTES).await;
        match file.and_then(|bytes| replace_once(bytes, &old_text, &contents)) {
            Ok(edited) => contents = edited,
            Err(error) => return ToolOutput::Error(error).charged(tally),
        }
    }
    let write = ["bash", "-c", r#"mkdir -p -- "$(dirname -- "$0")" && cat > "$0""#, &path];
    let (output, writing) = confined(slice, &write, contents.as_bytes(), MAX_RESULT_BYTES).await;
    tally += writing;
    let wrote = |_| ToolOutput::Text(format!("Wrote {} bytes.", contents.len()));
    output.and_then(succeeded).map_or_else(ToolOutput::Error, wrote).charged(tally)
}

pub(super) async fn read_file(
    slice: &SliceContext<'_>,
    path: &str,
    max_bytes: usize,
) -> (Result<Vec<u8>, String>, SpendTally) {
    let read = ["bash", "-c", r#"head -c "$1" < "$2""#, "read", &(max_bytes + 1).to_string(), path];
    let (output, tally) = confined(slice, &read, b"", max_bytes).await;
    let whole = |output: CommandOutput| match output.is_truncated {
        true => Err(format!("The file is larger than {max_bytes} bytes.")),
        false => succeeded(output),
    };
    (output.and_then(whole), tally)
}

async fn confined(
    slice: &SliceContext<'_>,
    argv: &[&str],
    stdin: &[u8],
    max_output_bytes: usize,
) -> (Result<CommandOutput, String>, SpendTally) {
    let is_effective = slice.grants.is_effective(&slice.config.tools, Toggle::Sandbox);
    let Some(sandbox) = slice.runtime.sandbox.as_ref().filter(|_| is_effective) else {
        return (Err("This agent has no sandbox.".to_owned()), SpendTally::default());
    };
    let timeout = duration_ms(slice.config.limits.tool_timeout_ms);
    let began = Instant::now();
    let command = SandboxCommand { argv, stdin, timeout, max_output_bytes };
    match sandbox.run(slice.task_id, command).await {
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
