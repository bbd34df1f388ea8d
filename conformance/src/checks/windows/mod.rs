//! Completion windows.

mod gate;
mod matrix;
mod price;
mod strategy;
mod transcript;

pub use gate::windowless_model;
pub use matrix::relying_on;

use super::prelude::*;

pub fn checks() -> Vec<Check> {
    let subjects = [
        matrix::checks(),
        gate::checks(),
        price::checks(),
        strategy::checks(),
        transcript::checks(),
    ];
    subjects.into_iter().flatten().collect()
}
