use std::collections::BTreeSet;
use std::sync::Arc;

use agents_conformance::client::Client;
use agents_conformance::outcome::{ExitStatus, Verdict};
use agents_conformance::safety::SweepScope;
use agents_reference::Embedded;
use chrono::TimeDelta;
use rstest::rstest;
use tokio::process::{Child, Command};
use tokio::sync::Notify;

use super::{agents, bystander, inventory, sealed_key};
use crate::support::binary::{Ended, ended, finish, harness_at, report};
use crate::support::mutant::{Mutant, on};
use crate::support::proxy::Proxy;
use crate::support::reference::{client, open, reference, run, settings};

const CHECK: &str = "events/kind-filter";

/// A server on which somebody else has agents.
struct Shared {
    server: Embedded,
    company: Client,
    /// What the harness is given: the company's key, or one sealed to the bystander's child project.
    key: String,
    before: BTreeSet<String>,
}

impl Shared {
    async fn start(defects: &[&str], sealed: bool) -> Self {
        let server = reference(defects).await;
        let company = client(server.url(), server.key());
        let user_id = bystander(&company, 2).await;
        let key =
            if sealed { sealed_key(&company, &user_id).await } else { server.key().to_owned() };
        Self { before: inventory(&company).await, server, company, key }
    }

    fn harness(&self, args: &[&str]) -> Command {
        harness_at(self.server.url(), &self.key, args)
    }

    async fn is_as_before(&self) -> bool {
        inventory(&self.company).await == self.before
    }

    /// A run that is in the middle of a check, and stays there until its proxy is made honest.
    async fn stalled_run(&self) -> (Child, Proxy) {
        let polled = Arc::new(Notify::new());
        let signal = Arc::clone(&polled);
        let endless = on("GET /agents/*/tasks/*")
            .set("**.status", "running")
            .request(move |_| signal.notify_one());
        let proxy = Proxy::start(self.server.url(), endless).await;
        let child = harness_at(&proxy.url, &self.key, &["check", "--only", CHECK]).spawn().unwrap();
        polled.notified().await;
        (child, proxy)
    }

    /// Returns the run's id, as it announced it.
    async fn killed_run(&self) -> String {
        let (child, _proxy) = self.stalled_run().await;
        let stderr = signal(child, "KILL").await.stderr;
        stderr.split(' ').nth(1).unwrap().to_owned()
    }
}

pub async fn send_signal(child: &Child, name: &str) {
    let kill = format!("kill -s {name} {}", child.id().unwrap());
    assert!(Command::new("sh").args(["-c", &kill]).status().await.unwrap().success());
}

pub async fn signal(child: Child, name: &str) -> Ended {
    send_signal(&child, name).await;
    ended(child).await
}

#[rstest]
#[case::passed(&[], 0)]
#[case::failed(&["kind-filter-ignored"], 1)]
#[tokio::test]
async fn a_run_that_ends_leaves_nothing(
    #[case] defects: &[&str],
    #[case] status: i32,
    #[values(false, true)] sealed: bool,
) {
    let shared = Shared::start(defects, sealed).await;
    let ended = finish(shared.harness(&["check", "--only", CHECK, "--only", "traffic/*"])).await;
    assert_eq!(ended.status, Some(status), "{ended:#?}");
    assert!(shared.is_as_before().await);
}

#[tokio::test(flavor = "multi_thread")]
async fn two_whole_runs_in_a_crowded_child_project_keep_to_its_limit_and_leave_nothing() {
    let server = reference(&[]).await;
    let company = client(server.url(), server.key());
    let user_id = bystander(&company, 15).await;
    let before = inventory(&company).await;
    let args = ["check", "--user-id", &user_id, "--max-spend-usd", "0", "--jobs", "4"];
    let one = || report(harness_at(server.url(), server.key(), &args));
    for run in <[_; 2]>::from(tokio::join!(one(), one())) {
        assert_eq!(run.exit_status, ExitStatus::Conforms, "{}", crate::support::troubles(&run));
    }
    assert_eq!(inventory(&company).await, before);
}

#[cfg(unix)]
#[rstest]
#[tokio::test]
async fn an_interrupted_run_leaves_nothing(#[values("INT", "TERM")] name: &str) {
    let shared = Shared::start(&[], false).await;
    let (child, _proxy) = shared.stalled_run().await;
    assert!(!shared.is_as_before().await);
    let ended = signal(child, name).await;
    assert_eq!(ended.status, Some(3), "{ended:#?}");
    assert!(ended.stdout.contains("interrupted"), "{ended:#?}");
    assert!(shared.is_as_before().await);
}

#[cfg(unix)]
#[rstest]
#[tokio::test]
async fn a_killed_run_is_swept_by_its_id_and_another_is_unharmed(
    #[values(false, true)] sealed: bool,
) {
    let shared = Shared::start(&[], sealed).await;
    let (killed, (alive, proxy)) = tokio::join!(shared.killed_run(), shared.stalled_run());

    let swept = finish(shared.harness(&["cleanup", "--run", &killed])).await;
    assert_eq!(swept.status, Some(0), "{swept:#?}");

    proxy.mutate(Mutant::default());
    assert_eq!(ended(alive).await.status, Some(0));
    assert!(shared.is_as_before().await);
}

#[cfg(unix)]
#[tokio::test]
async fn a_sweep_by_age_takes_a_dead_run_and_spares_a_live_one() {
    let shared = Shared::start(&[], false).await;
    let killed = shared.killed_run().await;
    let too_young = SweepScope::OlderThan(TimeDelta::hours(1));
    assert_eq!(too_young.run(&shared.company, None).await.unwrap().removed, 0);
    let swept = SweepScope::OlderThan(TimeDelta::zero()).run(&shared.company, None).await.unwrap();
    assert_eq!(swept.runs, [killed.parse().unwrap()].into());

    let (alive, proxy) = shared.stalled_run().await;
    let spared = finish(shared.harness(&["cleanup", "--older-than", "0s"])).await;
    assert!(spared.stdout.contains("Deleted 0") && spared.stdout.contains("Spared"), "{spared:#?}");
    proxy.mutate(Mutant::default());
    assert_eq!(ended(alive).await.status, Some(0));
    assert!(shared.is_as_before().await);
}

#[tokio::test]
async fn keep_leaves_paused_evidence_that_cleanup_removes() {
    let shared = Shared::start(&[], false).await;
    let run = report(shared.harness(&["check", "--only", CHECK, "--keep"])).await;
    let mut evidence = agents(&shared.company).await;
    evidence.retain(|agent| {
        agent.at("name").mentions(&run.run_id) && agent.at("wakes").int().unwrap() > 0
    });
    assert!(matches!(&evidence[..], [agent] if agent.at("paused").is(true)), "{evidence:?}");

    assert_eq!(finish(shared.harness(&["cleanup", "--older-than", "0s"])).await.status, Some(0));
    assert!(shared.is_as_before().await);
}

#[tokio::test]
async fn an_agent_whose_id_never_came_is_found_and_removed() {
    let shared = Shared::start(&[], true).await;
    let lost = on("POST /agents").first(1).status(504).set("", "the gateway timed out");
    let proxy = Proxy::start(shared.server.url(), lost).await;
    let run =
        run(&open(client(&proxy.url, &shared.key), settings(&shared.server)).await, &[CHECK]).await;
    assert_eq!(
        (run.checks[0].verdict, run.retries.len(), run.leftovers.len()),
        (Verdict::Pass, 1, 0)
    );
    assert!(shared.is_as_before().await);
}

#[tokio::test]
async fn what_cannot_be_deleted_is_reported_and_stays_within_reach_of_cleanup() {
    let shared = Shared::start(&[], false).await;
    let stubborn = on("DELETE /agents/*").refuse(503, "agent_runtime_unavailable");
    let proxy = Proxy::start(shared.server.url(), stubborn).await;
    let run = report(harness_at(&proxy.url, &shared.key, &["check", "--only", CHECK])).await;
    assert_eq!(
        (run.checks[0].verdict, run.exit_status),
        (Verdict::Pass, ExitStatus::NotEstablished)
    );
    assert!(run.leftovers.iter().any(|left| left.starts_with("agent ")), "{:?}", run.leftovers);

    assert_eq!(finish(shared.harness(&["cleanup", "--run", &run.run_id])).await.status, Some(0));
    assert!(shared.is_as_before().await);
}
