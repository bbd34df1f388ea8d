//! One thing that went wrong in a check, and the flaws in its answers that could account for it.
//!
//! Where the oracle has ruled out the very thing that a check complains of, that flaw is the fault. Only what it has
//! not is ever put down to another flaw, and only to one in an answer that this check was given.

use std::collections::HashSet;

use super::reliance::{relies_on, spoils};
use super::signature::{Signature, is_absent, is_of_the_status, position, route, status};
use crate::outcome::{CheckResult, Exchange, Flaw, Mismatch, Verdict};

/// The subject of an expectation of a whole reply.
const THE_ANSWER: &str = "the answer";
/// When this many fields are absent from one answer, it is the answer that is wrong.
const ABSENT_TOGETHER: usize = 3;

pub struct Symptom<'a> {
    pub check: &'a CheckResult,
    /// Its index. None, like `own`, for a check that reached no verdict.
    pub mismatch: Option<usize>,
    pub own: Option<Signature>,
    /// The clauses that the oracle holds its answer to break, in the same respect.
    pub blames: Vec<&'a str>,
    /// The likeliest first. One counts only if some mismatch of the run shows it.
    may_follow_from: Vec<Signature>,
}

impl<'a> Symptom<'a> {
    pub fn clause(&self) -> &'a str {
        self.mismatch.map_or("", |index| &self.check.mismatches[index].clause)
    }

    /// Less is easier to read and to reproduce.
    pub fn difficulty(&self) -> Option<(bool, usize)> {
        let Mismatch { steps, expected, actual, .. } = &self.check.mismatches[self.mismatch?];
        Some((steps.is_empty(), expected.len() + actual.len()))
    }

    pub fn is_the_oracles(&self) -> bool {
        self.mismatch.is_some_and(|index| oracles_subject(&self.check.mismatches[index]).is_some())
    }

    pub fn cause_among(&self, shown: &HashSet<&Signature>) -> Option<&Signature> {
        let others = self.may_follow_from.iter().filter(|cause| self.own.as_ref() != Some(cause));
        others.into_iter().find(|cause| shown.contains(cause))
    }
}

pub fn of_check(check: &CheckResult) -> Vec<Symptom<'_>> {
    if matches!(check.verdict, Verdict::Error | Verdict::Inconclusive) {
        let may_follow_from = causes_of_stopping(check);
        return vec![Symptom { check, mismatch: None, own: None, blames: vec![], may_follow_from }];
    }
    let mut symptoms: Vec<Symptom> = Vec::new();
    for (index, mismatch) in check.mismatches.iter().enumerate() {
        if mismatch.defect.is_none() {
            symptoms.push(of_mismatch(check, index, symptoms.first()));
        }
    }
    symptoms
}

fn of_mismatch<'a>(check: &'a CheckResult, index: usize, first: Option<&Symptom>) -> Symptom<'a> {
    let (mismatch, blank) = (&check.mismatches[index], Exchange::default());
    let exchange = mismatch.exchange.as_ref().unwrap_or(&blank);
    let mut same: Vec<_> = mismatch.exchange.iter().flat_map(|it| &it.flaws).collect();
    same.retain(|flaw| is_about(mismatch, flaw));
    same.sort_by_key(|flaw| flaw.clause != mismatch.clause);
    let flaw = same.first().copied().cloned().unwrap_or_else(|| as_a_flaw(mismatch));
    let own = Signature::of(&flaw, exchange);

    let mut may_follow_from = wider_flaws(&flaw, exchange);
    if same.is_empty() && oracles_subject(mismatch).is_none() {
        may_follow_from.extend(causes_in_other_answers(check, mismatch, &flaw.subject));
        // A check is about one thing, so what it finds after its first mismatch is more of the same.
        let earlier = first.into_iter().flat_map(|it| it.may_follow_from.iter().chain(&it.own));
        may_follow_from.extend(earlier.cloned());
    }
    let mut blames: Vec<_> = same.iter().map(|flaw| &*flaw.clause).collect();
    if own.is_of_a_position() {
        // Streams and filters go on from a position by the rule of plain pages, which is the one to name.
        blames.push("EVENT-2");
    }
    Symptom { check, mismatch: Some(index), own: Some(own), blames, may_follow_from }
}

/// The flaws of which this one may be only a part, such as a missing envelope for a missing field.
fn wider_flaws(flaw: &Flaw, exchange: &Exchange) -> Vec<Signature> {
    let absent: Vec<_> = exchange.flaws.iter().filter(|flaw| is_absent(flaw)).collect();
    let lacks_its_shape = absent.iter().find(|first| {
        first.subject == "error.code" || is_absent(flaw) && absent.len() >= ABSENT_TOGETHER
    });
    let of_a_refusal = (status(exchange) >= 400).then(|| Signature::of_status(exchange));
    let was_skipped = flaw.subject.ends_with("an earlier reading left out");
    let of_the_shape = lacks_its_shape.map(|first| Signature::of(first, exchange));
    [of_the_shape, of_a_refusal, was_skipped.then_some(Signature::SkippedPosition)]
        .into_iter()
        .flatten()
        .collect()
}

/// The flaws that the check met on its way, of those that its expectation relies on.
fn causes_in_other_answers(
    check: &CheckResult,
    mismatch: &Mismatch,
    subject: &str,
) -> Vec<Signature> {
    let (own_route, mut causes) = (mismatch.exchange.as_ref().map(route), Vec::new());
    for exchange in mismatch.exchange.iter().chain(check.exchanges.iter().rev()) {
        let is_relied_on = |flaw: &&Flaw| {
            let is_its_listing = || spoils(flaw, mismatch) && Some(route(exchange)) == own_route;
            // The oracle tells of a wrong value once, and then takes it as given.
            flaw.subject == subject
                || relies_on(&mismatch.clause, flaw)
                || is_worked_out(mismatch) && (flaw.clause == mismatch.clause || is_its_listing())
        };
        let relied_on = exchange.flaws.iter().filter(is_relied_on);
        causes.extend(relied_on.map(|flaw| Signature::of(flaw, exchange)));
        // The oracle misses an event only if it has seen that event before.
        let may_have_skipped = subject.contains("position") && position(exchange).is_some();
        causes.extend(may_have_skipped.then_some(Signature::SkippedPosition));
    }
    causes
}

/// Whether it is about something like a count or a list of ids, and not about one record's field or a status.
fn is_worked_out(Mismatch { subject, .. }: &Mismatch) -> bool {
    subject != THE_ANSWER
        && (subject.contains(' ') || subject == "items" || subject.ends_with(".seq"))
}

/// The flaws that a check's reason for stopping names, and those of the state that it waited on in vain.
fn causes_of_stopping(check: &CheckResult) -> Vec<Signature> {
    let reason = check.reason.as_deref().unwrap_or_default();
    let mut causes = Vec::new();
    for exchange in check.exchanges.iter().rev() {
        let refusal = format!("{} answered {}", exchange.request.url, status(exchange));
        let is_refused = reason.contains(&refusal);
        let named = exchange.flaws.iter().filter(|flaw| {
            let name = flaw.subject.rsplit('.').next().unwrap_or_default();
            is_refused && is_of_the_status(flaw)
                || reason.contains(&format!("{name} of {}", exchange.request.method))
                || name == "status" && reason.contains(flaw.actual.trim_matches('"'))
                || name == "status" && reason.contains("in vain")
        });
        causes.extend(is_refused.then(|| Signature::of_status(exchange)));
        causes.extend(named.map(|flaw| Signature::of(flaw, exchange)));
    }
    causes
}

/// Whether the oracle's flaw, in the mismatch's own answer, is the very thing that the mismatch is about.
fn is_about(mismatch: &Mismatch, flaw: &Flaw) -> bool {
    if let Some(subject) = oracles_subject(mismatch) {
        return flaw.clause == mismatch.clause && flaw.subject == subject;
    }
    if mismatch.subject == THE_ANSWER {
        let is_of_the_reason = flaw.subject.starts_with("error") && flaw.clause != "ERR-1";
        return is_of_the_status(flaw) || is_of_the_reason;
    }
    if is_worked_out(mismatch) && flaw.clause == mismatch.clause && spoils(flaw, mismatch) {
        return true;
    }
    let (Some(looked_at), Some(wrong)) = (&mismatch.field, &flaw.field) else { return false };
    let (looked_at, wrong) = (names(looked_at), names(wrong));
    let is_expected = |name: &&str| mismatch.expected.contains(name);
    looked_at == wrong
        || looked_at.starts_with(&wrong) && is_absent(flaw)
        || wrong.starts_with(&looked_at) && wrong.last().is_some_and(is_expected)
}

/// A path without its indexes.
fn names(path: &str) -> Vec<&str> {
    path.split('.').filter(|step| step.parse::<usize>().is_err()).collect()
}

/// The oracle's subjects read `items[].window of GET /agents/:id/tasks`. This is the `window`.
fn oracles_subject(mismatch: &Mismatch) -> Option<&str> {
    let (subject, route) = mismatch.subject.rsplit_once(" of ")?;
    let is_a_route =
        route.split(' ').next().is_some_and(|it| it.bytes().all(|b| b.is_ascii_uppercase()));
    is_a_route.then(|| Flaw::subject_in_any_record(subject))
}

/// The mismatch as the oracle would have put it.
fn as_a_flaw(mismatch: &Mismatch) -> Flaw {
    let Mismatch { clause, subject, expected, actual, field, exchange, .. } = mismatch.clone();
    let subject = match (oracles_subject(mismatch), exchange) {
        (Some(subject), _) => subject.to_owned(),
        (_, Some(exchange)) if subject == THE_ANSWER => {
            format!("the status of {}", route(&exchange))
        }
        _ => {
            let mut names = names(&subject);
            let is_a_wrapper =
                matches!(names[..], ["agent" | "task" | "deliverable" | "items", _, ..]);
            names.split_off(is_a_wrapper.into()).join(".")
        }
    };
    Flaw { clause, subject, expected, actual, field }
}
