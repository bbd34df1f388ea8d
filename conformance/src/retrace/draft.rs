//! The steps for the requests that are kept so far, and what further requests they need.

use std::collections::BTreeSet;

use agents_fixtures::{Assertion, Comparison, Step};
use serde_json::Value;

use super::Claim;
use super::cut::Cut;
use super::history::{Entry, race, reads_a_log, user_of};
use super::speller::Speller;
use super::waits::add_waits;
use crate::client::Awaited;

/// A real deployment may show a task's cost this long after its end.
const LATE_COST_S: u32 = 15;

pub(super) struct Draft<'a> {
    speller: Speller<'a>,
    /// One for each of the cut's entries.
    steps: Vec<Step>,
    expectation: Option<Assertion>,
    /// By the number of the entry: a field, and the value that it must have.
    premises: Vec<(u64, String, Value)>,
    /// What is shown of the last answer, if nothing is expected of it.
    shown: Option<String>,
}

impl<'a> Draft<'a> {
    pub fn of(cut: &'a Cut<'a>, claim: &Claim) -> Self {
        let mut speller = Speller::new(cut, given_user(cut));
        let steps = cut.entries().map(|entry| speller.step(entry)).collect();
        speller.at = cut.last.clone();
        let expectation = speller.expectation(claim);
        let shown = expectation.is_none().then(|| speller.field_of(claim)).flatten();
        let premises = claim.premises.iter().filter_map(|it| speller.premise(it)).collect();
        Self { speller, steps, expectation, premises, shown }
    }

    pub fn needed(&self) -> BTreeSet<u64> {
        self.speller.needed.clone()
    }

    pub fn user_id(&self) -> &str {
        self.speller.recorded.get("user")
    }

    pub fn into_steps(self) -> Vec<Step> {
        let Self { mut speller, mut steps, expectation, premises, shown } = self;
        let (cut, entries) = (speller.cut, speller.cut.entries().collect::<Vec<_>>());
        let is_racing =
            |entry: &Entry| entries.iter().any(|it| it.number != entry.number && race(it, entry));
        let is_real = !cut.history.project.capabilities().simulated_model;
        let expectation = expectation.filter(|expectation| {
            speller.is_exact
                && !entries.iter().any(|entry| is_racing(entry))
                && !(is_real && depends_on_the_model(&entries, expectation))
        });
        for (index, (step, entry)) in steps.iter_mut().zip(&entries).enumerate() {
            step.keep = speller.keeps.remove(&entry.number).unwrap_or_default();
            let cursor = if reads_a_log(entry) { "after" } else { "cursor" };
            step.paged_by = speller.paged.contains(&entry.number).then(|| cursor.to_owned());
            step.races = index > 0 && race(entries[index - 1], entry);
            let as_it_went = entry.status.map(|status| vec![format!("{}*", status / 100)]);
            let is_last = entry.number == cut.last.number;
            step.require = match &expectation {
                None if is_last || is_racing(entry) => vec!["*".to_owned()],
                Some(Assertion { field: None, .. }) if is_last => Vec::new(),
                _ if is_last || !entry.is_accepted() => as_it_went.unwrap_or_default(),
                _ => Vec::new(),
            };
            for (_, field, value) in premises.iter().filter(|(number, ..)| *number == entry.number)
            {
                step.look.push(field.clone());
                step.require = vec![format!("2* {field}={value}*")];
            }
            if is_last {
                step.set.append(&mut speller.generated);
                step.look.extend(shown.clone());
                step.expect.clone_from(&expectation);
            }
        }
        add_waits(cut, &mut steps);
        steps
            .into_iter()
            .flat_map(|step| if is_real { allow_for_a_late_cost(step) } else { vec![step] })
            .collect()
    }
}

/// The child project that becomes `$user`. The steps make any other for themselves.
fn given_user<'a>(cut: &'a Cut) -> &'a str {
    let shared = cut.history.project.deployment().shared_user_id();
    let mut users = cut.entries().filter_map(|entry| user_of(entry));
    if cut.entries().any(|entry| user_of(entry) == Some(shared) || entry.request_holds(shared)) {
        return shared;
    }
    users.find(|user| cut.history.journal.origin(user).is_some()).unwrap_or(shared)
}

/// A real model need not do as it did, nor take as long.
fn depends_on_the_model(entries: &[&Entry], expectation: &Assertion) -> bool {
    let asks_for_tools = entries.iter().any(|entry| entry.request_holds(r#""script":"#));
    let field = expectation.field.as_deref().unwrap_or_default();
    let is_of_what_it_did = field.ends_with("status")
        || field.ends_with("| count")
        || !field.contains(" | ")
            && matches!(expectation.comparison, Comparison::IsAtLeast(_) | Comparison::IsNot(_));
    entries.iter().any(|entry| entry.awaited.get() == Some(&Awaited::Turn))
        || asks_for_tools && is_of_what_it_did
}

/// A wait that also reads a task's cost becomes the wait, and a later read.
fn allow_for_a_late_cost(step: Step) -> Vec<Step> {
    let mut fields = step.keep.values().chain(step.expect.iter().flat_map(|it| &it.field));
    if step.until.is_empty() || !fields.any(|field| field.contains("spent_micro_usd")) {
        return vec![step];
    }
    let read = Step {
        say: "Read the task again, since its cost may be late.".to_owned(),
        pause_seconds: LATE_COST_S,
        until: Vec::new(),
        ..step.clone()
    };
    vec![Step { keep: Default::default(), expect: None, ..step }, read]
}
