//! `--har`: the file that a run's traffic is recorded in.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;
use tokio_util::sync::CancellationToken;

use super::destinations;
use crate::client::{Client, Recorder};
use crate::har::Spool;

#[derive(Clone)]
pub struct HarFile {
    path: PathBuf,
    recorder: Arc<Recorder>,
}

impl HarFile {
    /// From the client's next request on.
    pub fn record(client: &Client, path: PathBuf) -> anyhow::Result<Self> {
        let spool = Spool::new().context("--har needs a temporary file: see TMPDIR")?;
        Ok(Self { path, recorder: client.record(spool) })
    }

    /// Does the `work`, and writes the file whatever comes of it.
    ///
    /// The process may not outlive an interrupt by long, so the file is also written then, beside the clean-up.
    pub async fn written_after<T>(
        &self,
        work: impl Future<Output = anyhow::Result<T>>,
        interrupt: &CancellationToken,
    ) -> anyhow::Result<T> {
        tokio::pin!(work);
        let outcome = tokio::select! {
            outcome = &mut work => outcome,
            () = interrupt.cancelled(), if destinations::is_rewritable(&self.path) => {
                // The last write reports a failure.
                tokio::join!(work, self.write()).0
            }
        };
        let written = self.write().await;
        outcome.and_then(|outcome| written.map(|()| outcome))
    }

    async fn write(&self) -> anyhow::Result<()> {
        let Self { path, recorder } = self.clone();
        let write = move || destinations::write_with(&path, |file| recorder.write(file));
        tokio::task::spawn_blocking(write).await?
    }
}
