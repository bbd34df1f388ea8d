//! A failure as labelled lines, for the formats that have no room for whole exchanges.

use agents_fixtures::Step;

use super::marked::MarkedAnswer;
use super::style::VALUE_WIDTH;
use super::text::{clip, count, short_ids, visible};
use crate::outcome::{CheckResult, Exchange, Mismatch};

/// Of a new deviation. One is enough to show a defect that is already documented.
const MISMATCHES_SHOWN: usize = 3;
const STEPS_SHOWN: usize = 10;
const VALUE_LIMIT: usize = 300;
const BODY_LIMIT: usize = 160;
/// How much of a body is shown before the offending field, and how much of that field.
const LEAD_IN: usize = 20;
const MARK_LIMIT: usize = 36;

pub type Line = (&'static str, String);
/// The label of the line that underlines the offending field in the one above it.
pub const POINTER: &str = " ";

/// The first few mismatches of a check, from the one with the index `first`.
pub fn of_check(check: &CheckResult, first: usize) -> Vec<Line> {
    let is_new = check.mismatches.get(first).is_some_and(|mismatch| mismatch.defect.is_none());
    let shown = if is_new { MISMATCHES_SHOWN } else { 1 };
    let mut mismatches: Vec<_> = check.mismatches.iter().enumerate().collect();
    mismatches.sort_by_key(|(index, mismatch)| (*index != first, mismatch.defect.is_some()));
    let mut lines = Vec::new();
    for (index, mismatch) in mismatches.iter().take(shown) {
        let subject = clip(&mismatch.subject, VALUE_LIMIT);
        lines.push(("breaks", format!("{}: {subject}", clause_name(&mismatch.clause))));
        lines.extend(of_mismatch(mismatch, VALUE_LIMIT));
        lines.extend(of_steps(&mismatch.steps).filter(|_| *index == first));
    }
    if let Some(more @ 1..) = mismatches.len().checked_sub(shown) {
        lines.push((
            "and",
            format!("{}, in the JSON and HTML reports", count(more, "more unmet expectation")),
        ));
    }
    lines.extend(check.reason.iter().map(|reason| ("broke off", clip(reason, VALUE_LIMIT))));
    lines
}

/// One mismatch, on lines that a terminal need not wrap.
pub fn in_brief(mismatch: &Mismatch) -> Vec<Line> {
    let subject = ("looked at", clip(&short_ids(&mismatch.subject), VALUE_WIDTH - 1));
    [vec![subject], of_mismatch(mismatch, VALUE_WIDTH - 1)].concat()
}

/// A check's lines with no styles, each after `indent`. New deviations come before documented defects.
pub fn plain(check: &CheckResult, indent: &str) -> String {
    let first = check.mismatches.iter().position(|mismatch| mismatch.defect.is_none());
    let lines = of_check(check, first.unwrap_or_default());
    lines.iter().map(|(label, value)| format!("{indent}{label:9} {value}\n")).collect()
}

/// Such as "EVENT-3 (Filtering by kind)".
pub fn clause_name(id: &str) -> String {
    agents_fixtures::clause(id)
        .map_or_else(|| id.to_owned(), |clause| format!("{id} ({})", clause.title))
}

fn of_mismatch(mismatch: &Mismatch, limit: usize) -> Vec<Line> {
    let short = |text: &str| clip(short_ids(text).trim_end(), limit);
    let mut lines = vec![("expected", short(&mismatch.expected)), ("got", short(&mismatch.actual))];
    let Some(Exchange { request, response, failure, .. }) = &mismatch.exchange else {
        return lines;
    };
    let below_the_origin = request.url.match_indices('/').nth(2).map_or(0, |(start, _)| start);
    let (path, body) = (&request.url[below_the_origin..], clip(&request.body, BODY_LIMIT));
    lines.push(("request", short(&format!("{} {path} {body}", request.method))));
    match (response, MarkedAnswer::of(mismatch, short_ids)) {
        (Some(response), Some(answer)) => lines.extend(pointing(response.status, &answer, limit)),
        (Some(response), None) => {
            let body = clip(&short_ids(&response.body), BODY_LIMIT);
            lines.push(("answer", short(&format!("{} {body}", response.status))));
        }
        (None, _) => lines
            .push(("answer", short(&format!("none: {}", failure.as_deref().unwrap_or_default())))),
    }
    lines
}

/// The stretch of the answer that holds the offending field, and under it a line that points there.
fn pointing(status: u16, answer: &MarkedAnswer, limit: usize) -> [Line; 2] {
    // Only these are sure to take one column each.
    let is_narrow = |c: &char| c.is_ascii() || *c == '…';
    let mut before: Vec<_> =
        answer.before.chars().rev().take_while(is_narrow).take(LEAD_IN).collect();
    before.extend(
        (answer.is_an_excerpt || before.len() < answer.before.chars().count()).then_some('…'),
    );
    let start = format!("{status} {}", String::from_iter(before.iter().rev()));
    let (indent, marked) = (start.chars().count(), answer.marked.chars().count().min(MARK_LIMIT));
    let shown = format!("{start}{}{}", answer.marked, answer.after);
    let pointer = format!("{:indent$}{} {}", "", "^".repeat(marked), answer.label);
    [("answer", clip(&shown, limit.min(BODY_LIMIT))), (POINTER, clip(&pointer, limit))]
}

/// The last few, if shrinking left many.
pub fn of_steps(steps: &[Step]) -> impl Iterator<Item = Line> {
    let skipped = steps.len().saturating_sub(STEPS_SHOWN);
    steps.iter().enumerate().skip(skipped).map(move |(index, step)| {
        let body =
            step.body.as_ref().map(|body| format!(" {}", clip(&body.to_string(), BODY_LIMIT)));
        let racing = if step.races { " (racing)" } else { "" };
        let request = format!("{} {}{}", step.method, step.path, body.unwrap_or_default());
        (
            if index == skipped { "steps" } else { "" },
            format!("{}.{racing} {}", index + 1, visible(&request)),
        )
    })
}
