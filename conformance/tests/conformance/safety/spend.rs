use agents_conformance::client::Client;
use agents_conformance::outcome::{Run, Stop, Verdict};
use agents_conformance::setup::Requirements;
use serde_json::json;

use super::{agents, inventory};
use crate::support::binary::{finish, harness, harness_at, report};
use crate::support::reference::{client, open, reference, settings, staging};

/// What each task cost, by the server's own records.
async fn costs(company: &Client) -> Vec<u64> {
    let mut costs = Vec::new();
    for agent in agents(company).await {
        // A check may leave an agent behind a kit that hides it. It was never given work.
        let board = company.agent(agent.id().unwrap()).tasks().all().await.unwrap_or_default();
        costs.extend(board.iter().map(|task| task.at("spent_micro_usd").int().unwrap() as u64));
    }
    costs
}

/// On staging the ceilings do not bind and the spend route reads zero. `--keep` leaves the records to be added up.
async fn run_on_staging(limit: &str, only: &str) -> (Run, Vec<u64>) {
    let server = staging().await;
    let args = ["check", "--max-spend-usd", limit, "--only", only, "--keep"];
    let run = report(harness_at(server.url(), server.key(), &args)).await;
    (run, costs(&client(server.url(), server.key())).await)
}

#[tokio::test(flavor = "multi_thread")]
async fn a_limit_is_overshot_by_at_most_one_task() {
    let (run, costs) = run_on_staging("0.10", "tag:model").await;
    let (spent, dearest) = (costs.iter().sum::<u64>(), *costs.iter().max().unwrap());
    assert!(spent > 0 && spent <= 100_000 + dearest, "{costs:?}");
    assert_eq!(run.spent_micro_usd, spent);
    let stopped = run
        .checks
        .iter()
        .filter(|check| check.reason.as_ref().is_some_and(|why| why.contains("spend guard")));
    assert!(stopped.map(|check| check.verdict).any(|verdict| verdict == Verdict::Inconclusive));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_limit_of_zero_spends_nothing_and_skips_what_could() {
    let (run, costs) = run_on_staging("0", "*").await;
    assert_eq!((costs.iter().sum::<u64>(), run.spent_micro_usd), (0, 0));
    assert!(run.count(Verdict::Pass) > 0);
    assert_eq!(run.count(Verdict::Inconclusive) + run.count(Verdict::Error), 0);
    for check in run.checks.iter().filter(|check| check.tags.iter().any(|tag| tag == "model")) {
        assert_eq!(check.verdict, Verdict::Skip, "{}", check.id);
    }
}

#[tokio::test]
async fn a_task_that_was_not_declared_is_sent_only_if_it_is_held_twice() {
    let server = reference(&[]).await;
    let deployment = open(client(server.url(), server.key()), settings(&server)).await;
    let (outcome, _) = deployment
        .run_tracked(Requirements::LIGHT, |project| async move {
            let agent = project.agent(json!({})).await?;
            let deferred_only = agent.hold(json!({})).await;
            agent.pause().await?;
            let paused_only = agent.start(json!({})).await;
            let both = agent.hold(json!({})).await;
            Ok::<_, Stop>(
                [deferred_only, paused_only, both, agent.resume().await].map(|sent| sent.is_ok()),
            )
        })
        .await;
    assert_eq!(outcome, Ok([false, false, true, false]));
}

#[tokio::test]
async fn a_dry_run_prints_the_plan_and_changes_nothing() {
    let server = reference(&[]).await;
    let company = client(server.url(), server.key());
    let before = inventory(&company).await;
    let args = ["check", "--dry-run", "--only", "events/kind-filter", "--max-spend-usd", "1.5"];
    let ended = finish(harness_at(server.url(), server.key(), &args)).await;
    assert_eq!(ended.status, Some(0));
    insta::assert_snapshot!(ended.stdout, @r"
    Would run 1 check and skip 0.
      requests    about 19
      time        no rate limit is announced; about 1 minute at 60 calls a minute, or 1 minute at 300 calls a minute
      model       2 tasks; on a broken deployment, up to 0 more
      cost        about 0.04 USD, at 0.02 USD a task
      limit       1.50 USD
");
    assert_eq!(inventory(&company).await, before);
}

#[tokio::test]
async fn a_dry_run_warns_when_the_estimate_passes_the_limit() {
    let warns = async |limit| {
        let args = ["check", "--dry-run", "--only", "events/kind-filter", "--max-spend-usd", limit];
        finish(harness(&args)).await.stdout.contains("The estimate passes the limit")
    };
    assert_eq!((warns("0.03").await, warns("0.04").await), (true, false));
}
