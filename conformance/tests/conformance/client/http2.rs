use agents_conformance::outcome::ExitStatus;

use super::nginx::{Certificates, Nginx, SERVER};
use crate::support::binary::{harness_at, report};
use crate::support::reference::reference;
use crate::support::troubles;

#[tokio::test(flavor = "multi_thread")]
#[ignore = "second tier: needs nginx and openssl"]
async fn checks_that_stream_pass_through_tls_http2_and_gzip() {
    let (server, certificates) = (reference(&[]).await, Certificates::new().await);
    certificates.issue("server", SERVER).await;
    // A gateway retires its connections, and this one does so within the run.
    let front = Nginx::start(&certificates, "server", server.url(), "keepalive_requests 20;").await;

    let args = ["check", "--only", "tasks/stream/*", "--only", "events/stream/*"];
    let mut command = harness_at(&front.url, server.key(), &args);
    command.arg("--ca-cert").arg(certificates.path("ca.pem"));
    let run = report(command).await;

    assert_eq!(run.exit_status, ExitStatus::Conforms, "{}", troubles(&run));
    let log = certificates.read("access.log");
    assert!(log.lines().all(|line| line.starts_with("HTTP/2.0")), "{log}");
    assert!(log.contains("gzip application/json") && log.contains("text/event-stream"), "{log}");
}
