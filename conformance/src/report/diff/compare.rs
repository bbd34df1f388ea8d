//! Decides what is new, fixed, no longer checked and unchanged.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::model::{ComparedRun, Diff, DiffRow, Trend};
use crate::outcome::{CheckResult, Diagnosis, ExitStatus, Mismatch, Run, Verdict};
use crate::report::text::count;
use crate::runner::{Attribution, Repetition, is_the_oracles, signature};

type Sighting<'a> = (&'a CheckResult, &'a Mismatch);

struct Comparer<'a> {
    old: &'a Run,
    new: &'a Run,
    /// Of the old run and of the new one.
    diagnoses: &'a [Diagnosis; 2],
    old_checks: HashMap<&'a str, &'a CheckResult>,
    repetition: Repetition<'a>,
}

impl Diff {
    pub fn of(old: &Run, new: &Run) -> Self {
        let old_checks = old.checks.iter().map(|check| (check.id.as_str(), check)).collect();
        let (diagnoses, repetition) = (&[old, new].map(Diagnosis::of), Repetition::new(old, new));
        let comparer = Comparer { old, new, diagnoses, old_checks, repetition };
        let (defects, clauses, checks) =
            (comparer.defects(), comparer.clauses(), comparer.checks());
        let is_worse =
            [&defects, &clauses, &checks].into_iter().flatten().any(|row| row.change == Trend::New);
        let doubt = comparer.doubt();
        let exit_status = match (is_worse, &doubt) {
            (true, _) => ExitStatus::Failed,
            (false, Some(_)) => ExitStatus::NotEstablished,
            (false, None) => ExitStatus::Conforms,
        };
        let (old, new) = (ComparedRun::of(old), ComparedRun::of(new));
        Self { exit_status, old, new, defects, clauses, checks, doubt }
    }
}

impl<'a> Comparer<'a> {
    fn defects(&self) -> Vec<DiffRow> {
        let known: HashSet<_> = sightings(self.old).map(|(_, it)| &it.defect).collect();
        self.rows(
            |_, (_, mismatch)| mismatch.defect.as_deref(),
            |(_, mismatch)| !known.contains(&mismatch.defect),
            |id| Some(&agents_fixtures::defect(id)?.title),
        )
    }

    fn clauses(&self) -> Vec<DiffRow> {
        let (known, attributions) =
            (self.known_causes(), self.diagnoses.each_ref().map(Attribution::of));
        self.rows(
            |side, (check, mismatch)| Some(attributions[side].clause(check, mismatch)),
            |(_, mismatch)| !known.contains(&cause(mismatch)),
            |id| Some(&agents_fixtures::clause(id)?.title),
        )
    }

    /// A known fault is new in a check that had passed, but not in one that had not run.
    fn checks(&self) -> Vec<DiffRow> {
        let known = self.known_causes();
        let before = |id: &str| self.old_checks.get(id).copied();
        let mut rows = self.rows(
            |_, (check, _)| Some(&check.id),
            |(check, mismatch)| {
                !known.contains(&cause(mismatch))
                    || before(&check.id).is_some_and(|it| it.verdict == Verdict::Pass)
            },
            |id| Some(&self.repetition.later(id).or(before(id))?.title),
        );
        let passed = self.old.checks.iter().filter(|check| check.verdict == Verdict::Pass);
        let unjudged =
            passed.filter(|it| !self.repetition.later(&it.id).is_some_and(CheckResult::is_judged));
        rows.extend(unjudged.map(|check| {
            let detail = format!("it had passed, and {}", self.why_unchecked(check));
            DiffRow::new(&check.id, &check.title, Trend::NoLongerChecked, &detail)
        }));
        rows.sort_by_key(|row| row.change);
        rows
    }

    fn known_causes(&self) -> HashSet<(&'a str, String)> {
        sightings(self.old).map(|(_, mismatch)| cause(mismatch)).collect()
    }

    /// One for each `subject` that a mismatch has, in the old run (side 0) or the new.
    fn rows(
        &self,
        subject: impl Fn(usize, Sighting<'a>) -> Option<&'a str>,
        is_new: impl Fn(Sighting<'a>) -> bool,
        title: impl Fn(&str) -> Option<&'a str>,
    ) -> Vec<DiffRow> {
        let mut subjects = BTreeMap::<_, [Vec<Sighting>; 2]>::new();
        for (side, run) in [self.old, self.new].into_iter().enumerate() {
            for sighting in sightings(run) {
                if let Some(id) = subject(side, sighting) {
                    subjects.entry(id).or_default()[side].push(sighting);
                }
            }
        }
        let rows = subjects.into_iter().map(|(id, [before, now])| {
            let mut unsettled =
                before.iter().filter(|(check, it)| !self.repetition.clears(check, it));
            let new = now.iter().filter(|&&it| is_new(it));
            let (change, detail) = if let Some(&first) =
                new.min_by_key(|(check, _)| self.hidden_by(check).is_some())
            {
                (Trend::New, self.what_is_new(id, first))
            } else if !now.is_empty() {
                (Trend::Unchanged, String::new())
            } else if let Some((check, _)) = unsettled.next() {
                let name = if check.id == id { "it had failed, and" } else { &check.id };
                (Trend::NoLongerChecked, format!("{name} {}", self.why_unchecked(check)))
            } else {
                (Trend::Fixed, String::new())
            };
            DiffRow::new(id, title(id).unwrap_or_default(), change, &detail)
        });
        let mut rows: Vec<_> = rows.collect();
        rows.sort_by_key(|row| row.change);
        rows
    }

    /// The clause that accounts for a result of the new run.
    fn hidden_by(&self, check: &CheckResult) -> Option<&str> {
        Some(&self.diagnoses[1].hidden_by(check)?.clause)
    }

    fn what_is_new(&self, row: &str, (check, mismatch): Sighting) -> String {
        if let Some(clause) = self.hidden_by(check) {
            return format!("hidden by {clause}");
        }
        let Mismatch { subject, expected, actual, defect, .. } = mismatch;
        let was_judged = self.old_checks.get(&*check.id).is_some_and(|it| it.is_judged());
        let names = [defect.as_deref().unwrap_or("a new deviation"), &check.id];
        let names: Vec<_> = names.into_iter().filter(|name| *name != row).collect();
        let aside = if was_judged { "" } else { " (not judged in the old run)" };
        format!("{}{aside}: {subject}: expected {expected}, got {actual}", names.join(" in "))
    }

    /// Words that follow the check's id.
    fn why_unchecked(&self, check: &CheckResult) -> String {
        let Some(now) = self.repetition.later(&check.id) else {
            return "was not selected".to_owned();
        };
        let reason = now.reason.as_deref().unwrap_or_default();
        match (now.verdict, &self.old.exploration) {
            _ if let Some(clause) = self.hidden_by(now) => format!("is hidden by {clause}"),
            (Verdict::Skip, _) => format!("was skipped: {reason}"),
            (Verdict::Inconclusive, _) => format!("was inconclusive: {reason}"),
            (Verdict::Error, _) => format!("ended in an error: {reason}"),
            (_, Some(explored)) => {
                format!("needs as long a run of `explore --seed {}`", explored.seed)
            }
            _ if is_the_oracles(now) => "was not shown all that it was shown before".to_owned(),
            _ => "now fails in another way, which may hide this one".to_owned(),
        }
    }

    fn doubt(&self) -> Option<String> {
        let judged = self.old.checks.iter().filter(|check| check.is_judged());
        let again: Vec<_> = judged.filter_map(|check| self.repetition.later(&check.id)).collect();
        // The oracle skips what a narrower run gives it no traffic for.
        let is_lost = |now: &&&CheckResult| {
            !(now.is_judged() || (now.verdict == Verdict::Skip && is_the_oracles(now)))
        };
        match again.iter().filter(is_lost).count() {
            _ if self.new.interrupted => Some("The new run was interrupted.".to_owned()),
            0 if again.iter().any(|now| now.is_judged()) => None,
            0 => Some("No check was judged in both runs.".to_owned()),
            lost => Some(format!(
                "The new run has no verdict on {} that the old one judged.",
                count(lost, "check")
            )),
        }
    }
}

fn sightings(run: &Run) -> impl Iterator<Item = Sighting<'_>> {
    run.checks.iter().flat_map(|check| check.mismatches.iter().map(move |it| (check, it)))
}

fn cause(mismatch: &Mismatch) -> (&str, String) {
    (&mismatch.clause, signature(mismatch))
}
