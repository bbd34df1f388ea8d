//! Steps as data: sent, judged, shrunk, and printed as a shell script.

mod bug_report;
mod fault;
mod lookup;
mod pattern;
mod play;
mod player;
mod result;
mod safeguards;
mod script;
mod sender;
mod shell;
mod shrink;
mod transcript;

pub use bug_report::bug_report;
pub use fault::Fault;
pub use lookup::find_failure;
pub use play::play;
pub use result::{Observation, ReproResult, ReproVerdict};
pub use script::{PRELUDE, ScriptParts, script};
pub(crate) use sender::{Sender, StepAnswer, batches};
pub(crate) use shrink::{Trial, shrink};
pub use transcript::{listing, transcript};
