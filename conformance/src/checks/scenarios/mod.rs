//! The scenarios, and the set-ups, that checks in more than one area use.

mod agent_with_history;
mod braked;
mod ended_tasks;
mod fan_out;
mod paused_agents;
mod populated_agent;
mod resumed_queue;
mod running_task;
mod streamed;
mod task_with_events;
mod tool_use;

pub use agent_with_history::{AGENT_WITH_HISTORY, task_of_history};
pub use braked::{OVER_CAP, RAISED_CAP, budget};
pub use ended_tasks::ENDED_TASKS;
pub use fan_out::{FAN_OUTS, FLEX_AGENT};
pub use paused_agents::{
    MIXED_BOARD, MixedBoard, PAUSED_AGENT, ROSTER, Roster, SHORT_BOARD, penniless,
};
pub use populated_agent::{POPULATED_AGENT, PopulatedAgent, manifest, sized, upload_request};
pub use resumed_queue::RESUMED_QUEUE;
pub use running_task::{MANY_TURNS, PAUSED_AT_WORK, RunningTask};
pub use streamed::{FOLLOWED_AGENT, StreamedTask, TASK_PER_WINDOW};
pub use task_with_events::{TaskWithEvents, outcome};
pub use tool_use::{
    ANSWERED_QUESTION, DELEGATION, DELIVERIES, Delivery, TaskWithDeliveries, call, delegate,
    idle_turns,
};
