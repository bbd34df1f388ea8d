//! The harness, tested from outside.
#![cfg(test)]

mod baseline;
mod catalogue;
mod client;
mod proofs;
mod reports;
pub mod support;
