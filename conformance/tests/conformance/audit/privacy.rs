use serde_json::{Value, json};
use tempfile::TempDir;

use super::history::{CANARY, Day};
use crate::support::binary::{finish, harness_at};
use crate::support::mutant::{Mutant, on};
use crate::support::proxy::Proxy;
use crate::support::reference::staging;

/// Faults in the very fields that are private, and private text in fields that are not.
fn leaks() -> Mutant {
    let sentence = format!("the {CANARY} sings");
    let error = json!({"error": {"code": "internal_error", "message": CANARY, "details": {CANARY: CANARY}}});
    on("GET /agents/*/tasks/*")
        .set("task.text", format!("{CANARY}2"))
        .set("task.payload", json!({CANARY: [CANARY]}))
        .set("task.metadata", Value::Null)
        .set("task.error", json!({"message": CANARY, CANARY: 1}))
        .set("task.mode", &*sentence)
        .set("task.turns", json!({CANARY: CANARY}))
        .and(on("GET /agents/*/deliverables/*").when_status(200))
        .set("deliverable.title", format!("{CANARY}2"))
        .set("content", json!([CANARY]))
        .and(on("GET /agents/*/events").when_query("task"))
        .set("items.*.data", json!({CANARY: CANARY, "text": [CANARY]}))
        .and(on("GET /agents/*/webhooks").answer(500, error))
        .and(on("GET /agents/*/spend").after(1).answer(502, json!({"text": CANARY})))
}

#[tokio::test(flavor = "multi_thread")]
async fn no_report_holds_a_customers_text() {
    let (server, folder) = (staging().await, TempDir::new().unwrap());
    let day = Day::on(&server).await;
    let proxy = Proxy::start(server.url(), leaks()).await;
    let mut command =
        harness_at(&proxy.url, server.key(), &["audit", "--agent", day.delivering.id()]);
    let options = ["--json", "--junit", "--html", "--markdown", "--write-baseline"];
    for option in options {
        command.arg(option).arg(folder.path().join(&option[2..]));
    }

    let ended = finish(command).await;

    assert_eq!(ended.status, Some(1), "{ended:#?}");
    let files =
        options.map(|option| std::fs::read_to_string(folder.path().join(&option[2..])).unwrap());
    for subject in
        ["text of GET", "payload of GET", "mode of GET", "title of GET", "items[].data of GET"]
    {
        assert!(files[0].contains(subject), "no finding on {subject}: {}", ended.stdout);
    }
    for output in files.iter().chain([&ended.stdout, &ended.stderr]) {
        assert_eq!(output.lines().find(|line| line.contains(CANARY)), None);
    }
}
