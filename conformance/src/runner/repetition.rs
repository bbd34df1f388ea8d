//! Whether a later run has really judged what an earlier one found. Not to see a fault is not enough.

use std::collections::{BTreeSet, HashMap, HashSet};

use strum::IntoEnumIterator;

use super::conclusions::rules_out;
use super::signature::signature;
use crate::oracle::Rule;
use crate::outcome::{Audit, CheckResult, Mismatch, Run, Verdict};

pub struct Repetition<'a> {
    later: HashMap<&'a str, &'a CheckResult>,
    /// Of each check that failed in both runs and met no new obstacle on its way: the signatures that it still has.
    still_failing: HashMap<&'a str, HashSet<String>>,
    ruled_out: BTreeSet<&'a str>,
    is_same_command: bool,
    is_interrupted: bool,
    /// Whether the oracle heard the earlier run's traffic again.
    pub sent_all_again: bool,
}

impl<'a> Repetition<'a> {
    pub fn new(earlier: &'a Run, later: &'a Run) -> Self {
        let documented = agents_fixtures::defects().iter().map(|defect| defect.id.as_str());
        let mut this = Self {
            later: later.checks.iter().map(|check| (check.id.as_str(), check)).collect(),
            still_failing: HashMap::new(),
            ruled_out: documented.filter(|defect| rules_out(later, defect)).collect(),
            is_same_command: earlier.command() == later.command(),
            is_interrupted: later.interrupted,
            sent_all_again: false,
        };
        let signatures =
            |check: &CheckResult| check.mismatches.iter().map(signature).collect::<HashSet<_>>();
        let still_failing = earlier.checks.iter().filter_map(|before| {
            let now = this.later(&before.id).filter(|now| now.verdict == Verdict::Fail)?;
            let remaining = signatures(now);
            // A check may stop at a mismatch, short of the one that it found before.
            let went_as_far = is_the_oracles(now) || remaining.is_subset(&signatures(before));
            (went_as_far && now.reason.is_none()).then_some((before.id.as_str(), remaining))
        });
        this.still_failing = still_failing.collect();
        let mut senders = earlier.checks.iter().filter(|it| it.is_judged() && !is_the_oracles(it));
        this.sent_all_again = this.is_same_command
            && goes_as_far(earlier, later)
            && senders.all(|check| this.ran_again(&check.id));
        this
    }

    pub fn later(&self, id: &str) -> Option<&'a CheckResult> {
        self.later.get(id).copied()
    }

    /// Whether the later run looked for this mismatch of the earlier `check`, and did not find it.
    pub fn clears(&self, check: &CheckResult, mismatch: &Mismatch) -> bool {
        let Some(now) = self.later(&check.id) else { return self.is_ruled_out(check, mismatch) };
        let is_gone = now.verdict == Verdict::Pass
            || self
                .still_failing
                .get(&*check.id)
                .is_some_and(|it| !it.contains(&signature(mismatch)));
        if !is_the_oracles(check) {
            return is_gone;
        }
        // The oracle only listens, so it proves nothing of requests that were not sent again.
        let was_sent_again = match &mismatch.provoked_by {
            Some(sender) => self.is_same_command && self.ran_again(sender),
            None => self.sent_all_again,
        };
        (is_gone && was_sent_again && now.clauses.contains(&mismatch.clause))
            || self.is_ruled_out(check, mismatch)
    }

    /// A defect's own checks know better than the oracle.
    fn is_ruled_out(&self, check: &CheckResult, mismatch: &Mismatch) -> bool {
        let defect = mismatch.defect.as_deref();
        is_the_oracles(check) && defect.is_some_and(|id| self.ruled_out.contains(id))
    }

    fn ran_again(&self, id: &str) -> bool {
        self.later(id).is_some_and(|now| {
            now.is_judged() || (now.verdict == Verdict::Inconclusive && !self.is_interrupted)
        })
    }
}

/// With the same seed, and nine tenths of the extent, which varies with the deployment's answers.
fn goes_as_far(earlier: &Run, later: &Run) -> bool {
    let seed = |run: &Run| run.exploration.as_ref().map(|explored| explored.seed);
    let extent = |run: &Run| match (&run.exploration, &run.audit) {
        (Some(explored), _) => run.requests.sent.saturating_sub(explored.shrinking_requests),
        (_, Some(Audit { read, .. })) => read.agents.saturating_add(read.tasks) as u64,
        _ => 0,
    };
    seed(earlier) == seed(later) && extent(later) >= extent(earlier) - extent(earlier) / 10
}

pub fn is_the_oracles(result: &CheckResult) -> bool {
    Rule::iter().any(|rule| rule.id() == result.id)
}
