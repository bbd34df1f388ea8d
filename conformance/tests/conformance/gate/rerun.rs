use std::path::Path;

use agents_conformance::outcome::{ExitStatus, Run, Verdict};
use agents_reference::Embedded;
use serde_json::json;
use tempfile::TempDir;
use tokio::process::Command;

use super::{QUICK, harness_in, refusal};
use crate::safety::inventory;
use crate::support::binary::{Ended, finish};
use crate::support::mutant::{Mutant, on};
use crate::support::proxy::Proxy;
use crate::support::reference::{client, reference};
use crate::support::stand_ins::no_control_routes;

const AGAIN: &str = "--rerun run.json --json run.json";

/// A deployment whose faults come and go, and a folder that holds its `run.json`.
struct Changing {
    server: Embedded,
    proxy: Proxy,
    folder: TempDir,
}

impl Changing {
    async fn start(mutant: Mutant) -> Self {
        let server = reference(&[]).await;
        let proxy = Proxy::start(server.url(), mutant).await;
        Self { server, proxy, folder: tempfile::tempdir().unwrap() }
    }

    fn harness(&self, words: &str) -> Command {
        let mut command = harness_in(self.folder.path(), words);
        command.env("NAIVE_API_KEY", self.server.key());
        command
    }

    async fn check(&self, words: &str) -> (Run, Ended) {
        let ended = finish(self.harness(&format!("check --url {} {words}", self.proxy.url))).await;
        (report_in(self.folder.path()), ended)
    }
}

fn report_in(folder: &Path) -> Run {
    serde_json::from_slice(&std::fs::read(folder.join("run.json")).unwrap()).unwrap()
}

#[tokio::test]
async fn a_rerun_repeats_what_failed_and_says_so_and_sums_the_costs() {
    let site = Changing::start(on("GET /agents/*/events").drop_query("kind")).await;
    let (first, _) =
        site.check(&format!("--only {QUICK} --only events/kind-filter --json run.json")).await;
    assert_eq!(first.exit_status, ExitStatus::Failed);

    site.proxy.mutate(on("* /**").refuse(401, "unauthorized"));
    let (unstarted, ended) = site.check(AGAIN).await;
    assert_eq!((ended.status, &unstarted.checks), (Some(3), &first.checks));

    site.proxy.mutate(Mutant::default());
    let (merged, ended) = site.check(AGAIN).await;
    assert_eq!((ended.status, merged.count(Verdict::Pass)), (Some(0), 2), "{ended:#?}");
    assert_eq!(merged.checks[0], first.checks[0]);
    assert!(merged.checks[1].warnings[0].contains("passed only when repeated"));
    assert!(ended.stdout.contains("1 check repeated"), "{ended:#?}");
    assert_eq!((merged.earlier_runs.len(), &merged.earlier_runs[0].run_id), (2, &first.run_id));
    assert_eq!(merged.model_tasks, 2 * first.model_tasks);
    assert!(
        merged.spent_micro_usd > first.spent_micro_usd
            && merged.requests.sent > first.requests.sent
    );

    let (same, ended) = site.check(AGAIN).await;
    assert_eq!(
        (ended.status, same.requests, same.checks),
        (Some(0), merged.requests, merged.checks)
    );
}

#[tokio::test]
async fn a_finding_of_the_oracle_is_provoked_again_by_the_check_that_showed_it() {
    let sender = "agents/wakes/unarmed";
    let site =
        Changing::start(on("PATCH /agents/*").set_sent("secrets", json!(["left.over"]))).await;
    site.check(&format!("--only {QUICK} --only {sender} --only traffic/agents --json run.json"))
        .await;

    let (unmended, _) = site.check(AGAIN).await;
    assert_eq!(unmended.check("traffic/agents").unwrap().verdict, Verdict::Fail);
    assert!(unmended.earlier_runs[0].repeated.keys().eq([sender, "traffic/agents"]));

    site.proxy.mutate(Mutant::default());
    assert_eq!(site.check(AGAIN).await.1.status, Some(0));
}

#[tokio::test]
async fn a_rerun_spends_no_more_freely_than_the_first_run_and_deletes_what_that_left() {
    let undeletable = on("DELETE /**").refuse(400, "validation_failed");
    let site = Changing::start(no_control_routes().and(undeletable)).await;
    let company = client(site.server.url(), site.server.key());
    let before = inventory(&company).await;
    let first = format!(
        "--only {QUICK} --only events/kind-filter --only errors/call-r* --max-spend-usd 0 -j 2"
    );
    let (first, _) = site.check(&format!("{first} --model vendor/model-1 --json run.json")).await;
    assert!(!first.leftovers.is_empty());

    site.proxy.mutate(no_control_routes());
    let (merged, ended) = site.check(AGAIN).await;

    assert_eq!(ended.status, Some(0), "{ended:#?}");
    assert_eq!((&merged.options, &merged.checks), (&first.options, &first.checks));
    assert_eq!(inventory(&company).await, before);
}

#[tokio::test]
async fn a_report_of_another_deployment_is_refused_and_left_as_it_is() {
    let site = Changing::start(Mutant::default()).await;
    let (first, _) = site.check(&format!("--only {QUICK} --json run.json")).await;
    let direct = format!("--url {}", site.server.url());
    for target in [&*direct, "--profile spec", "--image none", "-j 1"] {
        let said = refusal(site.harness(&format!("check {target} {AGAIN}"))).await;
        assert!(said.contains(&format!("is of {}: pass that as --url", site.proxy.url)), "{said}");
    }
    let over_it = format!("check --url {} --rerun run.json --html run.json", site.proxy.url);
    assert!(refusal(site.harness(&over_it)).await.contains("named twice"));
    assert_eq!(report_in(site.folder.path()), first);
}

#[tokio::test]
async fn the_built_in_reference_gets_the_defects_that_it_had() {
    let folder = tempfile::tempdir().unwrap();
    let check = |words: &str| harness_in(folder.path(), &format!("check {words}"));
    finish(check("--defect mode-coerced --only TASK-2 --json run.json")).await;

    assert_eq!(finish(check(AGAIN)).await.status, Some(1));
    assert!(
        refusal(check(&format!("--profile spec {AGAIN}")))
            .await
            .contains("the defects that it had")
    );

    finish(harness_in(folder.path(), "explore --requests 50 --json run.json")).await;
    assert!(refusal(check(AGAIN)).await.contains("not of `explore`"));
}

#[tokio::test]
async fn one_undocumented_fault_is_one_change_to_a_baseline_and_one_clause_of_a_diff() {
    let site = Changing::start(Mutant::default()).await;
    let events = "--only events/* --only traffic/*";
    site.check(&format!("{events} --json run.json --write-baseline known.toml")).await;
    std::fs::rename(site.folder.path().join("run.json"), site.folder.path().join("old.json"))
        .unwrap();
    site.proxy.mutate(on("GET /agents/*/events").request(|request| {
        for (_, after) in request.queries.iter_mut().filter(|(name, _)| name == "after") {
            *after =
                after.parse().map_or(after.clone(), |it: u64| it.saturating_sub(1).to_string());
        }
    }));

    let (_, gated) = site.check(&format!("{events} --json run.json --baseline known.toml")).await;
    let compared = finish(site.harness("diff old.json run.json")).await;

    assert!(gated.stdout.starts_with("new: EVENT-2\n"), "{gated:#?}");
    assert!(compared.stdout.contains("CLAUSES  1 new.\n  new: EVENT-2 "), "{compared:#?}");

    site.check(&format!("{events} --json old.json")).await;
    let compared = finish(site.harness("diff old.json run.json")).await;
    assert_eq!(compared.status, Some(0), "{compared:#?}");
}
