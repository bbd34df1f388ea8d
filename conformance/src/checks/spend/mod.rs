//! The spend route.

mod meter;
mod shape;

use super::prelude::*;

pub fn checks() -> Vec<Check> {
    shape::checks().into_iter().chain(meter::checks()).collect()
}
