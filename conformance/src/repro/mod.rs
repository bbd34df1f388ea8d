//! Reproduces one documented defect from its steps in `agents-fixtures`: by playing them, or as a shell script.

mod field;
mod pattern;
mod play;
mod player;
mod result;
mod script;
mod transcript;
mod variables;

pub use play::play;
pub use result::{Observation, ReproResult, ReproVerdict};
pub use script::script;
pub use transcript::transcript;
