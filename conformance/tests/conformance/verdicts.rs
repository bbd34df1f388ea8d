//! How a check's body becomes a verdict.

use std::sync::Arc;

use agents_conformance::checks::framework::{Check, Checked, Cx, Findings, Refusal};
use agents_conformance::outcome::{CheckResult, Stop, Verdict};
use agents_conformance::setup::held;
use rstest::rstest;
use serde_json::{Value, json};

use crate::support::mutant::{Mutant, on};
use crate::support::proxy::Proxy;
use crate::support::reference::{client, open, reference, settings};

/// Also asserts that the run left nothing, however the body ended.
async fn conclude<F>(mutant: Mutant, body: fn(Cx) -> F) -> CheckResult
where
    F: Future<Output = Checked> + Send + 'static,
{
    let check: &Check = Box::leak(Box::new(
        Check::new("trial/check", "", ["TASK-2"], body).recognises("mode-coerced"),
    ));
    let server = reference(&[]).await;
    let proxy = Proxy::start(server.url(), mutant).await;
    let deployment = open(client(&proxy.url, server.key()), settings(&server)).await;
    let findings = Arc::<Findings>::default();
    let (ending, tracker) = deployment
        .run_tracked(check.requirements, |project| check.run(project, Arc::clone(&findings)))
        .await;
    deployment.release(&tracker, false).await;
    assert_eq!(deployment.close().await, [""; 0]);
    assert!(client(server.url(), server.key()).list_agents().all().await.unwrap().is_empty());
    findings.conclude(
        check.blank_result(),
        ending,
        &tracker.exchanges(),
        deployment.client().redactor(),
    )
}

async fn refuses_a_bad_mode(cx: Cx) -> Checked {
    let agent = cx.paused_agent(json!({})).await?;
    let reply = agent.send_job(held(json!({"mode": "ASK"}))).await?;
    cx.expect_reply(&reply)
        .is_refused(Refusal::invalid("mode"))
        .defect("mode-coerced", reply.record("task").at("mode").is("act"));
    Ok(())
}

fn sends() -> Mutant {
    on("POST /agents/*/tasks")
}

#[rstest]
#[case::as_documented(Mutant::default(), Verdict::Pass, &[])]
#[case::with_the_signature(sends().set_sent("mode", "act"), Verdict::Fail, &["mode-coerced"])]
#[case::broken_in_another_way(sends().set_sent("mode", "ask"), Verdict::Fail, &[])]
#[case::for_another_field(sends().set_sent("mode", "act").drop_sent("text"), Verdict::Fail, &[])]
#[case::with_another_code(sends().set("error.code", "invalid_model"), Verdict::Fail, &[])]
#[case::for_want_of_credit(sends().refuse(402, "insufficient_credits"), Verdict::Inconclusive, &[])]
#[case::by_a_gateway(sends().answer(502, Value::Null), Verdict::Error, &[])]
#[case::in_the_set_up(on("PATCH /agents/*").refuse(400, "invalid_input"), Verdict::Error, &[])]
#[tokio::test]
async fn only_the_refusal_under_test_passes_and_only_a_signature_names_a_defect(
    #[case] mutant: Mutant,
    #[case] verdict: Verdict,
    #[case] defects: &[&str],
) {
    let result = conclude(mutant, refuses_a_bad_mode).await;
    assert_eq!(result.verdict, verdict, "{result:#?}");
    assert_eq!(result.defects, defects);
}

#[tokio::test]
async fn every_mismatch_is_collected_and_outranks_a_later_doubt() {
    let result = conclude(Mutant::default(), |cx| async move {
        let agent = cx.agent(json!({})).await?.created;
        cx.expect(agent.at("paused")).is(true);
        cx.expect(agent.at("wakes")).is(1).or_warn();
        cx.expect(agent.at("no_such_field")).is_set();
        Err(Stop::inconclusive("the model did not act"))
    })
    .await;
    let found: Vec<_> = result.mismatches.iter().map(|mismatch| mismatch.actual.as_str()).collect();
    assert_eq!(
        (result.verdict, found, result.warnings.len()),
        (Verdict::Fail, vec!["false", "nothing"], 1)
    );
    assert!(result.mismatches.iter().all(|mismatch| mismatch.exchange.is_some()));
}

#[tokio::test]
async fn a_check_that_cannot_find_what_it_reads_or_judges_nothing_is_inconclusive() {
    let blind = conclude(Mutant::default(), |cx| async move {
        cx.agent(json!({})).await?.created.at("no_such_field").int()?;
        Ok(())
    });
    let idle = conclude(Mutant::default(), |_| async { Ok(()) });
    assert_eq!([blind.await.verdict, idle.await.verdict], [Verdict::Inconclusive; 2]);
}

#[tokio::test]
async fn a_check_that_panics_or_oversteps_its_declaration_is_an_error() {
    let panics = conclude(Mutant::default(), |cx| async move {
        cx.agent(json!({})).await?;
        panic!("on purpose")
    });
    let oversteps = conclude(Mutant::default(), |cx| async move {
        cx.under("AGENT-1").expect(cx.client().status().read().await?).is_set();
        Ok(())
    });
    assert_eq!([panics.await.verdict, oversteps.await.verdict], [Verdict::Error; 2]);
}
