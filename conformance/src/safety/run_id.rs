//! The id that everything made by a run carries, so that it can be told from everything else.

use std::fmt;
use std::str::FromStr;

use chrono::{DateTime, NaiveDateTime, SubsecRound, Utc};
use serde_json::Value;

const PREFIX: &str = "conformance-";
const STARTED_FORMAT: &str = "%Y%m%d-%H%M%S";
const LENGTH: usize = "20270101-120000-0a1b2c3d".len();

/// The start in UTC and a random part: `20270101-120000-0a1b2c3d`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RunId {
    pub started: DateTime<Utc>,
    random: u32,
}

impl RunId {
    /// The metadata key that tags an agent whose name is under test.
    pub const METADATA_KEY: &str = "conformance_run";

    pub fn starting_at(now: DateTime<Utc>) -> Self {
        Self { started: now.trunc_subsecs(0), random: rand::random() }
    }

    /// Valid as an agent's name, a kit's name or an `external_id`.
    pub fn unique_name(&self) -> String {
        format!("{}-{:08x}", self.name_prefix(), rand::random::<u32>())
    }

    /// What each of its unique names begins with.
    pub fn name_prefix(&self) -> String {
        format!("{PREFIX}{self}")
    }

    /// The run that made an agent, a child project or a kit, if one did.
    pub fn of(record: &Value) -> Option<Self> {
        let named = ["name", "external_id", "label"].into_iter().find_map(|field| {
            record[field].as_str()?.strip_prefix(PREFIX)?.get(..LENGTH)?.parse().ok()
        });
        named.or_else(|| record["metadata"][Self::METADATA_KEY].as_str()?.parse().ok())
    }
}

impl fmt::Display for RunId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}-{:08x}", self.started.format(STARTED_FORMAT), self.random)
    }
}

impl FromStr for RunId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = || {
            let (started, random) = text.rsplit_once('-').filter(|_| text.len() == LENGTH)?;
            let started = NaiveDateTime::parse_from_str(started, STARTED_FORMAT).ok()?.and_utc();
            Some(Self { started, random: u32::from_str_radix(random, 16).ok()? })
        };
        parse().ok_or("a run's id looks like 20270101-120000-0a1b2c3d")
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_whole_tag_marks_a_record_as_ours() {
        let id = RunId::starting_at(Utc::now());
        assert_eq!(RunId::of(&json!({"name": id.unique_name()})), Some(id.clone()));
        assert_eq!(RunId::of(&json!({"metadata": {"conformance_run": id.to_string()}})), Some(id));
        assert_eq!(RunId::of(&json!({"name": "conformance-bot-of-the-quality-team-7"})), None);
    }
}
