//! Files that Chromium's DevTools save, and files that they open.

use agents_conformance::har::Extent;
use agents_reference::{Defects, Embedded, Profile};
use axum::Router;
use axum::response::Html;
use rstest::rstest;
use serde_json::json;
use tempfile::TempDir;

use super::devtools::Tab;
use super::entries_in;
use crate::support::binary::{finish, harness, report};
use crate::support::serve;

/// What a dashboard does: it makes an agent, watches a task, and reads what came of it.
const DASHBOARD: &str = r#"
const headers = {authorization: `Bearer ${key}`, 'content-type': 'application/json'};
const call = async (path, body) => {
  const answer = await fetch(agents + path, {headers, method: body ? 'POST' : 'GET', body: JSON.stringify(body)});
  return answer.json();
};
const budget = {cap_micro_usd: 5000000, max_task_micro_usd: 1000000, period: 'total'};
const {agent} = await call('', {name: 'dashboard', model: 'anthropic/claude-sonnet-5', budget});
const streaming = {...headers, accept: 'text/event-stream'};
const body = JSON.stringify({text: 'Say héllo 👋'});
await (await fetch(`${agents}/${agent.id}/tasks`, {headers: streaming, method: 'POST', body})).text();
for (const path of ['', '/tasks', '/events', '/events?kind=usage', '/spend']) await call(`/${agent.id}${path}`);
await fetch('/last');
"#;

async fn blank_site() -> (String, impl Drop) {
    serve(Router::new().fallback(async || Html("<!doctype html><title>Dashboard</title>"))).await
}

#[rstest]
#[case::reference(Profile::Spec, &[])]
#[case::staging(Profile::Staging, &["kind-filter-ignored"])]
#[ignore = "second tier: needs chromium"]
#[tokio::test]
async fn what_chromium_saves_is_audited(#[case] profile: Profile, #[case] defects: &[&str]) {
    let ((site, _site), folder) = (blank_site().await, TempDir::new().unwrap());
    let server = Embedded::start_with(|settings| {
        settings.defects = Defects::new(profile, []).unwrap();
        settings.cors_origins = vec![site.parse().unwrap()];
    });
    let (server, mut tab) = (server.await.unwrap(), Tab::open(&site).await);
    let (agents, key) = (format!("{}/v1/users/default/agents", server.url()), server.key());
    tab.run_in_page(&format!("const [agents, key] = {}; {DASHBOARD}", json!([agents, key]))).await;

    for sanitize in [true, false] {
        let path = folder.path().join("saved.har");
        let mut saved = String::new();
        // The panel hears of requests in order, but later than the page.
        while !saved.contains("/last") {
            saved = tab.export_har(sanitize).await;
        }
        std::fs::write(&path, saved).unwrap();

        let entries = entries_in(&path);
        let spend = entries.iter().find(|it| it.method == "GET" && it.url.ends_with("/spend"));
        assert_eq!(spend.unwrap().answer.body.extent, Extent::Whole);
        let run = report(harness(&["audit", "--har", path.to_str().unwrap()])).await;
        assert!(
            defects.iter().all(|id| run.defects.iter().any(|it| it == id)),
            "{:?}",
            run.defects
        );
        assert_eq!(u8::from(run.exit_status), u8::from(!defects.is_empty()), "{run:#?}");
        assert!(!json!(run).to_string().contains(key));
    }
    tab.close().await;
}

#[ignore = "second tier: needs chromium"]
#[tokio::test]
async fn chromium_opens_what_a_run_records() {
    let ((site, _site), folder) = (blank_site().await, TempDir::new().unwrap());
    let path = folder.path().join("run.har");
    let only = ["HOOK-3", "DELIV-5", "EVENT-6"].map(|clause| ["--only", clause]).concat();
    finish(harness(&[&["check", "--har", path.to_str().unwrap()], &only[..]].concat())).await;
    let mut tab = Tab::open(&site).await;

    let imported = tab.import_har(&std::fs::read_to_string(&path).unwrap()).await;

    let recorded = entries_in(&path);
    let expected = recorded.iter().map(|it| json!([it.method, it.url, it.status.unwrap_or(0)]));
    assert!(recorded.len() > 50);
    assert_eq!(imported, json!(expected.collect::<Vec<_>>()));
    tab.close().await;
}
