//! The harness, tested from outside.
#![cfg(test)]

mod baseline;
mod catalogue;
mod check;
mod client;
mod proofs;
mod reports;
mod safety;
pub mod support;
mod tolerance;
