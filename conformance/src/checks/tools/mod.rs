//! The tools: which the model is offered, and what its calls of them do.

mod delegation;
mod deliver;
mod offered;
mod sandbox;

use super::prelude::*;

pub fn checks() -> Vec<Check> {
    let subjects = [offered::checks(), delegation::checks(), deliver::checks(), sandbox::checks()];
    subjects.into_iter().flatten().collect()
}
