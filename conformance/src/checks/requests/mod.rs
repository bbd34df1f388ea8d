//! Turns each row of the request tables in `agents-fixtures` into a check.

mod accepted;
mod case;
mod refused;

use agents_fixtures::{Resource, Verb, request_tables};

use super::prelude::*;
use case::Case;

/// The checks of the tables for one area.
pub fn checks(area: &str) -> Vec<Check> {
    let mut checks = Vec::new();
    for table in request_tables().iter().filter(|table| table.area == area) {
        let verbs: &[Verb] = match table.resource {
            Resource::Agent => &[Verb::Post, Verb::Patch],
            Resource::Task | Resource::Deliverable => &[Verb::Post],
        };
        for rule in &table.rules {
            for &verb in verbs.iter().filter(|&&verb| rule.only.is_none_or(|only| only == verb)) {
                let case = |row| Case { table, rule, row, verb };
                checks.extend(rule.accepted.iter().map(case).map(accepted::check));
                checks.extend(rule.refused.iter().map(case).map(refused::check));
            }
        }
    }
    checks
}
