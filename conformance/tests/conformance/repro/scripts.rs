use std::process::Stdio;

use agents_fixtures::defects;
use futures_util::{StreamExt, stream};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;

use super::inventory;
use crate::reports::sample::HOSTILE;
use crate::support::binary::{Ended, ended, finish, harness};
use crate::support::mutant::on;
use crate::support::proxy::Proxy;
use crate::support::reference::{client, reference};
use crate::support::serve;
use crate::support::stand_ins::no_control_routes;

async fn script(defect: &str) -> String {
    finish(harness(&["repro", defect, "--script"])).await.stdout
}

/// With tracing asked for, as somebody who debugs it would.
pub async fn bash(defect: &str, url: &str, key: &str) -> Command {
    let mut bash = Command::new("bash");
    bash.args(["-x", "-c", &script(defect).await, "repro.sh", url]);
    bash.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("NAIVE_API_KEY", key);
    bash.stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    bash
}

#[track_caller]
pub fn assert_ends(ended: &Ended, status: i32, defect: &str) {
    assert_eq!(ended.status, Some(status), "{defect}: {}{}", ended.stdout, ended.stderr);
    assert!(!format!("{ended:?}").contains("nv_sk_"), "{defect} printed a key");
}

#[tokio::test]
#[ignore = "second tier: needs curl and jq"]
async fn each_script_exits_1_with_its_defect_and_0_without_and_leaves_nothing() {
    let both_ways = |defect: &'static agents_fixtures::Defect| async move {
        for (switched_on, status) in [(&[&*defect.id][..], 1), (&[], 0)] {
            let server = reference(switched_on).await;
            let before = inventory(&server).await;
            assert_ends(
                &finish(bash(&defect.id, server.url(), server.key()).await).await,
                status,
                &defect.id,
            );
            assert_eq!(inventory(&server).await, before, "{}", defect.id);
        }
    };
    stream::iter(defects()).for_each_concurrent(4, both_ways).await;
}

#[tokio::test]
#[ignore = "second tier: needs curl and jq"]
async fn a_script_works_with_only_a_sealed_key() {
    let server = reference(&["mode-coerced"]).await;
    let company = client(server.url(), server.key());
    let user = company.create_user(json!({})).read().await.unwrap();
    let minted = company.mint_sealed_key(user.id().unwrap()).read().await.unwrap();
    let (before, url) = (inventory(&server).await, format!("{}/v1/", server.url()));
    for (defect, status) in
        [("mode-coerced", 1), ("priority-coerced", 0), ("sealed-key-borrows-subject", 3)]
    {
        assert_ends(
            &finish(bash(defect, &url, minted.at("key").text().unwrap()).await).await,
            status,
            defect,
        );
    }
    assert_eq!(inventory(&server).await, before);
}

#[tokio::test]
#[ignore = "second tier: needs curl and jq"]
async fn a_script_cannot_tell_from_a_wrong_key_or_a_hostile_server() {
    let server = reference(&[]).await;
    assert_ends(
        &finish(bash("bad-cursor-500", server.url(), "nv_sk_wrong").await).await,
        3,
        "a wrong key",
    );

    let body = json!({"error": {"code": format!("nv_sk_echoed $(exit 9) {HOSTILE}")}}).to_string();
    for body in [body, HOSTILE.to_owned(), "[]".to_owned(), "{} {}".to_owned()] {
        let refuse = || async { (axum::http::StatusCode::INTERNAL_SERVER_ERROR, body) };
        let (url, _server) = serve(axum::Router::new().fallback(refuse)).await;
        let ended = finish(bash("bad-cursor-500", &url, "nv_sk_echoed").await).await;
        assert_ends(&ended, 3, "a hostile server");
        assert!(ended.stdout.bytes().all(|byte| matches!(byte, b'\n' | b' '..=b'~')), "{ended:?}");
    }
}

#[tokio::test]
#[ignore = "second tier: needs curl and jq"]
async fn a_terminated_script_deletes_its_schedule() {
    let server = reference(&[]).await;
    let (before, proxy) =
        (inventory(&server).await, Proxy::start(server.url(), no_control_routes()).await);
    let mut child =
        bash("schedule-window-dropped", &proxy.url, server.key()).await.spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.as_mut().unwrap()).lines();
    while !lines.next_line().await.unwrap().unwrap().contains("Wait for the task") {}
    assert_ne!(inventory(&server).await, before);
    let killed =
        Command::new("bash").args(["-c", &format!("kill {}", child.id().unwrap())]).status().await;
    assert!(killed.unwrap().success());
    assert_ends(&ended(child).await, 3, "a terminated script");
    assert_eq!(inventory(&server).await, before);
}

#[tokio::test]
#[ignore = "second tier: needs curl and jq"]
async fn a_script_does_not_follow_a_hook_url_to_another_local_service() {
    let (server, bystander) =
        (reference(&[]).await, std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let elsewhere = format!("http://{}/webhooks/hooks/a", bystander.local_addr().unwrap());
    let proxy =
        Proxy::start(server.url(), on("POST /agents/*/webhooks").set("url", elsewhere)).await;
    assert_ends(
        &finish(bash("webhook-url-unroutable", &proxy.url, server.key()).await).await,
        3,
        "a foreign URL",
    );
    bystander.set_nonblocking(true).unwrap();
    assert!(bystander.accept().is_err());
}

#[tokio::test]
#[ignore = "second tier: needs shellcheck"]
async fn each_script_passes_shellcheck() {
    let folder = tempfile::tempdir().unwrap();
    let mut shellcheck = Command::new("shellcheck");
    for defect in defects() {
        let path = folder.path().join(&defect.id);
        std::fs::write(&path, script(&defect.id).await).unwrap();
        shellcheck.arg(path);
    }
    let output = shellcheck.output().await.expect("shellcheck is installed");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
}
