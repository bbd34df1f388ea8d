//! `explain`: what a check, a clause or a defect is.

use agents_fixtures::{clause, clauses, defect, defects};

use super::destinations::print;
use super::{Failure, usage};
use crate::checks::{catalogue, check};
use crate::outcome::ExitStatus;
use crate::report::describe;
use crate::runner::did_you_mean;

#[derive(clap::Args)]
pub struct ExplainArgs {
    /// A check (events/kind-filter), a clause (EVENT-3) or a defect (kind-filter-ignored), in any case
    id: String,
}

pub fn run(ExplainArgs { id }: &ExplainArgs) -> Result<ExitStatus, Failure> {
    let description = (check(&id.to_lowercase()).map(describe::check))
        .or_else(|| clause(&id.to_uppercase()).map(describe::clause))
        .or_else(|| defect(&id.to_lowercase()).map(describe::defect));
    let Some(description) = description else {
        let checks = catalogue().iter().map(|check| &check.id);
        let known = checks
            .chain(clauses().map(|clause| &clause.id))
            .chain(defects().iter().map(|defect| &defect.id));
        return Err(usage(anyhow::anyhow!(
            "{id:?} is no check, clause or defect{}",
            did_you_mean(id, known)
        )));
    };
    print(&description)?;
    Ok(ExitStatus::Conforms)
}
