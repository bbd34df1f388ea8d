//! Makes the baseline that accepts a run.

use std::collections::BTreeMap;

use super::{Acceptance, Baseline, Entry};
use crate::outcome::{Run, Verdict};
use crate::runner::conclusions::{offers, rules_out};

impl Baseline {
    /// Keeps the reasons and dates that people wrote, and whatever the run left untested.
    pub fn updated(&self, run: &Run, exists: impl Fn(&str) -> bool) -> Self {
        let seen = run
            .checks
            .iter()
            .filter_map(|check| Entry::of(check, self.entry(&check.id, check.verdict)));
        let kept = self.entries.iter().filter(|entry| {
            let result = run.check(&entry.check);
            exists(&entry.check) && result.is_none_or(|check| entry.outlives(check.verdict))
        });
        let mut next = Self { entries: seen.chain(kept.cloned()).collect(), ..self.clone() };
        next.entries.sort_by_key(|entry| (entry.check.clone(), entry.verdict));
        next.defects.retain(|id, _| !rules_out(run, id));
        next.missing.retain(|&capability, _| !offers(run, capability));
        next.accept_causes(run);
        let entries = next.entries.iter().filter(|entry| !next.is_redundant(entry, run));
        Self { entries: entries.cloned().collect(), ..next }
    }

    /// Accepts each defect and each lack once, for the reason that most of its checks' entries give.
    fn accept_causes(&mut self, run: &Run) {
        let hiding = run.checks.iter().filter_map(|check| check.hidden_by.as_ref());
        for defect in run.defects.iter().chain(hiding).filter_map(|id| agents_fixtures::defect(id))
        {
            let names =
                |entry: &&Entry| entry.is_documented() && entry.defects.contains(&defect.id);
            let (entries, stock) =
                (self.entries.iter().filter(names), format!("{}.", defect.title));
            self.defects.entry(defect.id.clone()).or_insert_with(|| accept(entries, run, stock));
        }
        for check in &run.checks {
            let Some(capability) = check.lacks else { continue };
            let lacks = |entry: &&Entry| {
                entry.verdict == Verdict::Skip
                    && run.check(&entry.check).is_some_and(|it| it.lacks == Some(capability))
            };
            let (entries, stock) =
                (self.entries.iter().filter(lacks), capability.lack().to_owned());
            self.missing.entry(capability).or_insert_with(|| accept(entries, run, stock));
        }
    }

    /// Whether its cause is accepted, and it says nothing more than that does.
    fn is_redundant(&self, entry: &Entry, run: &Run) -> bool {
        let reasons = match entry.verdict {
            Verdict::Fail if entry.is_documented() => self.reasons_of_defects(&entry.defects),
            Verdict::Skip => {
                run.check(&entry.check).and_then(|it| Some(vec![self.reason_of_cause(it)?]))
            }
            _ => None,
        };
        let repeats = |reasons: Vec<_>| {
            entry.written_reason(run).is_none_or(|written| reasons.contains(&written))
        };
        entry.expires.is_none() && reasons.is_some_and(repeats)
    }
}

fn accept<'a>(entries: impl Iterator<Item = &'a Entry>, run: &Run, stock: String) -> Acceptance {
    let mut counts = BTreeMap::<&str, usize>::new();
    for reason in entries.filter_map(|entry| entry.written_reason(run)) {
        *counts.entry(reason).or_default() += 1;
    }
    let commonest = counts.into_iter().max_by_key(|(_, count)| *count);
    Acceptance { reason: commonest.map_or(stock, |(reason, _)| reason.to_owned()), expires: None }
}
