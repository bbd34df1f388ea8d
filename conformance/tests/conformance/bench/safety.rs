//! On a deployment that costs money and is somebody else's.

use agents_conformance::bench::WorkloadStatus::{Measured, Skipped};
use serde_json::json;

use super::{command, measurements, report, request_recorder, run_behind, statuses};
use crate::safety::{bystander, inventory, sealed_key};
use crate::support::binary::{finish, harness_at};
use crate::support::mutant::on;
use crate::support::proxy::Proxy;
use crate::support::reference::{client, reference, staging};
use crate::support::stand_ins::no_control_routes;

#[tokio::test]
async fn by_default_a_real_deployment_gets_a_bounded_load_and_is_left_as_it_was() {
    let server = staging().await;
    let company = client(server.url(), server.key());
    let key = sealed_key(&company, &bystander(&company, 3).await).await;
    let (before, (recording, seen)) = (inventory(&company).await, request_recorder());
    let proxy = Proxy::start(server.url(), recording.and(no_control_routes())).await;

    let (run, ended) = report(harness_at(&proxy.url, &key, &["bench"])).await;
    assert_eq!((ended.status, measurements(&run).len()), (Some(0), 6), "{ended:#?}");
    assert!(run.model_tasks <= 12 && (1..300_000).contains(&run.spent_micro_usd), "{ended:#?}");
    assert_eq!(inventory(&company).await, before);
    assert!(seen.lock().len() < 1_200);
    assert!(seen.lock().iter().all(|request| request.json["payload"].is_null()));
}

#[tokio::test]
async fn with_a_limit_of_zero_only_held_tasks_are_sent() {
    let (recording, seen) = request_recorder();
    let (run, ended) = run_behind(recording, "--max-spend-usd=0").await;
    assert_eq!(statuses(&run), [vec![Skipped; 6], vec![Measured]].concat(), "{ended:#?}");
    assert!(run.spent_micro_usd == 0 && ended.stdout.contains("the spend limit is 0"));

    let seen = seen.lock();
    let paused = seen.iter().position(|request| request.json["paused"] == true).unwrap();
    let sent = |from: usize| {
        seen[from..]
            .iter()
            .filter(|request| request.method == "POST" && request.route.ends_with("/tasks"))
    };
    assert_eq!((sent(0).count(), sent(paused).count()), (11, 11));
    assert!(sent(0).all(|request| request.json["not_before"].as_str() > Some("2090")));
}

#[tokio::test]
async fn a_limit_is_overshot_by_one_task_at_most_where_no_ceiling_binds() {
    let server = staging().await;
    let args = "-w produce,fan-out --tasks=500 --connections=8 --events=100 --max-spend-usd=0.05";
    let (run, ended) = report(command(server.url(), server.key(), args)).await;
    assert_eq!((ended.status, statuses(&run)), (Some(0), vec![Measured, Skipped]), "{ended:#?}");
    let one_task = run.spent_micro_usd / run.model_tasks;
    assert!((50_000..50_000 + one_task).contains(&run.spent_micro_usd), "{ended:#?}");
    assert!(measurements(&run)[0].notes[0].contains("the spend guard stopped it"));
}

#[tokio::test]
async fn a_deployment_that_runs_held_tasks_is_sent_only_one() {
    let (recording, seen) = request_recorder();
    let eager = on("POST /agents/*/tasks")
        .drop_sent("not_before")
        .and(on("PATCH /agents/*").set_sent("paused", false));
    let (run, ended) = run_behind(recording.and(eager), "-w enqueue --max-spend-usd=1").await;
    assert_eq!((ended.status, statuses(&run)), (Some(3), vec![Skipped]), "{ended:#?}");
    assert_eq!(seen.lock().iter().filter(|request| request.json["text"].is_string()).count(), 1);
}

#[tokio::test]
async fn an_existing_agent_is_only_read() {
    let server = reference(&[]).await;
    let company = client(server.url(), server.key());
    let budget =
        json!({"cap_micro_usd": 1_000_000, "max_task_micro_usd": 500_000, "period": "total"});
    let body = json!({"name": "theirs", "model": "vendor/model-1", "budget": budget});
    let project = company.for_user("default");
    let agent = project.agent(project.create_agent(body).read().await.unwrap().id().unwrap());
    let mut stream = agent.send_message(json!({"text": "Hello."})).stream().await.unwrap();
    stream.until(|frame| frame.kind() == "task_finished").await.unwrap();
    let (recording, seen) = request_recorder();
    let proxy = Proxy::start(server.url(), recording).await;

    let args = format!("--user-id=default --agent={}", agent.id());
    let (run, ended) = report(command(&proxy.url, server.key(), &args)).await;
    assert_eq!(statuses(&run), [vec![Measured; 4], vec![Skipped; 3]].concat(), "{ended:#?}");
    let missing = finish(command(&proxy.url, server.key(), "--agent=nobody")).await;
    assert!(missing.status == Some(3) && missing.stderr.contains("404"), "{missing:#?}");
    assert!(seen.lock().iter().all(|request| request.method == "GET"));
}

#[tokio::test]
async fn a_task_that_fails_is_no_measurement() {
    let unservable = on("POST /agents/*/tasks").set_sent("payload.script", "no script");
    let (run, ended) = run_behind(unservable, "-w replay,produce").await;
    assert_eq!((ended.status, measurements(&run).len()), (Some(3), 0), "{ended:#?}");
    assert_eq!(ended.stdout.matches("a task ended \"failed\"").count(), 2, "{ended:#?}");
}

#[cfg(unix)]
#[tokio::test]
async fn an_interrupt_keeps_what_was_measured_and_leaves_nothing() {
    let server = reference(&[]).await;
    let company = client(server.url(), server.key());
    let (before, (recording, seen)) = (inventory(&company).await, request_recorder());
    let proxy = Proxy::start(server.url(), recording).await;
    let args = "-w fan-out,enqueue --requests=1000000 --rate=50 --warm-up=0s";
    let child = command(&proxy.url, server.key(), args).spawn().unwrap();
    let enqueuing = async {
        while !seen.lock().iter().any(|request| request.json["not_before"].is_string()) {
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(std::time::Duration::from_secs(120), enqueuing).await.unwrap();

    let ended = crate::safety::cleanup::signal(child, "INT").await;
    assert_eq!(ended.status, Some(3), "{ended:#?}");
    for words in ["Followers of each: 3", "Interrupted"] {
        assert!(ended.stdout.contains(words), "{ended:#?}");
    }
    assert_eq!(inventory(&company).await, before);
}
