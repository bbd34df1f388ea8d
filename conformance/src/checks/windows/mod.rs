//! Completion windows.

mod gate;
mod matrix;
mod price;
mod strategy;
mod transcript;

use super::prelude::*;

const REPLACED: &str = "standard-window-replaced";
const NARROWED: &str = "standard-window-narrowed";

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

/// For a check that sends this window to an `asap` agent, and needs it to be kept.
pub fn relying_on(window: &str, check: Check) -> Check {
    if window == "standard" { check.hidden_by(REPLACED).hidden_by(NARROWED) } else { check }
}

/// A model that serves `asap` alone.
pub fn windowless_model(cx: &Cx) -> Result<&str, Stop> {
    let Settings { model, window_model, .. } = cx.settings();
    if model == window_model || model == Settings::DEFAULT_WINDOW_MODEL {
        return Err(Stop::skip("needs a --model other than the window model"));
    }
    Ok(model)
}
