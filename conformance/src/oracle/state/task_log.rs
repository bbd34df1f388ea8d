//! What an agent's log says of the calls that its tasks made.

use std::collections::HashMap;
use std::time::Duration;

/// The figures of a `budget` event.
#[derive(Clone, Copy)]
pub struct BudgetGate {
    pub seq: i64,
    pub spent: i64,
    pub cap: i64,
    pub task_spent: i64,
    pub ceiling: i64,
    /// If not, the call is let through and judged afterwards, by the limits of that moment.
    pub is_priced: bool,
}

/// What one unbroken reading has shown of each task that it has not seen finish, by the hash of its id if it has one.
pub type TasksUnderWay = HashMap<Option<u64>, TaskUnderWay>;

#[derive(Default)]
pub struct TaskUnderWay {
    pub last_gate: Option<BudgetGate>,
    /// The calls of sub-agents may interleave with the gates of others. None unless the reading shows which it is.
    pub has_sub_agents: Option<bool>,
    pub model_lacks_windows: bool,
}

/// To be held against the task's record, whether that is shown before the log or after it.
#[derive(Default)]
pub struct LoggedTask {
    /// The gate of its last call, and when the task was known to have finished.
    pub final_gate: Option<(BudgetGate, Duration)>,
    /// A model that serves only `asap` took a call of its own.
    pub called_a_model_without_windows: bool,
}
