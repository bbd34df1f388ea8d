//! PostgreSQL for the second tier: the server that `TEST_DATABASE_URL` names, or else a container of the
//! image in `TEST_POSTGRES_IMAGE`, by default the public one.

use std::env;
use std::sync::{Arc, Weak};

use sqlx::{AssertSqlSafe, Connection, PgConnection};
use tokio::sync::Mutex;
use url::Url;
use uuid::Uuid;

use super::{Container, eventually};

const IMAGE: (&str, &str) = ("TEST_POSTGRES_IMAGE", "postgres:17-alpine");

/// A server in a container, which is removed when this is dropped.
pub struct Postgres {
    pub url: String,
    pub container: Container,
}

impl Postgres {
    pub async fn start() -> Self {
        let password = Uuid::new_v4().simple().to_string();
        let environment = [format!("POSTGRES_PASSWORD={password}")];
        let container =
            Container::start(IMAGE, 5432, &environment, "postgres -c max_connections=1000");
        let url = format!("postgres://postgres:{password}@127.0.0.1:{}/postgres", container.port);
        let postgres = Self { url, container };
        postgres.accepts_connections().await;
        postgres
    }

    /// Kills it, so that it must recover from its log.
    pub fn crash(&self) {
        self.container.docker("kill");
    }

    pub async fn restart(&self) {
        self.container.docker("start");
        self.accepts_connections().await;
    }

    async fn accepts_connections(&self) {
        eventually("PostgreSQL to start", async || PgConnection::connect(&self.url).await.ok())
            .await;
    }

    /// Tests that overlap share one. A static is never dropped, so it must not own the container.
    async fn shared() -> Arc<Self> {
        static SHARED: Mutex<Weak<Postgres>> = Mutex::const_new(Weak::new());
        let mut shared = SHARED.lock().await;
        if let Some(running) = shared.upgrade() {
            return running;
        }
        let started = Arc::new(Self::start().await);
        *shared = Arc::downgrade(&started);
        started
    }
}

/// One test's database on a shared server.
pub struct Scratch {
    server_url: String,
    name: String,
    _server: Option<Arc<Postgres>>,
}

impl Scratch {
    pub async fn create() -> Self {
        let (server_url, server) = match env::var("TEST_DATABASE_URL") {
            Ok(url) => (url, None),
            Err(_) => {
                let server = Postgres::shared().await;
                (server.url.clone(), Some(server))
            }
        };
        let name = format!("agents_test_{}", Uuid::new_v4().simple());
        execute(&server_url, &format!("CREATE DATABASE {name}")).await.unwrap();
        Self { server_url, name, _server: server }
    }

    pub fn url(&self) -> String {
        let mut url = Url::parse(&self.server_url).unwrap();
        url.set_path(&self.name);
        url.into()
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let statement = format!("DROP DATABASE {} WITH (FORCE)", self.name);
        let dropped = tokio::task::block_in_place(|| {
            tokio::runtime::Handle::current().block_on(execute(&self.server_url, &statement))
        });
        if let Err(error) = dropped {
            eprintln!("the database {} is left behind: {error}", self.name);
        }
    }
}

pub async fn execute(url: &str, statement: &str) -> sqlx::Result<()> {
    let mut connection = PgConnection::connect(url).await?;
    sqlx::raw_sql(AssertSqlSafe(statement)).execute(&mut connection).await?;
    connection.close().await
}
