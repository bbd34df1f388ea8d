//! The conditions that one child project lives under. Only the control routes change them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::money::MicroUsd;
use super::refusal::{Refusal, Result};
use super::string_enum::string_enum;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Conditions")]
#[serde(default, deny_unknown_fields)]
pub struct ProjectConditions {
    pub runtime: RuntimeAvailability,
    /// Null is unlimited.
    pub balance_micro_usd: Option<MicroUsd>,
    pub call_rate: Option<CallRate>,
    #[schemars(range(min = 1, max = 604_800))]
    pub url_lifetime_s: u32,
    pub sink: bool,
    pub ingress: bool,
    pub unservable_models: Vec<String>,
    pub unpriced_models: Vec<String>,
    #[schemars(skip)]
    pub clock_offset_ms: i64,
}

string_enum! {
    pub enum RuntimeAvailability { Reachable, Unreachable, Absent }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CallRate {
    pub calls: u32,
    #[schemars(range(min = 1, max = 3_600_000))]
    pub per_ms: i64,
}

impl Default for ProjectConditions {
    fn default() -> Self {
        Self {
            runtime: RuntimeAvailability::Reachable,
            balance_micro_usd: None,
            call_rate: None,
            url_lifetime_s: 3600,
            sink: true,
            ingress: true,
            unservable_models: Vec::new(),
            unpriced_models: Vec::new(),
            clock_offset_ms: 0,
        }
    }
}

impl ProjectConditions {
    pub fn require_runtime(&self) -> Result<()> {
        match self.runtime {
            RuntimeAvailability::Reachable => Ok(()),
            RuntimeAvailability::Unreachable => {
                Err(Refusal::unavailable("The runtime did not answer"))
            }
            RuntimeAvailability::Absent => {
                Err(Refusal::unavailable("This deployment has no runtime"))
            }
        }
    }
}
