//! One cause is one finding, and two causes are two.

mod faults;
mod suggestions;

use agents_conformance::outcome::{Accepted, BaselineReview, Diagnosis, ExitStatus, Run, Verdict};
use agents_conformance::report::Format;
use rstest::rstest;
use serde_json::{Value, json};

use crate::reports::render;
use crate::support::mutant::{Mutant, on};
use crate::support::proxy::Proxy;
use crate::support::reference::{client, open, reference, run, settings};

/// Those of the log that need no full one.
const OF_THE_LOG: &str = "EVENT-1 EVENT-2 EVENT-4 EVENT-6 EVENT-7 events/kind-filter";

async fn run_behind(mutant: Mutant, only: &str) -> Run {
    let server = reference(&[]).await;
    let proxy = Proxy::start(server.url(), Mutant::default()).await;
    let deployment = open(client(&proxy.url, server.key()), settings(&server)).await;
    proxy.mutate(mutant);
    run(&deployment, &Vec::from_iter(only.split_whitespace())).await
}

/// Also asserts that the findings account for every check that went wrong.
async fn assert_findings(faults: &str, only: &str, clauses: &[&str]) {
    let mutant = faults.split(' ').map(faults::named).fold(Mutant::default(), Mutant::and);
    let run = run_behind(mutant, only).await;
    let (diagnosis, summary) = (Diagnosis::of(&run), render(Format::Terminal, &run));
    let mut found: Vec<_> = diagnosis.findings.iter().map(|finding| &finding.clause).collect();
    found.sort();
    assert_eq!(found, clauses, "{summary}");
    assert_eq!(run.exit_status, ExitStatus::Failed);
    for check in run.checks.iter().filter(|it| !matches!(it.verdict, Verdict::Pass | Verdict::Skip))
    {
        let leads = diagnosis.findings.iter().any(|finding| finding.check == check.id);
        assert_ne!(leads, diagnosis.hidden_by(check).is_some(), "{}: {summary}", check.id);
    }
}

#[rstest]
#[case("after-inclusive-on-pages", OF_THE_LOG, "EVENT-2")]
#[case("after-inclusive", OF_THE_LOG, "EVENT-2")]
#[case("after-skips-one", OF_THE_LOG, "EVENT-2")]
#[case("create-answers-200", "agents/post/accepts/* traffic/agents", "AGENT-1")]
#[case("send-500", "tasks/body/*/mode* tasks/idempotency/* traffic/no-server-error", "ERR-3")]
#[case("422-for-400", "tasks/body/refuses/* agents/post/refuses/* traffic/validation", "ERR-3")]
#[case("limits-missing", "agents/limits/* agents/patch/accepts/limit* traffic/agents", "AGENT-6")]
#[case("no-envelope", "tasks/body/refuses/mode* traffic/*", "ERR-1")]
#[case("task-not-found", "tasks/queued/stored tasks/body/accepts/mode* events/limit", "TASK-5")]
#[case("no-details", "tasks/body/refuses/* traffic/validation", "ERR-2")]
#[case(
    "pause-ignored",
    "agents/pause/holds-work agents/list/* agents/patch/accepts/paused*",
    "AGENT-1"
)]
#[tokio::test]
async fn one_fault_is_one_finding(#[case] fault: &str, #[case] only: &str, #[case] clause: &str) {
    assert_findings(fault, only, &[clause]).await;
}

#[rstest]
#[case("after-inclusive-on-pages last-event-id-ignored", OF_THE_LOG, &["EVENT-2", "EVENT-7"])]
#[case("after-inclusive no-tools-offered", "EVENT-2 events/kinds/each-turn-*", &["EVENT-2", "EVENT-8"])]
#[case("after-inclusive log-limit-ignored", OF_THE_LOG, &["EVENT-2", "EVENT-4"])]
#[case("no-request-id bad-mode-refused-as-text", "tasks/body/*/mode* traffic/*", &["ERR-1", "ERR-2"])]
#[case("create-answers-200 priority-always-normal", "agents/post/accepts/name* TASK-2", &["AGENT-1", "TASK-2"])]
#[tokio::test]
async fn a_second_fault_is_not_hidden(
    #[case] faults: &str,
    #[case] only: &str,
    #[case] clauses: &[&str],
) {
    assert_findings(faults, only, clauses).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "second tier: needs time for 2 whole runs"]
async fn a_whole_run_has_one_finding_where_after_is_inclusive() {
    for fault in ["after-inclusive-on-pages", "after-inclusive"] {
        assert_findings(fault, "", &["EVENT-2"]).await;
    }
}

#[tokio::test]
async fn each_report_says_what_hid_what_and_a_baseline_for_the_cause_alone_hides_nothing() {
    let only = "events/after events/filtered-page/task-after events/limit";
    let mut run = run_behind(faults::named("after-inclusive"), only).await;

    let stored: Value = serde_json::from_str(&render(Format::Json, &run)).unwrap();
    let (cause, hidden) = ("events/after", "events/filtered-page/task-after");
    assert_eq!(
        stored["findings"],
        json!([{"clause": "EVENT-2", "defect": null, "check": cause, "mismatch": 2, "checks": [cause, hidden], "hides": [hidden]}])
    );
    let check = stored["checks"].as_array().unwrap().iter().find(|it| it["id"] == hidden).unwrap();
    assert_eq!([&check["verdict"], &check["hidden_by"]], ["fail", "EVENT-2"]);
    assert_eq!(stored["coverage"]["broken"], 1);
    assert!(render(Format::Junit, &run).contains(r#"tests="3" failures="1""#));

    let accepted = vec![Accepted { check: cause.into(), reason: "Known.".into() }];
    run.baseline = Some(BaselineReview { accepted, ..BaselineReview::default() });
    assert!(render(Format::Junit, &run).contains(r#"tests="3" failures="1""#));
    assert!(render(Format::Terminal, &run).contains(&format!("check       {hidden}")));
}

#[tokio::test]
async fn a_field_past_the_cut_of_a_long_answer_is_still_shown() {
    let padded = on("GET /agents/*/events").response(|_, response| {
        let cursor =
            response.json.as_object_mut().and_then(|page| page.shift_remove("next_cursor"));
        response.json["padding"] = "x".repeat(40_000).into();
        response.json["next_cursor"] =
            cursor.and_then(|it| it.as_str()?.parse::<u64>().ok()).into();
    });
    let run = run_behind(padded, "events/cursor").await;

    let summary = render(Format::Terminal, &run);
    assert!(
        summary.contains(r#""…","next_cursor":3}"#) && summary.contains("^^^ next_cursor"),
        "{summary}"
    );
    assert!(
        render(Format::Html, &run)
            .contains(r#"<mark data-label="next_cursor">&#34;next_cursor&#34;: 3</mark>"#)
    );
}
