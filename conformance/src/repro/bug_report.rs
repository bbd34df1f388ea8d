//! A failure as the text of a bug report, in Markdown.

use agents_fixtures::Step;

use super::Fault;
use super::transcript::{conforming_answer, request_lines};
use crate::outcome::{CheckResult, Mismatch, Run};
use crate::report::text::{clip, visible};

const LINE_LIMIT: usize = 600;

/// All that comes from the run is in indented blocks, where it stays text.
pub fn bug_report(run: &Run, check: &CheckResult, mismatch: &Mismatch) -> String {
    let clause = agents_fixtures::clause(&mismatch.clause);
    let mut sections =
        vec![format!("# The deployment breaks {}", clause.map_or("the contract", |it| &it.id))];
    sections.extend(clause.map(|clause| format!("> {}", clause.text.replace('\n', " "))));
    let mut facts = vec![
        format!("check:      {}: {}", check.id, check.title),
        format!("about:      {}", mismatch.subject),
        format!("expected:   {}", mismatch.expected),
        format!("got:        {}", mismatch.actual),
        format!("deployment: {}", run.target.url),
        format!(
            "seen:       {}, by agents-conformance {}",
            run.started_at.format("%F %R UTC"),
            run.harness_version
        ),
    ];
    facts.extend(mismatch.defect.iter().map(|defect| format!("known as:   {defect}")));
    sections.push(block(facts));

    if let Some(exchange) = &mismatch.exchange {
        let mut lines = vec![format!("{} {}", exchange.request.method, exchange.request.url)];
        lines.extend(Some(exchange.request.body.clone()).filter(|body| !body.is_empty()));
        lines.extend(exchange.response.iter().map(|it| format!("{} {}", it.status, it.body)));
        sections.extend(["## The exchange".to_owned(), block(lines)]);
    }
    if let Ok(fault) = Fault::of(run, check, mismatch) {
        let steps =
            (1..).zip(&fault.repro.steps).flat_map(|(number, step)| step_lines(number, step));
        let outcome = match fault.repro.steps.iter().any(Step::judges) {
            true => "exits 1 while the fault is there, and 0 once it is fixed",
            false => "shows the last answer, to be compared with what was expected",
        };
        let usage =
            format!("The attached script sends these, deletes what it made, and {outcome}:");
        let command = "NAIVE_API_KEY=... bash repro.sh URL".to_owned();
        sections.extend(["## To reproduce".to_owned(), block(steps), usage, block([command])]);
    }
    sections.join("\n\n") + "\n"
}

fn step_lines(number: usize, step: &Step) -> Vec<String> {
    let expected = step.judges().then(|| format!("expect {}", conforming_answer(step)));
    let details = request_lines(step).into_iter().chain(expected).map(|line| format!("   {line}"));
    [format!("{number}. {}", step.say)].into_iter().chain(details).collect()
}

fn block(lines: impl IntoIterator<Item = String>) -> String {
    let lines = lines.into_iter().map(|line| format!("    {}", visible(&clip(&line, LINE_LIMIT))));
    lines.collect::<Vec<_>>().join("\n")
}
