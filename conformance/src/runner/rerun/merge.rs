//! Makes one report of a run and its rerun. Only a verdict can take the place of a verdict.

use std::collections::{BTreeMap, HashSet};

use super::Rerun;
use crate::outcome::{CheckResult, EarlierRun, Mismatch, Options, Run, Verdict, WindowMatrix};
use crate::runner::conclusions::offers;
use crate::runner::repetition::{Repetition, is_the_oracles};
use crate::runner::signature::signature;

impl Rerun {
    /// `later` may be under way, or may never have started.
    pub fn merged(&self, later: Run) -> Run {
        let earlier = &self.earlier;
        let checks = self.merged_checks(&later);
        let repeated = earlier.checks.iter().filter(|check| later.check(&check.id).is_some());
        let record = EarlierRun {
            run_id: earlier.run_id.clone(),
            started_at: earlier.started_at,
            harness_sha256: earlier.target.harness_sha256.clone(),
            repeated: repeated.map(|check| (check.id.clone(), check.verdict)).collect(),
        };
        // A run that never started has no id, and has learnt nothing of the deployment.
        let Run { run_id, target, .. } = if later.run_id.is_empty() { earlier } else { &later };
        let (run_id, target) = (run_id.clone(), target.clone());
        let options = Options {
            only: earlier.options.only.clone(),
            skip: earlier.options.skip.clone(),
            keep: earlier.options.keep || later.options.keep,
            ..later.options
        };
        let cells = [&earlier.window_matrix, &later.window_matrix].into_iter().flatten();
        let cells = cells.flat_map(|matrix| &matrix.cells);
        let cells: BTreeMap<_, _> = cells.map(|it| ((&it.agent, &it.sent), it.clone())).collect();
        let cells: Vec<_> = cells.into_values().collect();
        let Run { defects, checks, .. } = Run::of(checks);
        let run = Run {
            run_id,
            target,
            options,
            duration_ms: earlier.duration_ms.saturating_add(later.duration_ms),
            spent_micro_usd: earlier.spent_micro_usd.saturating_add(later.spent_micro_usd),
            presumed_micro_usd: earlier.presumed_micro_usd.saturating_add(later.presumed_micro_usd),
            model_tasks: earlier.model_tasks.saturating_add(later.model_tasks),
            requests: earlier.requests + later.requests,
            retries: [earlier.retries.clone(), later.retries].concat(),
            earlier_runs: [earlier.earlier_runs.clone(), vec![record]].concat(),
            leftovers: [self.leftovers.lock().clone(), later.leftovers].concat(),
            window_matrix: (!cells.is_empty()).then_some(WindowMatrix { cells }),
            defects,
            checks,
            ..later
        };
        run.concluded()
    }

    fn merged_checks(&self, later: &Run) -> Vec<CheckResult> {
        let repetition = Repetition::new(&self.earlier, later);
        let has_new_passes = later
            .checks
            .iter()
            .any(|check| check.verdict == Verdict::Pass && !is_the_oracles(check));
        let merge = |before: &CheckResult| {
            let mut merged = match repetition.later(&before.id) {
                None => before.clone(),
                Some(now) if is_the_oracles(now) => {
                    of_oracle(before, now, &repetition, has_new_passes)
                }
                Some(now) if self.gives_way(before, now) => now.clone(),
                Some(_) => before.clone(),
            };
            if merged.verdict == Verdict::Pass
                && let Some(Mismatch { clause, subject, expected, actual, .. }) =
                    before.mismatches.first()
            {
                merged.warnings.push(format!(
                    "it passed only when repeated; run {} found {clause}: {subject}: expected {expected}, got {actual}",
                    self.earlier.run_id
                ));
            }
            merged
        };
        let mut checks: Vec<_> = self.earlier.checks.iter().map(merge).collect();
        // A check that was hidden and not repeated must not stay a mere skip once its defect is gone.
        let named: HashSet<_> = checks.iter().flat_map(|check| check.defects.clone()).collect();
        let is_gone =
            |defect: &mut String| self.earlier.defects.contains(defect) && !named.contains(defect);
        for check in checks.iter_mut().filter(|check| repetition.later(&check.id).is_none()) {
            if let Some(defect) = check.hidden_by.take_if(is_gone) {
                check.verdict = Verdict::Inconclusive;
                check.reason =
                    Some(format!("{defect} hid it and is gone, but it was not repeated"));
            }
        }
        checks
    }

    fn gives_way(&self, before: &CheckResult, now: &CheckResult) -> bool {
        // Leaving out a key or an option must not turn a doubt into a skip.
        let was_given_less = now.lacks.is_some_and(|capability| offers(&self.earlier, capability));
        now.is_judged() || !(before.is_judged() || was_given_less)
    }
}

/// The oracle's two results are of different traffic, so both count.
fn of_oracle(
    before: &CheckResult,
    now: &CheckResult,
    repetition: &Repetition,
    has_new_passes: bool,
) -> CheckResult {
    let seen_again: HashSet<_> = now.mismatches.iter().map(signature).collect();
    let stands = |mismatch: &&Mismatch| {
        !seen_again.contains(&signature(mismatch)) && !repetition.clears(before, mismatch)
    };
    let standing: Vec<_> = before.mismatches.iter().filter(stands).cloned().collect();
    let takes_new = match (before.verdict, now.verdict) {
        (Verdict::Fail, _) => standing.is_empty(),
        (Verdict::Skip, _) | (_, Verdict::Fail) => true,
        (Verdict::Pass, Verdict::Pass | Verdict::Skip) => false,
        (Verdict::Pass, _) => has_new_passes,
        (Verdict::Inconclusive | Verdict::Error, _) => repetition.sent_all_again,
    };
    let (mut merged, other) = if takes_new { (now.clone(), before) } else { (before.clone(), now) };
    if merged.is_judged() && other.is_judged() {
        let further = other.clauses.iter().filter(|clause| !merged.clauses.contains(clause));
        merged.clauses.extend(further.cloned().collect::<Vec<_>>());
    }
    if !standing.is_empty() {
        merged.mismatches = [standing, now.mismatches.clone()].concat();
        merged.defects = merged.mismatches.iter().filter_map(|it| it.defect.clone()).collect();
        merged.defects.sort();
        merged.defects.dedup();
    }
    merged
}
