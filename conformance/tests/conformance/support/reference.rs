//! The reference server, and runs of the harness's library against it.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use agents_conformance::client::{Client, Connection};
use agents_conformance::outcome::Run;
use agents_conformance::runner::{self, Selection};
use agents_conformance::setup::{Callback, Deployment, Settings};
use agents_reference::{Defects, Embedded, Profile};

fn just(defects: &[&str]) -> Defects {
    let defects: Vec<_> =
        defects.iter().map(|id| id.parse().expect("a documented defect")).collect();
    Defects::new(Profile::Spec, defects).expect("defects that go together")
}

/// With these defects and no other.
pub async fn reference(defects: &[&str]) -> Embedded {
    Embedded::start(just(defects)).await.expect("the reference starts")
}

/// The same, with a sandbox that keeps its files in a new folder under `parent`. It needs bubblewrap.
pub async fn with_sandbox(parent: &Path, defects: &[&str]) -> Embedded {
    let server = Embedded::start_with(|settings| {
        settings.defects = just(defects);
        settings.sandbox = Some(parent.join(uuid::Uuid::new_v4().to_string()));
    });
    server.await.expect("the reference starts with a sandbox")
}

pub async fn staging() -> Embedded {
    let defects = Defects::new(Profile::Staging, []).expect("a profile");
    Embedded::start(defects).await.expect("the reference starts")
}

pub fn client(url: &str, key: &str) -> Client {
    Client::new(Connection::new(url, key).expect("a valid address")).expect("a client")
}

/// Those of a run against the built-in reference.
pub fn settings(server: &Embedded) -> Settings {
    Settings {
        other_key: Some(server.other_key().to_owned()),
        callback: Some(Callback::loopback()),
        wait: Duration::from_secs(30),
        ..Settings::default()
    }
}

pub async fn open(client: Client, settings: Settings) -> Arc<Deployment> {
    Deployment::open(client, settings, Default::default()).await.expect("the run starts")
}

/// No globs means every check.
pub fn select(globs: &[&str]) -> Selection {
    let globs: Vec<_> = globs.iter().map(|&glob| glob.to_owned()).collect();
    Selection::new(&globs, &[]).unwrap_or_else(|error| panic!("{error}"))
}

pub async fn run(deployment: &Arc<Deployment>, globs: &[&str]) -> Run {
    runner::run(deployment, &select(globs), 8, |_| {}).await
}
