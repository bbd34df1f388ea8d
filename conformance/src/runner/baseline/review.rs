//! Holds a run to a baseline.

use std::collections::BTreeSet;

use super::acceptance::Expiry;
use super::{Baseline, Entry};
use crate::outcome::{
    Accepted, BaselineReview, Change, ChangeKind, CheckResult, Diagnosis, Difference,
    DifferenceKind, ExitStatus, Run, Verdict,
};
use crate::runner::attribution::Attribution;
use crate::runner::conclusions::{offers, rules_out};

impl Baseline {
    /// Sets the run's review and exit status. `exists` knows every check, so that an entry for one that was not
    /// selected can be told from an entry for none.
    pub fn judge(&self, run: &mut Run, exists: impl Fn(&str) -> bool) {
        let (mut review, mut differing) = (BaselineReview::default(), Vec::new());
        for check in &run.checks {
            if let Some(reason) = self.reason_to_accept(check) {
                review.accepted.push(Accepted { check: check.id.clone(), reason });
            } else if let Some(kind) = self.difference(check) {
                review.differences.push(Difference { check: check.id.clone(), kind });
                differing.push(check);
            }
        }
        let unknown: BTreeSet<_> =
            self.entries.iter().map(|entry| &entry.check).filter(|id| !exists(id)).collect();
        let kind = DifferenceKind::UnknownCheck;
        review
            .differences
            .extend(unknown.into_iter().map(|id| Difference { check: id.clone(), kind }));
        // What is accepted hides nothing that is not, so the diagnosis must know of it.
        run.baseline = Some(review.clone());
        let (diagnosis, mut changes) = (Diagnosis::of(run), self.lapses(run));
        let attribution = Attribution::of(&diagnosis);
        for check in differing {
            changes.extend(self.news(check, &attribution));
            changes.extend(self.mended(check, run));
        }
        review.changes = changes.into_iter().collect();

        let of_checks = review.differences.iter().map(|difference| difference.kind.exit_status());
        let statuses: Vec<_> =
            of_checks.chain(review.changes.iter().map(|it| it.kind.exit_status())).collect();
        let nothing_judged = !run.checks.iter().any(CheckResult::is_judged);
        run.exit_status = if statuses.contains(&ExitStatus::Failed) {
            ExitStatus::Failed
        } else if statuses.contains(&ExitStatus::NotEstablished)
            || nothing_judged
            || run.is_unfinished()
        {
            ExitStatus::NotEstablished
        } else {
            ExitStatus::Conforms
        };
        run.baseline = Some(review);
    }

    fn reason_to_accept(&self, check: &CheckResult) -> Option<String> {
        match (check.verdict, self.entry(&check.id, check.verdict)) {
            (Verdict::Fail, Some(entry)) => {
                let is_accepted = |defect: &String| self.defects.contains_key(defect);
                entry.describes(check, is_accepted).then(|| entry.reason.clone())
            }
            (_, Some(entry)) => Some(entry.reason.clone()),
            (Verdict::Fail, None) if !check.has_new_deviation() => {
                Some(self.reasons_of_defects(&check.defects)?.join(" "))
            }
            (Verdict::Skip, None) => self.reason_of_cause(check).map(str::to_owned),
            _ => None,
        }
    }

    /// Of a check that is not accepted.
    fn difference(&self, check: &CheckResult) -> Option<DifferenceKind> {
        let expects = |verdict| self.entry(&check.id, verdict).is_some();
        Some(match check.verdict {
            Verdict::Pass if expects(Verdict::Fail) => DifferenceKind::StaleFailure,
            Verdict::Pass if expects(Verdict::Skip) => DifferenceKind::StaleSkip,
            Verdict::Pass => return None,
            Verdict::Fail if expects(Verdict::Fail) => DifferenceKind::ChangedFailure,
            Verdict::Fail => DifferenceKind::NewFailure,
            Verdict::Skip => DifferenceKind::NewSkip,
            Verdict::Inconclusive | Verdict::Error => DifferenceKind::Unsettled,
        })
    }

    /// What a check that is not accepted shows, and the baseline does not know.
    fn news<'a>(&self, check: &'a CheckResult, attribution: &Attribution<'a>) -> Vec<Change> {
        let entry = self.entry(&check.id, Verdict::Fail);
        let is_known = |defect: &String| {
            self.defects.contains_key(defect)
                || self.entries.iter().any(|entry| entry.defects.contains(defect))
        };
        let new = check.mismatches.iter().filter_map(|mismatch| match &mismatch.defect {
            Some(defect) => (!is_known(defect)).then_some(defect.as_str()),
            None if entry.is_some_and(|entry| entry.lists(mismatch)) => None,
            None => Some(attribution.clause(check, mismatch)),
        });
        let missing = check.lacks.map(|capability| Change::new(ChangeKind::Missing, capability));
        new.map(|subject| Change::new(ChangeKind::New, subject)).chain(missing).collect()
    }

    /// What the check's own entry records, and the run shows to be gone.
    fn mended(&self, check: &CheckResult, run: &Run) -> Vec<Change> {
        let entry = self.entry(&check.id, Verdict::Fail).filter(|_| check.is_judged());
        let Some(entry) = entry else { return Vec::new() };
        let holds = |clause: &&str| {
            let breaks_it = |other: &CheckResult| {
                other.mismatches.iter().any(|mismatch| mismatch.clause == *clause)
            };
            let has_passed = |entry: &Entry| {
                run.check(&entry.check).is_some_and(|it| it.verdict == Verdict::Pass)
            };
            let mut entries =
                self.entries.iter().filter(|it| it.broken_clauses().any(|own| own == *clause));
            !run.checks.iter().any(breaks_it) && entries.all(has_passed)
        };
        let defects = entry.defects.iter().map(String::as_str).filter(|id| rules_out(run, id));
        let fixed = defects.chain(entry.broken_clauses().filter(holds));
        fixed.map(|subject| Change::new(ChangeKind::Fixed, subject)).collect()
    }

    /// What is accepted and should no longer be: it is fixed or offered, or its time is up.
    fn lapses(&self, run: &Run) -> BTreeSet<Change> {
        let fixed = self.defects.keys().filter(|id| rules_out(run, id));
        let offered = self.missing.keys().filter(|&&capability| offers(run, capability));
        let expiries = (self.defects.iter().map(|(id, it)| (id.clone(), it.expires)))
            .chain(self.missing.iter().map(|(capability, it)| (capability.to_string(), it.expires)))
            .chain(self.entries.iter().map(|entry| (entry.check.clone(), entry.expires)));
        let expired = expiries.filter_map(|(subject, expires)| {
            let Expiry(day) = expires.filter(|it| it.0 < run.started_at.date_naive())?;
            Some(Change { last_day: Some(day), ..Change::new(ChangeKind::Expired, subject) })
        });
        (fixed.map(|id| Change::new(ChangeKind::Fixed, id)))
            .chain(offered.map(|capability| Change::new(ChangeKind::Offered, capability)))
            .chain(expired)
            .collect()
    }
}
