//! A server inside the test's process.

use std::ops::Deref;

use agents_reference::{Embedded, Settings, Storage};

use super::{Client, TestDatabase};

/// Has the control routes and a sink. It is also the first company's client, at the root.
pub struct TestServer {
    client: Client,
    server: Embedded,
    pub database: TestDatabase,
}

impl TestServer {
    pub async fn start_with(database: TestDatabase, adjust: impl FnOnce(&mut Settings)) -> Self {
        let server = Embedded::start_with(|settings| {
            settings.database = database.location.parse().unwrap();
            settings.storage = Some(Storage::Folder(database.folder().join("files")));
            adjust(settings);
        });
        let server = server.await.unwrap();
        Self { client: Client::new(server.url(), server.key()), server, database }
    }

    /// A second company's.
    pub fn other_key(&self) -> &str {
        self.server.other_key()
    }
}

/// Serves a test's own routes on loopback until the test ends, and returns their URL.
pub async fn serve(router: axum::Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, router).into_future());
    url
}

impl Deref for TestServer {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

/// What a test on both databases can take as its argument.
pub trait Fixture {
    async fn on(database: TestDatabase) -> Self;
}

impl Fixture for TestDatabase {
    async fn on(database: TestDatabase) -> Self {
        database
    }
}

impl Fixture for TestServer {
    async fn on(database: TestDatabase) -> Self {
        Self::start_with(database, |_| {}).await
    }
}
