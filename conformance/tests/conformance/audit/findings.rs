use agents_conformance::audit::Scope;
use agents_conformance::outcome::{ExitStatus, HarmKind, Run};
use agents_conformance::report::Format;
use futures_util::future::join_all;
use serde_json::{Value, json};
use strum::IntoEnumIterator;

use super::history::{AMPLE, Day, budget};
use super::{audit, everything, summary};
use crate::support::mutant::{Mutant, on};
use crate::support::proxy::Proxy;
use crate::support::reference::{reference, staging};
use crate::support::troubles;

const ON_STAGING: [&str; 10] = [
    "agent-status-frozen",
    "bad-cursor-500",
    "cap-admission-only",
    "deliverable-id-500",
    "inline-delivery-unrecorded",
    "kind-filter-ignored",
    "spend-reads-ledger-only",
    "task-ceiling-unenforced",
    "wake-fields-frozen",
    "window-gate-bypassed",
];

fn harm(run: &Run, kind: HarmKind) -> Option<(usize, i64)> {
    let total = summary(run).harm.iter().find(|total| total.kind == kind)?;
    Some((total.count, total.micro_usd as i64))
}

fn excess(task: &Value) -> i64 {
    task["spent_micro_usd"].as_i64().unwrap() - Day::LIMIT
}

#[tokio::test(flavor = "multi_thread")]
async fn on_staging_a_days_history_names_the_defects_and_totals_their_harm_in_every_format() {
    let server = staging().await;
    let day = Day::on(&server).await;
    // The limits of today say nothing against those that the tasks ran under.
    for agent in [&day.under_a_ceiling.0, &day.under_a_cap.0] {
        agent.update(json!({"budget": budget(AMPLE, AMPLE)})).read().await.unwrap();
    }

    let run = audit(server.url(), server.key(), everything()).await;

    assert_eq!((troubles(&run), run.exit_status), (String::new(), ExitStatus::Failed));
    assert_eq!(run.defects, ON_STAGING);
    let past_the_ceiling = day.under_a_ceiling.1.iter().map(excess).sum::<i64>();
    assert_eq!(harm(&run, HarmKind::PastCeiling), Some((3, past_the_ceiling)));
    assert_eq!(harm(&run, HarmKind::PastCap), Some((1, excess(&day.under_a_cap.1))));
    assert_eq!(harm(&run, HarmKind::DeliveryNotListed), Some((2, 0)));
    let mut spent = 0;
    for agent in [&day.under_a_ceiling.0, &day.under_a_cap.0, &day.delivering] {
        let tasks = agent.tasks().all().await.unwrap();
        spent +=
            tasks.iter().map(|task| task.value()["spent_micro_usd"].as_i64().unwrap()).sum::<i64>();
    }
    assert_eq!(harm(&run, HarmKind::SpendNotShown), Some((3, spent)));
    let words = format!("3 tasks passed their ceiling, by 0.{past_the_ceiling:06} USD in all");
    for format in Format::iter() {
        let report = format.render(&run).unwrap().replace('\\', "");
        assert!(report.contains(&words), "{format:?}: {report}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn each_defect_that_records_can_show_is_named_alone() {
    let fixed = [
        "source-always-api",
        "webhook-url-unroutable",
        "deliverable-kind-dropped",
        "phantom-tools-offered",
    ];
    let named = async |defect| {
        let server = reference(&[defect]).await;
        Day::on(&server).await;
        let run = audit(server.url(), server.key(), everything()).await;
        let is_right = run.defects == [defect] && troubles(&run).is_empty();
        (!is_right).then(|| format!("{defect}: {:?} {}", run.defects, troubles(&run)))
    };

    let wrong = join_all(ON_STAGING.into_iter().chain(fixed).map(named)).await;

    assert_eq!(Vec::from_iter(wrong.into_iter().flatten()), [""; 0]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_sealed_key_audits_its_own_project_though_events_name_no_task() {
    let server = staging().await;
    let (day, _other) = tokio::join!(Day::on(&server), Day::on(&server));
    let minted = day.project.mint_sealed_key(day.project.user_id().unwrap()).read().await.unwrap();
    let anonymous = on("GET /agents/*/events").remove("items.*.task_id");
    let proxy = Proxy::start(server.url(), anonymous).await;

    let run = audit(&proxy.url, minted.value()["key"].as_str().unwrap(), everything()).await;

    assert_eq!((troubles(&run), summary(&run).read.agents), (String::new(), 4));
    assert_eq!(harm(&run, HarmKind::PastCeiling).map(|(tasks, _)| tasks), Some(3));
    assert_eq!(harm(&run, HarmKind::PastCap), Some((1, excess(&day.under_a_cap.1))));
}

fn undocumented_faults() -> Vec<(&'static str, Mutant)> {
    let inclusive = on("GET /agents/*/events").request(|request| {
        for (_, after) in request.queries.iter_mut().filter(|(name, _)| name == "after") {
            *after = (after.parse::<i64>().unwrap() - 1).to_string();
        }
    });
    let doubled = |amount: &mut Value| *amount = (amount.as_i64().unwrap_or(0) * 2).into();
    let skipping =
        on("GET /agents/*/tasks").when_query("cursor").rows("items", |rows| _ = rows.pop());
    vec![
        ("EVENT-2", inclusive),
        ("EVENT-4", on("GET /agents/*/events").drop_query("task")),
        ("TASK-11", on("GET /agents/*/tasks").drop_query("status")),
        ("TASK-11", on("GET /agents/*/tasks").drop_query("source")),
        ("AGENT-18", skipping),
        ("TASK-5", on("GET /agents/*/tasks/*").refuse(404, "resource_not_found")),
        ("SPEND-1", on("GET /agents/*/spend").refuse(404, "resource_not_found")),
        (
            "SPEND-4",
            on("GET /agents/*/tasks|/agents/*/tasks/*").edit("items.*.spent_micro_usd", doubled),
        ),
        ("SPEND-4", on("GET /agents/*/tasks").set("items.*.spent_micro_usd", 1)),
        ("DELIV-6", on("GET /agents/*/deliverables/*").set("deliverable.sha256", "0".repeat(64))),
    ]
}

#[tokio::test(flavor = "multi_thread")]
async fn an_undocumented_fault_is_found_under_its_clause() {
    let server = reference(&[]).await;
    let day = Day::on(&server).await;
    let missed = async |(index, (clause, mutant)): (usize, (&str, Mutant))| {
        let (proxy, agents) =
            (Proxy::start(server.url(), mutant).await, vec![day.delivering.id().to_owned()]);
        let run = audit(&proxy.url, server.key(), Scope { agents, ..everything() }).await;
        let is_found =
            run.checks.iter().flat_map(|check| &check.mismatches).any(|it| it.clause == clause);
        (!is_found || !run.defects.is_empty())
            .then(|| format!("{index} {clause}: {:?} {}", run.defects, troubles(&run)))
    };

    let wrong = join_all(undocumented_faults().into_iter().enumerate().map(missed)).await;

    assert_eq!(Vec::from_iter(wrong.into_iter().flatten()), [""; 0]);
}
