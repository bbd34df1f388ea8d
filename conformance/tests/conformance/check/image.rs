//! `check --image`, on an image of the reference. `ci/build-image` makes one.

use std::sync::Arc;

use agents_conformance::outcome::ExitStatus;
use axum::Json;
use axum::http::{Method, Uri};
use parking_lot::Mutex;
use serde_json::json;
use tokio::process::Command;

use crate::client::nginx::{Certificates, Nginx, SERVER};
use crate::support::binary::{finish, harness, report};
use crate::support::reference::reference;
use crate::support::serve;

const IMAGE: &str = "agents-reference:local";

async fn docker(args: &[&str]) -> String {
    let output = Command::new("docker").args(args).output().await.unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[tokio::test]
#[ignore = "second tier: needs Docker and the image from ci/build-image"]
async fn a_container_is_started_checked_and_removed() {
    // Docker would otherwise look for the image in a registry.
    assert!(!docker(&["images", "--quiet", IMAGE]).await.is_empty(), "run ci/build-image first");

    let run = report(harness(&["check", "--image", IMAGE])).await;
    assert_eq!(run.exit_status, ExitStatus::Conforms, "{}", crate::support::troubles(&run));
    assert_eq!(run.target.image.as_deref(), Some(IMAGE));

    let stillborn = finish(harness(&[
        "check",
        "--image",
        IMAGE,
        "--image-env",
        "AGENTS_REFERENCE_KEYS=malformed",
    ]))
    .await;
    assert_eq!(
        (stillborn.status, stillborn.stderr.lines().count()),
        (Some(3), 1),
        "{stillborn:#?}"
    );

    assert_eq!(
        docker(&["ps", "--all", "--quiet", "--filter", &format!("ancestor={IMAGE}")]).await,
        ""
    );
}

/// The daemon is a stand-in, whose one container is a reference that runs already.
#[tokio::test(flavor = "multi_thread")]
#[ignore = "second tier: needs the docker command, nginx and openssl"]
async fn a_daemon_that_demands_tls_is_reached() {
    let (server, calls) = (reference(&[]).await, Arc::<Mutex<Vec<String>>>::default());
    let published = json!([{"HostIp": "127.0.0.1", "HostPort": server.url().rsplit(':').next()}]);
    let container = json!({"Id": "c1", "NetworkSettings": {"Ports": {"8787/tcp": published}}});
    let log = Arc::clone(&calls);
    let daemon = async move |method: Method, uri: Uri| {
        log.lock().push(format!("{method} {}", uri.path()));
        ([("api-version", "1.44")], Json(container))
    };
    let (daemon, _daemon) = serve(axum::Router::new().fallback(daemon)).await;
    let certificates = Certificates::new().await;
    certificates.issue("server", SERVER).await;
    certificates.issue("client", "-addext extendedKeyUsage=clientAuth").await;
    for (from, to) in [("client.pem", "cert.pem"), ("client.key", "key.pem")] {
        std::fs::rename(certificates.path(from), certificates.path(to)).unwrap();
    }
    let mutual = "ssl_client_certificate ca.pem; ssl_verify_client on;";
    let front = Nginx::start(&certificates, "server", &daemon, mutual).await;

    let mut command = harness(&["check", "--image", IMAGE, "--only", "events/kind-filter"]);
    command
        .env("NAIVE_API_KEY", server.key())
        .env("DOCKER_HOST", front.url.replace("https", "tcp"))
        .env("DOCKER_TLS_VERIFY", "1")
        .env("DOCKER_CERT_PATH", certificates.path(""))
        .env_remove("DOCKER_CONTEXT");
    let run = report(command).await;

    assert_eq!(run.exit_status, ExitStatus::Conforms, "{}", crate::support::troubles(&run));
    let calls = calls.lock().join("\n");
    assert!(calls.contains("/containers/c1/start") && calls.contains("DELETE"), "{calls}");
}
