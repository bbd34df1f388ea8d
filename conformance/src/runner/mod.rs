//! Runs checks, and judges a run against a baseline.

pub mod baseline;
