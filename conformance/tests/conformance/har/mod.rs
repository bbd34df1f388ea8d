//! HAR files: those that other programs save, and those that a run records.

mod reading;
