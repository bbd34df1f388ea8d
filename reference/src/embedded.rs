//! A throwaway server for tests and for the harness.

use futures_util::future::{BoxFuture, FutureExt};
use tempfile::TempDir;

use crate::domain::secret::{self, KEY_PREFIX};
use crate::{Database, Defects, Server, Settings};

/// A server on loopback, with two companies, the control routes and a database that is deleted with it.
pub struct Embedded {
    server: Server,
    keys: [String; 2],
    _folder: TempDir,
}

impl Embedded {
    /// Boxed, so that the server's start is compiled once, here, and not by each crate that awaits it.
    pub fn start(defects: Defects) -> BoxFuture<'static, anyhow::Result<Self>> {
        Self::start_with(move |settings| settings.defects = defects).boxed()
    }

    pub async fn start_with(adjust: impl FnOnce(&mut Settings)) -> anyhow::Result<Self> {
        let folder = tempfile::tempdir()?;
        let keys = [secret::mint(KEY_PREFIX), secret::mint(KEY_PREFIX)];
        let mut settings = Settings::new(Database::Sqlite(folder.path().join("agents.db")));
        settings.keys = keys.to_vec();
        settings.control = true;
        settings.allow_private_callbacks = true;
        adjust(&mut settings);
        Ok(Self { server: Server::start(settings).await?, keys, _folder: folder })
    }

    pub fn url(&self) -> &str {
        self.server.url()
    }

    pub fn key(&self) -> &str {
        &self.keys[0]
    }

    /// A second company's.
    pub fn other_key(&self) -> &str {
        &self.keys[1]
    }

    pub async fn stop(self) {
        self.server.stop().await;
    }
}
