//! A baseline: the failures, skips and inconclusive checks that a team has seen and accepted, each with its reason.

mod entry;
mod file;

use std::collections::BTreeSet;

use crate::outcome::{
    Accepted, BaselineReview, CheckResult, Difference, DifferenceKind, ExitStatus, Run, Verdict,
};
use entry::Entry;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Baseline {
    /// At most one for each check and verdict. With a real model, one check may fail today and not tell tomorrow.
    entries: Vec<Entry>,
}

impl Baseline {
    /// Sets the run's review and exit status. `exists` knows every check, so that an entry for one that was not
    /// selected can be told from an entry for none.
    pub fn judge(&self, run: &mut Run, exists: impl Fn(&str) -> bool) {
        let mut review = BaselineReview::default();
        for check in &run.checks {
            if let Some(kind) = self.difference(check) {
                review.differences.push(Difference { check: check.id.clone(), kind });
            } else if let Some(entry) = self.entry(&check.id, check.verdict) {
                review
                    .accepted
                    .push(Accepted { check: check.id.clone(), reason: entry.reason.clone() });
            }
        }
        let unknown: BTreeSet<_> =
            self.entries.iter().map(|entry| &entry.check).filter(|id| !exists(id)).collect();
        let kind = DifferenceKind::UnknownCheck;
        review
            .differences
            .extend(unknown.into_iter().map(|id| Difference { check: id.clone(), kind }));

        let earned = |status| {
            review.differences.iter().any(|difference| difference.kind.exit_status() == status)
        };
        let unfinished = run.interrupted || !run.leftovers.is_empty();
        let nothing_judged = run.count(Verdict::Pass) + run.count(Verdict::Fail) == 0;
        run.exit_status = if earned(ExitStatus::Failed) {
            ExitStatus::Failed
        } else if earned(ExitStatus::NotEstablished) || nothing_judged || unfinished {
            ExitStatus::NotEstablished
        } else {
            ExitStatus::Conforms
        };
        run.baseline = Some(review);
    }

    /// The baseline that accepts this run, keeping the reasons that people wrote and whatever the run left untested.
    pub fn updated(&self, run: &Run, exists: impl Fn(&str) -> bool) -> Self {
        let seen = run
            .checks
            .iter()
            .filter_map(|check| Entry::of(check, self.entry(&check.id, check.verdict)));
        let kept = self.entries.iter().filter(|entry| {
            let result = run.checks.iter().find(|check| check.id == entry.check);
            exists(&entry.check) && result.is_none_or(|check| entry.outlives(check.verdict))
        });
        let mut entries: Vec<_> = seen.chain(kept.cloned()).collect();
        entries.sort_by(|one, other| (&one.check, one.verdict).cmp(&(&other.check, other.verdict)));
        Self { entries }
    }

    fn entry(&self, check: &str, verdict: Verdict) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.check == check && entry.verdict == verdict)
    }

    fn difference(&self, check: &CheckResult) -> Option<DifferenceKind> {
        let expects = |verdict| self.entry(&check.id, verdict).is_some();
        match (check.verdict, self.entry(&check.id, check.verdict)) {
            (Verdict::Pass, _) if expects(Verdict::Fail) => Some(DifferenceKind::StaleFailure),
            (Verdict::Pass, _) if expects(Verdict::Skip) => Some(DifferenceKind::StaleSkip),
            (Verdict::Fail, Some(entry)) if !entry.describes(check) => {
                Some(DifferenceKind::ChangedFailure)
            }
            (Verdict::Pass, _) | (_, Some(_)) => None,
            (Verdict::Fail, None) => Some(DifferenceKind::NewFailure),
            (Verdict::Skip, None) => Some(DifferenceKind::NewSkip),
            (Verdict::Inconclusive | Verdict::Error, None) => Some(DifferenceKind::Unsettled),
        }
    }
}
