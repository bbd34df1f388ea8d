//! Which check to repeat, so that the oracle hears a finding's requests again.

use super::repetition::is_the_oracles;
use crate::checks;
use crate::outcome::CheckResult;

/// Leaves `provoked_by` only on the oracle's findings, and only as the id of one of these results. For a scenario, that
/// is the first which reads it.
pub(super) fn with_senders(mut results: Vec<CheckResult>) -> Vec<CheckResult> {
    let judged = results.iter().filter(|result| result.is_judged());
    let judged: Vec<_> = judged.filter_map(|result| checks::check(&result.id)).collect();
    let check_of = |sender: String| {
        let check = judged.iter().find(|check| {
            check.id == sender || check.all_scenarios().iter().any(|it| it.name() == sender)
        });
        Some(check?.id.clone())
    };
    for result in &mut results {
        let is_the_oracles = is_the_oracles(result);
        for mismatch in &mut result.mismatches {
            let sender = mismatch.provoked_by.take().filter(|_| is_the_oracles);
            mismatch.provoked_by = sender.and_then(check_of);
        }
    }
    results
}
