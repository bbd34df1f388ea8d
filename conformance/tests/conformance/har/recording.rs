//! `--har`: a whole run, with no secret in it.

use std::sync::Arc;

use agents_conformance::client::{Client, Method};
use agents_conformance::har::{self, Entry, Extent, Spool};
use axum::Router;
use axum::routing::get;
use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD as BASE64;
use parking_lot::Mutex;
use rstest::rstest;
use serde_json::json;
use tempfile::TempDir;
use tokio::sync::Notify;

use super::entries_in;
use crate::safety::cleanup::signal;
use crate::support::binary::{finish, harness, harness_at, report};
use crate::support::mutant::on;
use crate::support::proxy::Proxy;
use crate::support::reference::{client, reference};
use crate::support::serve;

const GRANT: &str = "Qm7vX2kP9sLw4Tz8Rb1Nc6Hd";

/// Records what `calls` sends to these routes.
async fn recorded(routes: Router, calls: impl AsyncFnOnce(&Client)) -> (Vec<Entry>, String) {
    let (url, _server) = serve(routes).await;
    let (client, mut file) = (client(&url, "nv_sk_for_the_mock"), Vec::new());
    let recorder = client.record(Spool::new().unwrap());
    calls(&client).await;
    recorder.write(&mut file).unwrap();
    let entries = har::read(&file[..]).unwrap().map(Result::unwrap).collect();
    (entries, String::from_utf8(file).unwrap())
}

#[tokio::test]
async fn a_run_is_recorded_whole_and_with_no_secret_in_any_spelling() {
    let (server, folder) = (reference(&[]).await, TempDir::new().unwrap());
    let secrets =
        Arc::new(Mutex::new(vec![server.key().to_owned(), server.other_key().to_owned()]));
    let seen = Arc::clone(&secrets);
    let noting = on("* /**").response(move |request, response| {
        let handed_out = ["secret", "upload_url", "download_url", "key"]
            .into_iter()
            .filter_map(|field| response.json[field].as_str());
        // What grants access in a signed URL, or in a signature, is its last word.
        let all = handed_out.chain(request.header("x-naive-signature"));
        let words = all.filter_map(|secret| secret.rsplit(['=', '/']).next());
        seen.lock().extend(words.filter(|word| word.len() >= 32).map(str::to_owned));
    });
    let lossy = on("GET /agents/status").first(1).answer(502, json!("bad gateway"));
    let proxy = Proxy::start(server.url(), noting.and(lossy)).await;
    let path = folder.path().join("run.har");
    let only = ["HOOK-3", "DELIV-5", "AUTH-5", "EVENT-6"].map(|clause| ["--only", clause]).concat();
    let mut command = harness_at(&proxy.url, server.key(), &[&["check"], &only[..]].concat());
    command.env("NAIVE_OTHER_API_KEY", server.other_key()).arg("--har").arg(&path);
    command.args(["--header", &format!("x-gate: {GRANT}")]);

    let run = report(command).await;

    let (entries, text) = (entries_in(&path), std::fs::read_to_string(&path).unwrap());
    assert_eq!(entries.len() as u64, run.requests.sent + run.requests.unpaced);
    assert!(entries.is_sorted_by_key(|entry| entry.started));
    assert!(entries.iter().all(|entry| url::Url::parse(&entry.url).is_ok()));
    let has = |test: &dyn Fn(&Entry) -> bool| entries.iter().any(test);
    assert!(has(&|entry| entry.status == Some(502)));
    assert!(has(&|entry| entry.method == "DELETE" && entry.url.contains("/agents/")));
    assert!(has(&|entry| entry.answer.is_event_stream() && !entry.answer.body.bytes.is_empty()));
    assert!(has(&|entry| entry.request.header("authorization") == Some("Bearer [redacted 2]")));
    let redacted = entries.iter().map(|entry| &entry.answer.body).filter(|body| body.is_redacted);
    assert!(redacted.clone().count() > 2);
    assert!(
        redacted.clone().all(|it| serde_json::from_slice::<serde_json::Value>(&it.bytes).is_ok())
    );

    let audited = finish(harness(&["audit", "--har", path.to_str().unwrap()])).await;
    assert_eq!(audited.status, Some(0), "{audited:#?}");

    let secrets = [secrets.lock().clone(), vec![GRANT.to_owned()]].concat();
    assert!(secrets.len() > 8, "{secrets:?}");
    for secret in secrets {
        let end = &secret[secret.len() - 18..];
        for spelling in [end.to_owned(), hex::encode(end), BASE64.encode(&secret)] {
            assert!(!text.contains(&spelling), "{spelling} of {secret}");
        }
    }
}

#[tokio::test]
async fn a_secret_is_hidden_in_an_exchange_that_came_before_it_was_known() {
    let echo = format!("{} saw {GRANT} and {}", "padding ".repeat(5_000), hex::encode(GRANT));
    let routes = Router::new()
        .route("/v1/agents/status", get(([("x-debug", GRANT)], echo)))
        .route("/v1/agents", get(json!({"secret": GRANT}).to_string()));
    let (entries, text) = recorded(routes, async |client| {
        client.status().query("q", GRANT).await.unwrap();
        client.list_agents().await.unwrap();
    })
    .await;

    assert!(!text.contains(GRANT));
    assert!(entries[0].answer.body.bytes.ends_with(b"padding  saw [redacted] and [redacted]"));
    assert_eq!(entries[0].answer.body.extent, Extent::Whole);
}

#[rstest]
#[case::too_long(vec![b'a'; (4 << 20) + 1])]
#[case::not_text(GRANT.encode_utf16().flat_map(u16::to_le_bytes).collect())]
#[tokio::test]
async fn a_body_that_cannot_be_redacted_whole_is_left_out(#[case] body: Vec<u8>) {
    let echo = async |body| axum::body::to_bytes(body, usize::MAX).await.unwrap();
    let routes = Router::new().route("/file", get(echo));
    let (entries, _) = recorded(routes, async |client| {
        let call = client.follow(Method::GET, &format!("{}/file", client.url())).unwrap();
        call.bytes("text/plain", body).await.unwrap();
    })
    .await;

    let Entry { request, answer, status, failure, .. } = &entries[0];
    assert_eq!((*status, failure), (Some(200), &None));
    assert_eq!([request.body.extent, answer.body.extent], [Extent::Absent; 2]);
}

#[tokio::test]
async fn a_stream_that_was_left_ends_with_a_whole_frame() {
    let frames = ([("content-type", "text/event-stream")], "data: 1\n\ndata: half of a sec");
    let routes = Router::new().route("/v1/agents/a/events", get(frames));
    let (entries, _) = recorded(routes, async |client| {
        client.agent("a").watch().stream().await.unwrap().next().await.unwrap();
    })
    .await;

    let body = &entries[0].answer.body;
    assert_eq!((&body.bytes[..], body.extent), (&b"data: 1\n\n"[..], Extent::Start));
}

#[cfg(unix)]
#[tokio::test]
async fn an_interrupted_run_is_recorded_with_its_clean_up() {
    let (server, folder) = (reference(&[]).await, TempDir::new().unwrap());
    let (path, reading) = (folder.path().join("run.har"), Arc::new(Notify::new()));
    let has_read = Arc::clone(&reading);
    let never_ends = on("GET /agents/*/tasks/**")
        .response(move |_, _| has_read.notify_one())
        .replace("**", "done", "running");
    let proxy = Proxy::start(server.url(), never_ends).await;
    let mut command = harness_at(&proxy.url, server.key(), &["check", "--only", "SPEND-4"]);
    let child = command.arg("--har").arg(&path).spawn().unwrap();
    reading.notified().await;

    assert_eq!(signal(child, "INT").await.status, Some(3));

    assert_eq!(entries_in(&path).last().unwrap().method, "DELETE");
}

#[tokio::test]
async fn explore_records_too_and_a_bad_path_costs_no_request() {
    let recorded =
        finish(harness(&["explore", "--requests", "50", "--seed", "1", "--har", "-"])).await;
    assert!(har::read(recorded.stdout.as_bytes()).unwrap().map(Result::unwrap).count() > 20);

    let (url, _server) =
        serve(Router::new().fallback(async || -> () { panic!("a request") })).await;
    let refused =
        finish(harness_at(&url, "key", &["check", "--har", "no/such/folder/a.har"])).await;
    assert_eq!(refused.status, Some(2));
    assert!(refused.stderr.contains("cannot write no/such/folder/a.har"), "{refused:#?}");
}
