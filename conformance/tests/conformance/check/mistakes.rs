//! A mistake gets one message that names its cause, and never status 0.

use agents_conformance::outcome::{ExitStatus, Run, Verdict};
use axum::http::StatusCode;
use axum::response::Html;
use rstest::rstest;
use tokio::process::Command;

use crate::support::binary::{finish, harness, harness_at, report};
use crate::support::mutant::on;
use crate::support::proxy::Proxy;
use crate::support::reference::reference;
use crate::support::serve;

const KEY: &str = "nv_sk_not_the_right_one";

async fn assert_refused(command: Command, status: i32, cause: &str) {
    let ended = finish(command).await;
    assert_eq!(
        (ended.status, ended.stdout.as_str(), ended.stderr.lines().count()),
        (Some(status), "", 1),
        "{ended:#?}"
    );
    assert!(ended.stderr.contains(cause) && !ended.stderr.contains(KEY), "{ended:#?}");
}

#[tokio::test]
async fn an_unreachable_deployment_and_every_report_says_so() {
    // Bound, so that nobody else has the port, but not listening.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}", socket.local_addr().unwrap());
    let (folder, formats) = (tempfile::tempdir().unwrap(), ["json", "junit", "markdown", "html"]);
    let mut command = harness_at(&url, KEY, &["check"]);
    for format in formats {
        std::fs::write(folder.path().join(format), "an older report").unwrap();
        command.arg(format!("--{format}")).arg(folder.path().join(format));
    }
    assert_refused(command, 3, "cannot reach the deployment").await;

    let reports =
        formats.map(|format| std::fs::read_to_string(folder.path().join(format)).unwrap());
    for (format, text) in formats.iter().zip(&reports) {
        assert!(text.contains("cannot reach the deployment"), "{format}: {text}");
        assert!(!text.contains("an older report") && !text.contains(KEY), "{format}");
    }
    let run: Run = serde_json::from_str(&reports[0]).unwrap();
    assert_eq!(run.exit_status, ExitStatus::NotEstablished);
    assert_eq!(run.count(Verdict::Error), run.checks.len());
    assert_eq!(reports[1].matches("<error").count(), run.checks.len());
}

#[rstest]
#[case("NAIVE_API_KEY", &["check"])]
#[case("NAIVE_API_KEY", &["cleanup", "--older-than", "1h"])]
#[case("NAIVE_OTHER_API_KEY", &["check"])]
#[case("NAIVE_SEALED_KEY", &["repro", "sealed-key-borrows-subject"])]
#[tokio::test]
async fn a_key_that_was_pasted_with_more(#[case] variable: &str, #[case] args: &[&str]) {
    let (url, _server) = serve(axum::Router::new()).await;
    for (value, flaw) in
        [(format!("\"{KEY}\""), "has quotes"), (format!("Bearer {KEY}"), "begins with a scheme")]
    {
        let mut command = harness_at(&url, "nv_sk_sound", args);
        command.env(variable, value);
        assert_refused(command, 2, &format!("{variable} {flaw}")).await;
    }
}

#[tokio::test]
async fn a_wrong_key_or_child_project() {
    let server = reference(&[]).await;
    assert_refused(
        harness_at(server.url(), KEY, &["check"]),
        3,
        "refused the key in NAIVE_API_KEY",
    )
    .await;
    assert_refused(
        harness_at(server.url(), KEY, &["cleanup", "--older-than", "1h"]),
        3,
        "refused the key",
    )
    .await;

    let mut command = harness_at(server.url(), server.key(), &["check"]);
    command.env("NAIVE_OTHER_API_KEY", KEY);
    assert_refused(command, 3, "NAIVE_OTHER_API_KEY").await;

    let command = harness_at(server.url(), server.key(), &["check", "--user-id", "nobody"]);
    assert_refused(command, 3, "--user-id names no child project").await;
}

#[rstest]
#[tokio::test]
async fn an_html_page_from_a_proxy(#[values(200, 403, 404, 502)] status: u16) {
    let page = move || async move {
        (StatusCode::from_u16(status).unwrap(), Html("<h1>Oh no</h1>\n<p>…</p>"))
    };
    let (url, _server) = serve(axum::Router::new().fallback(page)).await;
    assert_refused(harness_at(&url, KEY, &["check"]), 3, &format!("{status} with an HTML page"))
        .await;
}

#[rstest]
#[case(&["--only", "nothing/*"], "matches no check")]
#[case(&["--only", "events/kind-fliter"], "did you mean events/kind-filter?")]
#[case(&["--only", "events"], "did you mean events/*?")]
#[case(&["--skip", "tag:sloe"], "matches no check")]
#[case(&["--skip", "*"], "leaves no check")]
#[case(&["--defect", "mode-coerce"], "did you mean mode-coerced?")]
#[case(&["--profile", "staging", "--defect", "standard-window-narrowed"], "standard-window-replaced")]
#[case(&["--header", KEY], "Name: value")]
#[case(&["--ca-cert", "Cargo.toml"], "no certificate")]
#[tokio::test]
async fn bad_usage(#[case] args: &[&str], #[case] cause: &str) {
    assert_refused(harness(&[&["check"], args].concat()), 2, cause).await;
}

#[tokio::test]
async fn a_missing_key_or_one_in_the_url() {
    let (url, _server) = serve(axum::Router::new()).await;
    assert_refused(harness(&["check", "--url", &url]), 2, "set NAIVE_API_KEY").await;
    assert_refused(harness_at(&format!("{url}/?key={KEY}"), KEY, &["check"]), 2, "must not hold")
        .await;
}

#[tokio::test]
async fn a_run_in_which_everything_is_skipped_establishes_nothing() {
    let run =
        report(harness(&["check", "--only", "events/kind-filter", "--max-spend-usd", "0"])).await;
    assert_eq!(run.exit_status, ExitStatus::NotEstablished);
}

#[rstest]
#[tokio::test]
async fn a_prefix_a_slash_or_v1_is_no_mistake(
    #[values("/gate", "/gate/", "/gate/v1", "/gate/v1/")] ending: &str,
) {
    let server = reference(&[]).await;
    let gateway =
        on("* /gate/**").request(|request| request.path = request.path["/gate".len()..].to_owned());
    let only_there =
        on("* /**").when(|request| !request.path.starts_with("/gate/")).refuse(404, "not_found");
    let proxy = Proxy::start(server.url(), gateway.and(only_there)).await;
    let key_from_a_file = format!("{}\r\n", server.key());
    let command = harness_at(
        &format!("{}{ending}", proxy.url),
        &key_from_a_file,
        &["check", "--only", "events/kind-filter"],
    );
    let run = report(command).await;
    assert_eq!(
        (run.exit_status, run.target.url),
        (ExitStatus::Conforms, format!("{}/gate", proxy.url))
    );
}
