//! A black-box conformance harness for deployments of the Naive agents API.

pub mod outcome;
