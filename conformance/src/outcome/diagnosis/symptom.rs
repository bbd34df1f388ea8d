//! One thing that went wrong in a check, and the flaws in its answers that could account for it.
//!
//! Where the oracle has ruled out the very thing that a check complains of, that flaw is the fault. Only what it has
//! not is ever put down to another flaw, and only to one in an answer that this check was given.

use std::collections::HashSet;

use super::reliance::{relies_on, spoils_a_listing};
use super::signature::{Signature, is_of_the_status, route, status};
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

    let mut may_follow_from = causes_in_the_answer(&flaw, exchange);
    if same.is_empty() && oracles_subject(mismatch).is_none() {
        let is_worked_out = mismatch.subject.contains(' ') || mismatch.subject.contains("items");
        for earlier in [exchange].into_iter().chain(check.exchanges.iter().rev()) {
            let is_its_listing = is_worked_out && route(earlier) == route(exchange);
            let relied_on = earlier.flaws.iter().filter(|flaw| {
                relies_on(&mismatch.clause, flaw) || is_its_listing && spoils_a_listing(flaw)
            });
            may_follow_from.extend(relied_on.map(|flaw| Signature::of(flaw, earlier)));
        }
        // A check is about one thing, so what it finds after its first mismatch is more of the same.
        let earlier = first.into_iter().flat_map(|it| it.may_follow_from.iter().chain(&it.own));
        may_follow_from.extend(earlier.cloned());
    }
    let mut blames: Vec<_> = same.iter().map(|flaw| &*flaw.clause).collect();
    if own == Signature::RepeatedPosition {
        // Streams resume by the rule of pages, which is the one to name.
        blames.push("EVENT-2");
    }
    Symptom { check, mismatch: Some(index), own: Some(own), blames, may_follow_from }
}

/// What is wrong with an answer as a whole accounts for what is wrong with its parts.
fn causes_in_the_answer(flaw: &Flaw, exchange: &Exchange) -> Vec<Signature> {
    let is_absent = |flaw: &&Flaw| flaw.actual == "nothing";
    let absent: Vec<_> = exchange.flaws.iter().filter(is_absent).collect();
    let lacks_its_shape = absent.iter().find(|first| {
        first.subject == "error.code" || is_absent(&flaw) && absent.len() >= ABSENT_TOGETHER
    });
    let of_a_refusal = (status(exchange) >= 400).then(|| Signature::of_status(exchange));
    lacks_its_shape.map(|it| Signature::of(it, exchange)).into_iter().chain(of_a_refusal).collect()
}

/// The flaws that a check's reason for stopping names, and those of the state that it waited on in vain.
fn causes_of_stopping(check: &CheckResult) -> Vec<Signature> {
    let reason = check.reason.as_deref().unwrap_or_default();
    let words: HashSet<_> = reason.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
    let mut causes = Vec::new();
    for exchange in check.exchanges.iter().rev() {
        let refusal = format!("{} answered {}", exchange.request.url, status(exchange));
        let is_refused = reason.contains(&refusal);
        let named = exchange.flaws.iter().filter(|flaw| {
            let name = flaw.subject.rsplit('.').next().unwrap_or_default();
            is_refused && is_of_the_status(flaw)
                || words.contains(name)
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
    let (Some(looked_at), Some(wrong)) = (&mismatch.field, &flaw.field) else { return false };
    let (looked_at, wrong) = (names(looked_at), names(wrong));
    let is_expected = |name: &&str| mismatch.expected.contains(name);
    looked_at == wrong
        || looked_at.starts_with(&wrong) && flaw.actual == "nothing"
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
