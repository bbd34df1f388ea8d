//! A server inside the test's process.

use std::ops::Deref;

use agents_reference::{Embedded, Settings, Storage};

use super::{Client, TestDatabase};

/// Has the control routes and a sink. It is also the first company's client, at the root.
pub struct TestServer {
    client: Client,
    _server: Embedded,
    _database: TestDatabase,
}

impl TestServer {
    pub async fn start_with(database: TestDatabase, adjust: impl FnOnce(&mut Settings)) -> Self {
        let server = Embedded::start_with(|settings| {
            settings.database = database.location.parse().unwrap();
            settings.storage = Some(Storage::Folder(database.folder().join("files")));
            adjust(settings);
        });
        let server = server.await.unwrap();
        Self {
            client: Client::new(server.url(), server.key()),
            _server: server,
            _database: database,
        }
    }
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
