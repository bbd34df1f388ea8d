//! An empty database of either kind, which is deleted with the test.

use std::path::Path;

use tempfile::TempDir;

use super::postgres::Scratch;

/// Makes two tests of one, `NAME::sqlite` and, in the second tier, `NAME::postgres`. The test takes a
/// [`TestServer`](super::TestServer), or a [`TestDatabase`] if it starts its own.
macro_rules! on_both_databases {
    ($(#[$attribute:meta])* async fn $name:ident($argument:ident: $fixture:ident $(,)?) $body:block) => {
        $(#[$attribute])*
        async fn $name($argument: $fixture) $body

        mod $name {
            use $crate::support::{Fixture, TestDatabase};

            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            async fn sqlite() {
                super::$name($crate::support::$fixture::on(TestDatabase::sqlite()).await).await;
            }

            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            #[ignore = "second tier: needs Docker, or TEST_DATABASE_URL"]
            async fn postgres() {
                super::$name($crate::support::$fixture::on(TestDatabase::postgres().await).await).await;
            }
        }
    };
}
pub(crate) use on_both_databases;

pub struct TestDatabase {
    /// What `--database` takes.
    pub location: String,
    folder: TempDir,
    _scratch: Option<Scratch>,
}

impl TestDatabase {
    pub fn sqlite() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let location = folder.path().join("agents.db").to_str().unwrap().to_owned();
        Self { location, folder, _scratch: None }
    }

    pub async fn postgres() -> Self {
        let scratch = Scratch::create().await;
        Self { location: scratch.url(), _scratch: Some(scratch), ..Self::sqlite() }
    }

    /// For the test's other files.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }
}
