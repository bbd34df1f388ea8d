//! The options, shared by every command that makes agents, that say what it may spend and leave.

use std::time::Duration;

use super::connection::{ConnectionArgs, positive_duration, written};
use super::target::Target;
use crate::outcome::Options;
use crate::report::invocation::{option, words};
use crate::setup::{Callback, Settings};

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Cost and pace")]
pub struct RunArgs {
    /// Start no task once this much is spent; 0 calls no model at all [default: 2, or none if the model is simulated]
    #[arg(long = "max-spend-usd", value_name = "USD", value_parser = micro_usd)]
    max_spend_micro_usd: Option<u64>,
    #[arg(long, help = format!("The model that the run's agents use [default: {}]", Settings::DEFAULT_MODEL))]
    model: Option<String>,
    #[arg(long, value_name = "MODEL",
        help = format!("The model that serves the standard and flex windows [default: {}]", Settings::DEFAULT_WINDOW_MODEL))]
    window_model: Option<String>,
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
            &option("model", self.model.as_ref().filter(|it| **it != usual.model)),
            &option(
                "window-model",
                self.window_model.as_ref().filter(|it| **it != usual.window_model),
            ),
            &option("wait", (self.wait != usual.wait).then(|| written(self.wait))),
        ])
    }

    /// Takes from an earlier run what is not given.
    pub fn inherit(&mut self, earlier: &Options) {
        self.model.get_or_insert_with(|| earlier.model.clone());
        self.window_model.get_or_insert_with(|| earlier.window_model.clone());
        // A report is a file from anywhere, so it can lower the default limit and cannot raise it.
        let limit = earlier.max_spend_micro_usd.map(|it| it.min(Settings::DEFAULT_MAX_SPEND));
        self.max_spend_micro_usd = self.max_spend_micro_usd.or(limit);
    }

    pub fn settings(&self, connection: &ConnectionArgs, target: Option<&Target>) -> Settings {
        Settings {
            user_id: connection.user_id.clone(),
            other_key: target.and_then(|target| target.other_key.clone()),
            model: self.model.as_deref().unwrap_or(Settings::DEFAULT_MODEL).to_owned(),
            window_model: self
                .window_model
                .as_deref()
                .unwrap_or(Settings::DEFAULT_WINDOW_MODEL)
                .to_owned(),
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
