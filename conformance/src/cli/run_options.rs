//! The options, shared by every command that makes agents, that say what it may spend and leave.

use std::time::Duration;

use super::connection::{ConnectionArgs, positive_duration, written};
use super::target::Target;
use crate::report::invocation::{option, words};
use crate::setup::{Callback, Settings};

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Cost and pace")]
pub struct RunArgs {
    /// Start no task once this much is spent; 0 calls no model at all [default: 2, or none if the model is simulated]
    #[arg(long = "max-spend-usd", value_name = "USD", value_parser = micro_usd)]
    max_spend_micro_usd: Option<u64>,
    /// The model that the run's agents use
    #[arg(long, default_value = Settings::DEFAULT_MODEL)]
    model: String,
    /// The model that serves the standard and flex windows
    #[arg(long, value_name = "MODEL", default_value = Settings::DEFAULT_WINDOW_MODEL)]
    window_model: String,
    /// How long to wait for one thing to happen, such as the end of a task
    #[arg(long, value_name = "DURATION", default_value = "120s", value_parser = positive_duration)]
    wait: Duration,
    /// How often a check or a set-up that ends in an error is tried again. A failure never is
    #[arg(long, value_name = "N", default_value_t = Settings::DEFAULT_RETRIES)]
    retries: usize,
    /// Leave what the run made, paused, for inspection. `cleanup --run ID` removes it
    #[arg(long)]
    keep: bool,
}

impl RunArgs {
    /// For the commands that a report suggests: those that differ from their defaults and bear on cost or verdicts.
    pub fn words(&self) -> String {
        let usual = Settings::default();
        words(&[
            &option("max-spend-usd", self.max_spend_micro_usd.map(|micro| micro as f64 / 1e6)),
            &option("model", (self.model != usual.model).then_some(&self.model)),
            &option(
                "window-model",
                Some(&self.window_model).filter(|it| **it != usual.window_model),
            ),
            &option("wait", (self.wait != usual.wait).then(|| written(self.wait))),
        ])
    }

    pub fn settings(&self, connection: &ConnectionArgs, target: Option<&Target>) -> Settings {
        Settings {
            user_id: connection.user_id.clone(),
            other_key: target.and_then(|target| target.other_key.clone()),
            model: self.model.clone(),
            window_model: self.window_model.clone(),
            max_spend_micro_usd: self.max_spend_micro_usd,
            wait: self.wait,
            retries: self.retries,
            keep: self.keep,
            callback: target.is_some_and(Target::is_embedded).then(Callback::loopback),
        }
    }
}

fn micro_usd(text: &str) -> Result<u64, &'static str> {
    let usd = text.parse::<f64>().ok().filter(|usd| usd.is_finite() && *usd >= 0.0);
    Ok((usd.ok_or("write an amount of 0 or more, such as 0.50")? * 1e6).round() as u64)
}
