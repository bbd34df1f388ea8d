//! Why something is accepted, and until when.

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};
use toml::Value;

/// Of a documented defect or a missing capability, in whatever check it shows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Acceptance {
    pub reason: String,
    pub expires: Option<Expiry>,
}

/// The last day, in UTC, on which an entry holds. It reads with or without quotes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "Value")]
pub struct Expiry(pub NaiveDate);

impl TryFrom<Value> for Expiry {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let text = match value {
            Value::String(text) => text,
            Value::Datetime(date) => date.to_string(),
            _ => String::new(),
        };
        text.parse().map(Self).map_err(|_| "`expires` must be a date, written as YYYY-MM-DD")
    }
}

impl From<Expiry> for Value {
    fn from(Expiry(day): Expiry) -> Self {
        let text = day.to_string();
        text.parse().map_or(Self::String(text), Self::Datetime)
    }
}
