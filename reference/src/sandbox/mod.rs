//! The sandbox port: where a task's commands run, confined, beside files that last as long as the task.

#[cfg(target_os = "linux")]
mod bubblewrap;
mod interface;
#[cfg(target_os = "linux")]
mod mounts;
#[cfg(target_os = "linux")]
mod process;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use self::interface::{CommandOutput, Sandbox, SandboxCommand};

/// Keeps workspaces in `folder`, and `private` folders out of sight. Fails unless a command can be confined.
#[cfg(target_os = "linux")]
pub async fn open(folder: &Path, private: Vec<PathBuf>) -> anyhow::Result<Arc<dyn Sandbox>> {
    Ok(Arc::new(bubblewrap::Bubblewrap::open(folder, private).await?))
}

#[cfg(not(target_os = "linux"))]
pub async fn open(_: &Path, _: Vec<PathBuf>) -> anyhow::Result<Arc<dyn Sandbox>> {
    anyhow::bail!("the sandbox needs Linux")
}
