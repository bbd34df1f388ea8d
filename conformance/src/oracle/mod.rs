//! What must be true, given the exchanges so far. It does no I/O, and is told the time.

mod answers;
mod call;
mod crontab;
mod demand;
mod exchange;
mod finding;
mod harm;
mod history;
mod json;
mod judge;
mod machine;
mod requests;
mod route;
mod rule;
mod state;
mod vocabulary;

pub use call::{Address, Answer, CallId, Caller, Moment, SentRequest, StreamFrame};
pub use demand::{lists, names_field};
pub use finding::{Cause, FaultKey, Finding, Place, UnchangedLimit};
pub use json::same;
pub use machine::Oracle;
pub use rule::Rule;
pub use vocabulary::{
    DELIVERABLE_KINDS, LIMITS, NOBODYS_ID, PERIODS, SOURCES, TASK_STATUSES, TOOLS,
};
