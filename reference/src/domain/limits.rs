//! The eleven limits on an agent's runs.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::refusal::{Refusal, Result};

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Limits")]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct RunLimits {
    #[schemars(range(min = 30_000, max = 840_000))]
    pub slice_wall_ms: i64,
    #[schemars(range(min = 1))]
    pub turn_wall_ms: i64,
    #[schemars(range(min = 1))]
    pub max_turns_per_slice: i64,
    #[schemars(range(min = 1, max = 32))]
    pub max_tool_calls_per_turn: usize,
    #[schemars(range(min = 1))]
    pub tool_timeout_ms: i64,
    #[schemars(range(min = 1))]
    pub max_turns_per_task: i64,
    #[schemars(range(min = 1))]
    pub task_wall_ms: i64,
    #[schemars(range(min = 1))]
    pub max_subrequests_per_slice: i64,
    #[schemars(range(min = 0, max = 8))]
    pub max_depth: usize,
    #[schemars(range(min = 0))]
    pub deferred_max_ms: i64,
    #[schemars(range(min = 0))]
    pub max_poll_attempts: i64,
}

impl Default for RunLimits {
    fn default() -> Self {
        Self {
            slice_wall_ms: 600_000,
            turn_wall_ms: 300_000,
            max_turns_per_slice: 40,
            max_tool_calls_per_turn: 8,
            tool_timeout_ms: 120_000,
            max_turns_per_task: 200,
            task_wall_ms: 3_600_000,
            max_subrequests_per_slice: 900,
            max_depth: 1,
            deferred_max_ms: 3_600_000,
            max_poll_attempts: 30,
        }
    }
}

impl RunLimits {
    /// The rules that relate one limit to another.
    pub fn validate(&self) -> Result<()> {
        let slice = self.slice_wall_ms;
        if self.turn_wall_ms > slice {
            let complaint = format!("may not exceed `limits.sliceWallMs`, which is {slice}");
            return Err(Refusal::invalid("limits.turnWallMs", complaint));
        }
        if self.tool_timeout_ms > slice / 2 {
            let complaint =
                format!("may not exceed half of `limits.sliceWallMs`, which is {slice}");
            return Err(Refusal::invalid("limits.toolTimeoutMs", complaint));
        }
        Ok(())
    }
}
