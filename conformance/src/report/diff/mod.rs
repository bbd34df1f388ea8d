//! Two runs, compared: by defect, by clause and by check.

mod compare;
mod model;
mod render;

pub use model::Diff;
