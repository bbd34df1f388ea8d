//! A run whose report `--rerun` merged into a later one.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::Verdict;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EarlierRun {
    pub run_id: String,
    pub started_at: DateTime<Utc>,
    /// The deployment's build at that time.
    pub harness_sha256: Option<String>,
    /// The checks that the next run repeated, and their verdicts until then.
    pub repeated: BTreeMap<String, Verdict>,
}
