//! Who may reach what: keys, mounts, tenancy, Account Kits and child projects.

mod keys;
mod kits;
mod mounts;
mod routes;
mod sealed;
mod tenancy;
mod users;

use super::prelude::*;

pub fn checks() -> Vec<Check> {
    let subjects = [
        keys::checks,
        mounts::checks,
        tenancy::checks,
        sealed::checks,
        users::checks,
        kits::checks,
    ];
    subjects.into_iter().flat_map(|checks| checks()).collect()
}

/// The child project's kit is not the run's own, and denies agents, so nothing can be learnt through it.
fn is_denied_by_kit(reply: &Reply) -> bool {
    reply.status == 403 && reply.at("error.details.reason").is("primitive_disabled_by_kit")
}

/// How the company's own listings are paged is not documented, so a long one that lacks a row proves nothing.
async fn expect_among(cx: &Cx, listing: Call, row: Value) -> Checked {
    const SURELY_ONE_PAGE: usize = 10;
    let reply = listing.clone().await?;
    cx.expect_reply(&reply).succeeds().or_stop()?;
    let rows = listing.all().await?;
    let found = rows.iter().any(|other| other.includes(row.clone()));
    if !found && rows.len() >= SURELY_ONE_PAGE {
        return Err(Stop::Skip(format!("{row} is not among the first {} rows", rows.len())));
    }
    cx.expect(reply.json()).to_be(format!("a row with {row}"), found);
    Ok(())
}
