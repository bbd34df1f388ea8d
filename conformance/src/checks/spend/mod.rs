//! The spend route.

mod meter;
mod shape;

use super::prelude::*;

const LEDGER_ONLY: &str = "spend-reads-ledger-only";

pub fn checks() -> Vec<Check> {
    shape::checks().into_iter().chain(meter::checks()).collect()
}

/// Whether the route shows no model spend at all, as it did when it read only the ledger.
fn reads_zero(spend: &Seen) -> bool {
    let is_zero = |figure: Seen| figure.number().is_ok_and(|figure| figure == 0.0);
    let groups = spend.at("groups").list().unwrap_or_default();
    is_zero(spend.at("spent_credits")) && groups.iter().all(|group| is_zero(group.at("calls")))
}
