use std::time::Duration;

use agents_conformance::client::{Call, Client};
use agents_conformance::har::{self, Body, Entry, Extent, Message};
use agents_conformance::outcome::{ExitStatus, Run};
use agents_conformance::report::Format;
use chrono::{TimeDelta, Utc};
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use super::history::{AMPLE, CANARY, Day, answering, budget, new_agent, new_project};
use super::{assert_names_nothing, summary};
use crate::oracle::records::{done, page, with};
use crate::support::binary::{ended, harness, report};
use crate::support::reference::{reference, staging};
use crate::support::{setting, troubles};

/// As a browser records: behind a path prefix, without the key, and by a clock that is a year ahead.
async fn record(call: Call, sent: &Value) -> Entry {
    let (started, reply) = (Utc::now(), call.await.unwrap());
    let request = reply.evidence().exchange().request;
    let whole = |bytes| Body { bytes, extent: Extent::Whole, is_redacted: false };
    let date = ("date".to_owned(), reply.header("date").unwrap().to_owned());
    Entry {
        started: started + TimeDelta::days(365),
        duration: (Utc::now() - started).to_std().unwrap_or_default(),
        method: request.method,
        url: request.url.replace("/v1/", "/gateway/v1/"),
        request: Message {
            body: whole(if sent.is_null() { Vec::new() } else { sent.to_string().into() }),
            ..Message::default()
        },
        status: Some(reply.status),
        answer: Message { headers: vec![date], body: whole(reply.body.to_vec()) },
        ..Entry::default()
    }
}

async fn read(call: Call) -> Entry {
    record(call, &Value::Null).await
}

async fn audit_of(entries: impl IntoIterator<Item = Entry>) -> Run {
    let file = NamedTempFile::new().unwrap();
    har::write(file.as_file(), entries.into_iter().map(Ok)).unwrap();
    report(harness(&["audit", "--har", file.path().to_str().unwrap()])).await
}

/// What a dashboard loads, with the summaries before the records that they sum up.
async fn dashboard(day: &Day) -> Vec<Entry> {
    let mut entries = vec![read(day.project.list_agents()).await];
    for agent in [&day.under_a_ceiling.0, &day.under_a_cap.0, &day.delivering] {
        let usage = agent.events().query("kind", "usage");
        for call in
            [agent.spend(), agent.deliverables(), agent.events(), agent.tasks(), usage, agent.get()]
        {
            entries.push(read(call).await);
        }
    }
    entries
}

async fn writes(project: &Client) -> Vec<Entry> {
    let agent =
        new_agent(project, budget(AMPLE, AMPLE), json!({"completion_window": "flex"})).await;
    let mut entries = vec![read(agent.get()).await];
    let paused = json!({"paused": true});
    entries.push(record(agent.update(paused.clone()), &paused).await);
    // Another client, which the recording does not hear.
    agent.update(json!({"paused": false, "budget": budget(1, 1)})).read().await.unwrap();
    agent.send_job(answering()).read().await.unwrap();
    for text in ["first", "second"] {
        let body = json!({"text": format!("{CANARY} {text}"), "window": "standard", "idempotency_key": CANARY});
        entries.push(record(agent.send_job(body.clone()), &body).await);
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    entries.extend([read(agent.get()).await, read(agent.tasks()).await]);
    entries
}

/// Entries that look like faults, and are no answer of the deployment's.
fn noise(like: &Entry) -> Vec<Entry> {
    let answering = |status, text: &str| {
        let body = Body { bytes: text.into(), extent: Extent::Whole, is_redacted: false };
        Entry {
            status: Some(status),
            answer: Message { body, ..Message::default() },
            ..like.clone()
        }
    };
    vec![
        Entry { method: "OPTIONS".to_owned(), ..answering(204, "") },
        Entry { url: "https://other.example/v1/agents".to_owned(), ..answering(200, "{}") },
        Entry { url: "data:text/plain,a".to_owned(), ..answering(200, "a") },
        Entry { is_from_cache: true, ..answering(200, "{}") },
        Entry { answer: Message::default(), ..like.clone() },
        Entry { status: None, ..like.clone() },
        answering(304, "{}"),
        answering(502, "<h1>Bad Gateway</h1>"),
    ]
}

#[tokio::test(flavor = "multi_thread")]
async fn a_browsers_recording_names_stagings_defects_and_nothing_on_the_reference() {
    let servers = tokio::join!(staging(), reference(&[]));
    let days = tokio::join!(Day::on(&servers.0), Day::on(&servers.1));
    // A record is taken to be in every copy once it is older than the lag and the error of a clock.
    tokio::time::sleep(Duration::from_secs(12)).await;
    let recorded = async |day: &Day| {
        let entries = [dashboard(day).await, writes(&day.project).await].concat();
        audit_of(noise(&entries[0]).into_iter().chain(entries.into_iter().rev())).await
    };

    let (broken, sound) = tokio::join!(recorded(&days.0), recorded(&days.1));

    assert_names_nothing(&sound);
    assert_eq!(summary(&sound).gaps.len(), 4, "{:?}", summary(&sound));
    assert_eq!(troubles(&broken), "");
    let named = [
        "cap-admission-only",
        "idempotency-body-ignored",
        "inline-delivery-unrecorded",
        "kind-filter-ignored",
        "spend-reads-ledger-only",
        "standard-window-replaced",
        "task-ceiling-unenforced",
        "wake-fields-frozen",
        "window-gate-bypassed",
    ];
    assert_eq!(broken.defects, named);
    assert!(!Format::Json.render(&broken).unwrap().contains(CANARY));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_recording_with_nothing_to_judge_establishes_nothing() {
    let server = reference(&[]).await;
    let refused = read(new_project(&server).await.without_key().list_agents()).await;

    for entries in [Vec::new(), vec![refused]] {
        assert_eq!(audit_of(entries).await.exit_status, ExitStatus::NotEstablished);
    }
}

#[tokio::test]
#[ignore = "second tier: needs minutes, and Linux's /proc"]
async fn half_a_gigabyte_of_ever_new_records_is_read_in_bounded_memory() {
    let (file, text) = (NamedTempFile::new().unwrap(), "a".repeat(2_000));
    let board = |agent: u64| {
        let row = |task| with(done(&format!("{agent}-{task}"), 1), json!({"text": text}));
        let bytes = page(Value::from_iter((0..100).map(row)), None).to_string().into_bytes();
        let body = Body { bytes, extent: Extent::Whole, is_redacted: false };
        Ok(Entry {
            started: Utc::now(),
            method: "GET".to_owned(),
            url: format!("https://api.example/v1/agents/{agent}/tasks"),
            status: Some(200),
            answer: Message { body, ..Message::default() },
            ..Entry::default()
        })
    };
    let boards = setting("HAR_MEGABYTES", 500) * 9 / 2;
    har::write(file.as_file(), (0..boards).map(board)).unwrap();

    let child = harness(&["audit", "--har", file.path().to_str().unwrap()]).spawn().unwrap();
    let (status, mut peak_kb) = (format!("/proc/{}/status", child.id().unwrap()), 0);
    let ending = tokio::spawn(ended(child));
    while !ending.is_finished() {
        let lines = std::fs::read_to_string(&status).unwrap_or_default();
        let figure = lines.split_whitespace().skip_while(|word| *word != "VmHWM:").nth(1);
        peak_kb = figure.map_or(peak_kb, |figure| figure.parse().unwrap());
        tokio::time::sleep(Duration::from_millis(100)).await;
    }

    let ended = ending.await.unwrap();
    println!("{} bytes took {peak_kb} KB", file.as_file().metadata().unwrap().len());
    assert_eq!(ended.status, Some(0), "{ended:#?}");
    assert!(ended.stdout.contains(&format!("{} tasks", boards * 100)), "{ended:#?}");
    assert!((1..256 << 10).contains(&peak_kb));
}
