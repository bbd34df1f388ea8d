//! Gives a check's mismatches the steps that lead to them, as far as a report has room.

use std::sync::Arc;

use serde_json::json;

use crate::client::Evidence;
use crate::outcome::Mismatch;
use crate::retrace::{Claim, History, retrace};
use crate::setup::Project;

/// Once a check's steps come to this, its further mismatches get none. They are mostly the same fault on other rows.
const BYTES_FOR_EACH_CHECK: usize = 24 << 10;
const MOST_ADDED_EXCHANGES: usize = 20;

/// Returns the `exchanges` and those that the first steps were made from, oldest first.
pub(super) fn attach_steps(
    project: &Project,
    mismatches: &mut [Mismatch],
    claims: &[Option<&Claim>],
    exchanges: &[Arc<Evidence>],
) -> Vec<Arc<Evidence>> {
    let (mut exchanges, mut bytes) = (exchanges.to_vec(), 0);
    let Some(history) = claims.first().and_then(|_| History::of(project)) else { return exchanges };
    for (mismatch, claim) in mismatches.iter_mut().zip(claims) {
        let claim = claim.filter(|_| bytes < BYTES_FOR_EACH_CHECK);
        let Some(retraced) = claim.and_then(|claim| retrace(&history, claim)) else { continue };
        if bytes == 0 {
            exchanges.extend(retraced.evidence.into_iter().rev().take(MOST_ADDED_EXCHANGES));
        }
        bytes += json!(retraced.steps).to_string().len();
        mismatch.steps = retraced.steps;
    }
    exchanges.sort_by_cached_key(|evidence| history.number_of(evidence));
    exchanges.dedup_by(|one, other| Arc::ptr_eq(one, other));
    exchanges
}
