//! The sandbox. All of these are skipped where it is not effective.

mod calls;
mod files;
mod setup;

use crate::checks::prelude::*;

pub fn checks() -> Vec<Check> {
    files::checks()
        .into_iter()
        .chain(calls::checks())
        .map(|check| check.needs(Need::Sandbox))
        .collect()
}
