//! An agent's budget, and the periods that its cap runs over.

use chrono::{Datelike, Days, NaiveTime};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Number;

use super::money::MicroUsd;
use super::string_enum::string_enum;
use super::time::Timestamp;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Budget {
    #[schemars(range(min = 1))]
    pub cap_micro_usd: MicroUsd,
    pub period: Period,
    #[schemars(range(min = 1))]
    pub max_task_micro_usd: MicroUsd,
    /// Stored and echoed. No alert is ever sent.
    #[schemars(range(min = 0, max = 1))]
    pub alert_at: Option<Number>,
    /// Stored and echoed. Every cap is a hard one.
    #[serde(default = "yes")]
    pub hard: bool,
}

pub(super) fn yes() -> bool {
    true
}

string_enum! {
    pub enum Period { Total, Day, Week, Month, Year }
}

impl Period {
    /// The start of the UTC calendar period that holds `now`. `total` has none.
    pub fn start(self, now: Timestamp) -> Option<Timestamp> {
        let today = now.to_utc().date_naive();
        let days_in = match self {
            Self::Total => return None,
            Self::Day => 0,
            Self::Week => today.weekday().num_days_from_monday(),
            Self::Month => today.day0(),
            Self::Year => today.ordinal0(),
        };
        Some((today - Days::new(days_in.into())).and_time(NaiveTime::MIN).and_utc().into())
    }
}
