use agents_conformance::checks::{Check, catalogue};
use agents_conformance::oracle::Rule;
use agents_conformance::setup::Need;
use agents_fixtures::{Clause, clauses, defects};
use strum::IntoEnumIterator;

use super::{clause_link, defect_link, list, table};

const PUBLIC: &str = "through the public API";
const CONTROL: &str = "only with the control routes";

const INTRODUCTION: &str = "\
# The checks

Each documented clause of [the contract](contract.md) is checked through the public API, is checked only where a
deployment has the [control routes](control.md), or cannot be observed from outside. A clause in the first class may
have further checks that need the control routes. [The command line](cli.md#choosing-checks) explains the tags.

A checked clause may still say something that no request can show, such as that a task outlives a crash (TASK-5) or that
a deleted agent's spend is kept (AGENT-14). The titles below say exactly what is checked.
";

fn documented() -> impl Iterator<Item = &'static Clause> {
    clauses().filter(|clause| clause.is_documented())
}

fn checks_of(clause: &Clause) -> impl Iterator<Item = &'static Check> {
    catalogue().iter().filter(|check| check.clauses.contains(&clause.id))
}

/// A deployment says that its model is simulated through the control routes.
fn is_public(check: &Check) -> bool {
    !check.has_need(Need::Control) && !check.has_need(Need::SimulatedModel)
}

/// None for a clause that has neither a check nor a reason for having none.
fn class(clause: &Clause) -> Option<&'static str> {
    // The oracle judges only the exchanges that the other checks make.
    let senders = checks_of(clause).filter(|check| Rule::iter().all(|rule| rule.id() != check.id));
    let is_public = senders.map(is_public).max().or(checks_of(clause).next().map(is_public))?;
    Some(if is_public { PUBLIC } else { CONTROL })
}

pub fn page() -> String {
    let totals = [PUBLIC, CONTROL].map(|name| {
        vec![
            name.to_owned(),
            documented().filter(|clause| class(clause) == Some(name)).count().to_string(),
        ]
    });
    let by_clause = documented().map(|clause| {
        let class = class(clause).unwrap_or("not checked").to_owned();
        vec![
            clause_link(&clause.id),
            clause.title.clone(),
            checks_of(clause).count().to_string(),
            class,
        ]
    });
    let mut checks: Vec<_> = catalogue().iter().collect();
    checks.sort_by_key(|check| area(check));
    let areas = checks.chunk_by(|one, next| area(one) == area(next)).map(|checks| {
        let header = ["check", "what holds", "clauses", "tags", "recognises"];
        format!("\n### {}\n\n{}", area(checks[0]), table(&header, checks.iter().copied().map(row)))
    });
    format!(
        "{INTRODUCTION}\n{}\n## By clause\n\n{}\n## All {} checks\n{}",
        table(&["checked", "clauses"], totals),
        table(&["clause", "subject", "checks", "checked"], by_clause),
        catalogue().len(),
        areas.collect::<String>()
    )
}

fn area(check: &Check) -> &str {
    check.id.split('/').next().unwrap()
}

fn row(check: &Check) -> Vec<String> {
    let recognises = list(&check.recognises, |id| defect_link(id));
    vec![
        format!("`{}`", check.id),
        check.title.clone(),
        check.clauses.join(", "),
        check.tags().join(", "),
        recognises,
    ]
}

#[test]
fn every_documented_clause_has_a_check() {
    for clause in documented() {
        assert!(checks_of(clause).next().is_some(), "{} needs a check", clause.id);
    }
}

#[test]
fn every_defect_is_recognised_by_a_check_of_each_clause_that_it_breaks() {
    let pairs = defects()
        .iter()
        .flat_map(|defect| defect.breaks.iter().map(|clause| (&*defect.id, clause)));
    let unrecognised: Vec<_> = pairs
        .filter(|(defect, clause)| {
            !catalogue()
                .iter()
                .any(|check| check.clauses.contains(clause) && check.recognises.contains(defect))
        })
        .collect();
    assert_eq!(unrecognised, []);
}
