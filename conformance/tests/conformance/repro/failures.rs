//! From a failed check to its steps, as a user goes.

use std::process::Stdio;

use agents_conformance::outcome::{Mismatch, Run};
use agents_conformance::repro::bug_report;
use agents_reference::Embedded;
use rstest::rstest;
use serde_json::json;
use tempfile::TempDir;
use tokio::process::Command;

use super::inventory;
use crate::reports::sample::HOSTILE;
use crate::support::binary::{Ended, finish, harness};
use crate::support::mutant::{Mutant, on};
use crate::support::proxy::Proxy;
use crate::support::reference::{client, open, reference, run, settings};
use crate::support::stand_ins::no_control_routes;

/// A deployment with a fault, and the report of a run against it.
struct Failed {
    server: Embedded,
    faulty: Proxy,
    run: Run,
    folder: TempDir,
}

impl Failed {
    async fn under(fault: Mutant, checks: &[&str]) -> Self {
        let (server, folder) = (reference(&[]).await, TempDir::new().unwrap());
        let faulty = Proxy::start(server.url(), fault).await;
        let run =
            run(&open(client(&faulty.url, server.key()), settings(&server)).await, checks).await;
        std::fs::write(folder.path().join("run.json"), json!(run).to_string()).unwrap();
        Self { server, faulty, run, folder }
    }

    fn first(&self) -> &Mismatch {
        &self.run.checks[0].mismatches[0]
    }

    async fn repro(&self, name: &str, more: &[&str]) -> Ended {
        let mut command = harness(&[&["repro", name, "--report", "run.json"], more].concat());
        command.current_dir(self.folder.path()).env("NAIVE_API_KEY", self.server.key());
        finish(command).await
    }

    async fn script(&self, url: &str, user_id: &str) -> Ended {
        let printed = self.repro(&self.run.checks[0].id, &["--script"]).await;
        let mut bash = Command::new("bash");
        bash.args(["-c", &printed.stdout, "repro.sh", url]);
        bash.env("NAIVE_API_KEY", self.server.key()).env("NAIVE_USER_ID", user_id);
        bash.stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        finish(bash).await
    }
}

fn inclusive_after() -> Mutant {
    on("GET /agents/*/events").request(|request| {
        for (_, value) in request.queries.iter_mut().filter(|(name, _)| name == "after") {
            *value = (value.parse::<i64>().unwrap() - 1).max(0).to_string();
        }
    })
}

#[tokio::test(flavor = "multi_thread")]
async fn a_failure_has_its_scenarios_requests_and_they_tell_the_fault_from_a_conforming_server() {
    let failed = Failed::under(inclusive_after(), &["events/after"]).await;
    let before = inventory(&failed.server).await;

    let exchanges = &failed.run.checks[0].exchanges;
    assert!(
        exchanges
            .iter()
            .any(|it| it.request.method == "POST" && it.request.url.ends_with("/tasks"))
    );
    let listed = failed.repro("EVENT-2", &[]).await;
    assert!(listed.stdout.contains("GET $agents/$agent1/events?after=$position1"), "{listed:#?}");
    assert!(listed.stdout.contains("each > $position1"), "{listed:#?}");
    for (url, status) in [(&*failed.faulty.url, 1), (failed.server.url(), 0)] {
        let ended = failed.repro("Events/After", &["--url", url]).await;
        assert_eq!(ended.status, Some(status), "{ended:#?}");
    }
    assert_eq!(inventory(&failed.server).await, before);
}

#[rstest]
#[case::several("agents/*", "matches 2 failed checks")]
#[case::a_typo("agents/post/refuses/name-emtpy", "did you mean agents/post/refuses/name-empty?")]
#[case::unknown("zzz", "These failed:")]
#[case::a_pass("agents/delete/answer", "its verdict is pass")]
#[tokio::test]
async fn a_name_that_is_not_one_failure_is_explained(#[case] name: &str, #[case] words: &str) {
    let checks = [
        "agents/post/refuses/name-empty",
        "agents/patch/refuses/name-empty",
        "agents/delete/answer",
    ];
    let failed =
        Failed::under(on("POST|PATCH /agents/**").when_status(400).status(422), &checks).await;
    let ended = failed.repro(name, &[]).await;
    assert!(ended.status == Some(2) && ended.stderr.contains(words), "{ended:#?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn steps_hold_no_secret_and_no_long_body() {
    let refusing = on("POST /webhooks/**")
        .refuse(400, "invalid_input")
        .and(on("POST /agents/*/deliverables").status(200));
    let failed =
        Failed::under(refusing, &["hooks/verifies/bare-hex", "deliverables/no-sink/*"]).await;

    let steps: Vec<_> =
        failed.run.checks.iter().flat_map(|it| &it.mismatches).map(|it| &it.steps).collect();
    let written = json!(steps).to_string();
    assert!(
        written.contains(r#""secret":"$secret1""#) && written.contains(r#""times":25000"#),
        "{written}"
    );
    assert!(
        written.len() < 10_000 && !written.contains("sec_") && !written.contains("http"),
        "{written}"
    );
}

#[tokio::test]
async fn a_bug_report_keeps_what_a_deployment_said_in_its_blocks() {
    let fault = on("POST /agents").when_status(400).status(422).set("error.message", HOSTILE);
    let failed = Failed::under(fault, &["agents/post/refuses/name-empty"]).await;

    let text = bug_report(&failed.run, &failed.run.checks[0], failed.first());

    assert!(text.contains("expect the HTTP status == 400"), "{text}");
    assert!(
        text.lines().filter(|line| line.contains('<')).all(|line| line.starts_with("    ")),
        "{text}"
    );
    assert!(!text.contains(|c: char| c.is_control() && c != '\n'), "{text}");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "second tier: needs curl and jq"]
async fn what_was_found_without_control_routes_or_a_simulated_model_is_played_there() {
    let failed = Failed::under(no_control_routes().and(inclusive_after()), &["events/after"]).await;
    let (clean, before) = (
        Proxy::start(failed.server.url(), no_control_routes()).await,
        inventory(&failed.server).await,
    );
    assert!(!failed.run.target.simulated_model);

    for (url, status) in [(&failed.faulty.url, 1), (&clean.url, 0)] {
        let arguments = ["--url", url.as_str()];
        let (played, scripted) =
            tokio::join!(failed.repro("events/after", &arguments), failed.script(url, ""));
        assert_eq!(
            [played.status, scripted.status],
            [Some(status); 2],
            "{played:#?} {scripted:#?}"
        );
    }
    assert_eq!(inventory(&failed.server).await, before);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "second tier: needs curl and jq"]
async fn a_script_neither_gives_a_real_model_simulated_work_nor_changes_a_project_that_it_was_lent()
{
    let simulated = Failed::under(inclusive_after(), &["events/after"]).await;
    let real = Proxy::start(simulated.server.url(), no_control_routes()).await;
    let ended = simulated.script(&real.url, "").await;
    assert!(ended.status == Some(3) && ended.stdout.contains("simulated model"), "{ended:#?}");

    let moved = Failed::under(
        on("* /agents/**").when_status(403).status(400),
        &["access/kit-gate/disabled"],
    )
    .await;
    let before = inventory(&moved.server).await;
    let ended = moved.script(moved.server.url(), "default").await;
    assert!(ended.status == Some(3) && !ended.stdout.contains("1. "), "{ended:#?}");
    let ended = moved.script(&moved.faulty.url, "").await;
    assert_eq!(ended.status, Some(1), "{ended:#?}");
    assert_eq!(inventory(&moved.server).await, before);
}
