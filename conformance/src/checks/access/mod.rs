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
