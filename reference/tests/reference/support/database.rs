//! An empty database of either kind, which is deleted with the test.

use std::path::Path;

use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{AssertSqlSafe, ConnectOptions, Connection};
use tempfile::TempDir;

use super::postgres::{self, Scratch};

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
    scratch: Option<Scratch>,
}

impl TestDatabase {
    pub fn sqlite() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let location = folder.path().join("agents.db").to_str().unwrap().to_owned();
        Self { location, folder, scratch: None }
    }

    pub async fn postgres() -> Self {
        let scratch = Scratch::create().await;
        Self { location: scratch.url(), scratch: Some(scratch), ..Self::sqlite() }
    }

    pub fn is_postgres(&self) -> bool {
        self.scratch.is_some()
    }

    /// Runs a statement behind the server's back.
    pub async fn execute(&self, statement: &str) {
        if self.is_postgres() {
            return postgres::execute(&self.location, statement).await.unwrap();
        }
        let options = SqliteConnectOptions::new().filename(&self.location).create_if_missing(true);
        let mut connection = options.connect().await.unwrap();
        sqlx::raw_sql(AssertSqlSafe(statement)).execute(&mut connection).await.unwrap();
        connection.close().await.unwrap();
    }

    /// For the test's other files.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }
}
