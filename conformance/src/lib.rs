//! A black-box conformance harness for deployments of the Naive agents API.

pub mod cli;
pub mod outcome;
pub mod report;
pub mod runner;
