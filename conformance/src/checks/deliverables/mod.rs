//! Deliverables: their manifests, and the sink that holds their bytes.

mod manifests;
mod setup;
mod sink;

use super::prelude::*;

pub fn checks() -> Vec<Check> {
    let subjects = [super::requests::checks("deliverables"), manifests::checks(), sink::checks()];
    subjects.into_iter().flatten().collect()
}
