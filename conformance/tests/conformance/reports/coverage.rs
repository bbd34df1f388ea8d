//! What the reports say of clauses, on made-up results of the real catalogue.

use std::collections::BTreeSet;

use agents_conformance::checks::{Check, catalogue};
use agents_conformance::oracle::Rule;
use agents_conformance::outcome::{CheckResult, Run, TargetInfo, Verdict};
use agents_conformance::report::Format;
use agents_conformance::runner::Plan;
use agents_conformance::setup::Capabilities;
use serde_json::{Value, json};
use strum::IntoEnumIterator;

use super::sample::{failure, mixed};
use super::{render, verbose};
use crate::support::reference::select;

/// A run with all that a deployment can offer. A check without a verdict is left out.
fn run_with(verdict: impl Fn(&Check) -> Option<Verdict>) -> Run {
    let result =
        |check| Some(CheckResult { verdict: verdict(check)?, ..Check::blank_result(check) });
    let target =
        TargetInfo { control_routes: true, simulated_model: true, ..TargetInfo::default() };
    Run { target, ..Run::of(catalogue().iter().filter_map(result).collect()) }
}

fn coverage(run: &Run) -> Value {
    serde_json::from_str::<Value>(&render(Format::Json, run)).unwrap()["coverage"].take()
}

fn documented() -> usize {
    agents_fixtures::clauses().filter(|clause| clause.is_documented()).count()
}

fn is_the_oracles(check: &Check) -> bool {
    Rule::iter().any(|rule| rule.id() == check.id)
}

/// The documented clauses that some check other than the oracle's declares.
fn with_checks_of_their_own() -> BTreeSet<&'static String> {
    catalogue()
        .iter()
        .filter(|check| !is_the_oracles(check))
        .flat_map(|check| &check.clauses)
        .collect()
}

#[test]
fn when_every_check_passes_every_clause_is_verified() {
    let coverage = coverage(&run_with(|_| Some(Verdict::Pass)));
    assert_eq!((&coverage["verified"], &coverage["widenings"]), (&json!(documented()), &json!([])));
}

#[test]
fn that_the_oracle_heard_nothing_takes_nothing_from_the_other_checks() {
    let verdict =
        |check: &Check| Some(if is_the_oracles(check) { Verdict::Skip } else { Verdict::Pass });
    assert_eq!(coverage(&run_with(verdict))["verified"], with_checks_of_their_own().len());
}

#[test]
fn the_oracle_alone_verifies_only_part_of_a_clause_that_has_other_checks() {
    let run = run_with(|check| is_the_oracles(check).then_some(Verdict::Pass));
    let (coverage, shared) = (coverage(&run), with_checks_of_their_own());
    assert_eq!(coverage["widenings"][0]["with"], json!(["full_check"]));
    for clause in run.checks.iter().flat_map(|check| &check.clauses) {
        let status = if shared.contains(clause) { "partly_verified" } else { "verified" };
        assert_eq!(coverage["clauses"][clause], status);
    }
}

#[test]
fn a_check_that_was_left_out_keeps_its_clause_from_being_verified() {
    let mut run =
        run_with(|check| (check.id != "errors/bad-cursor/agents").then_some(Verdict::Pass));
    run.options.skip = vec!["errors/bad-cursor/agents".into()];
    let coverage = coverage(&run);
    assert_eq!(coverage["clauses"]["ERR-5"], "partly_verified");
    assert_eq!(
        coverage["widenings"],
        json!([{"with": ["wider_selection"], "adds": 0, "deepens": 1}])
    );
}

#[test]
fn only_a_mismatch_breaks_a_clause() {
    let skips = |check: &Check| check.clauses.iter().any(|clause| clause == "ERR-7");
    let mut run = run_with(|check| Some(if skips(check) { Verdict::Skip } else { Verdict::Pass }));
    run.checks.push(failure("events/made-up", "EVENT-2", None));
    let coverage = coverage(&run);
    assert_eq!(
        (&coverage["broken"], &coverage["clauses"]["EVENT-2"]),
        (&json!(1), &json!("broken"))
    );
    assert_eq!(coverage["clauses"]["ERR-7"], "not_checked");
    assert!(!verbose(&run).contains("ERR-7"));
}

#[test]
fn each_skip_that_can_be_planned_has_its_remedy_in_every_format() {
    let offers = Capabilities { company_key: true, ..Capabilities::default() };
    let results = Plan::new(&select(&[]), &offers).checks.into_iter().map(|(check, reason)| {
        let verdict = if reason.is_some() { Verdict::Skip } else { Verdict::Pass };
        CheckResult { verdict, reason, ..check.blank_result() }
    });
    let run = Run::of(results.collect());
    let coverage = coverage(&run);
    assert!(!coverage["widenings"].to_string().contains(r#""other""#), "{coverage}");
    for report in [verbose(&run), render(Format::Markdown, &run), render(Format::Html, &run)] {
        let verified =
            format!("{} verified, {} partly", coverage["verified"], coverage["partly_verified"]);
        for words in [
            &verified,
            "With the control routes",
            "With a second company",
            "With --callback-url",
            "With --extended",
        ] {
            assert!(report.contains(words), "{report} lacks {words:?}");
        }
    }
}

#[test]
fn a_stored_report_opens_with_or_without_the_added_fields() {
    let mut stored: Value = serde_json::from_str(&render(Format::Json, &mixed())).unwrap();
    assert_eq!(serde_json::from_value::<Run>(stored.clone()).unwrap(), mixed());
    stored.as_object_mut().unwrap().remove("coverage").unwrap();
    stored["options"].as_object_mut().unwrap().remove("extended").unwrap();
    assert_eq!(serde_json::from_value::<Run>(stored).unwrap(), mixed());
}
