//! What the exchanges so far have established.

mod agent;
mod board;
mod fires;
mod free_values;
mod hooks;
mod kit;
mod limits;
mod log;
mod manifests;
mod period;
mod project;
mod task_log;
mod world;

pub use agent::{Activity, KnownAgent, Standing};
pub use board::{Ending, KeyUse, KnownTask, MAX_RECORDS, OpenSend, Origin, TASK_INPUTS};
pub use fires::{PossibleFire, ScheduleEntry};
pub use hooks::{Delivery, KnownHook};
pub use kit::KnownKit;
pub use log::{EventFilter, KnownEvent, Stretch};
pub use manifests::{
    Content, DeliverableTraits, KnownDeliverable, KnownUpload, LoggedDelivery, MANIFEST_FIELDS,
};
pub use period::{KnownPeriod, MeterReading, midnight_of};
pub use project::{KnownProject, USER_FIELDS};
pub use task_log::{BudgetGate, TaskUnderWay, TasksUnderWay};
pub use world::{Chain, HandedOut, Holder, World};
