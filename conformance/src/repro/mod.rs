//! Reproduces one documented defect from its steps in `agents-fixtures`: by playing them, or as a shell script.

mod field;
mod play;
mod script;
mod transcript;
mod variables;

pub use play::{Observation, ReproResult, ReproVerdict, play};
pub use script::script;
pub use transcript::transcript;
