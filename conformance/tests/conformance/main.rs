//! The harness, tested from outside.
#![cfg(test)]

mod audit;
mod baseline;
mod bench;
mod catalogue;
mod check;
mod client;
mod commands;
mod diagnosis;
mod docs;
mod explore;
mod format_1;
mod gate;
mod har;
mod inspect;
mod oracle;
mod power;
mod proofs;
mod reports;
mod repro;
mod safety;
pub mod support;
mod tolerance;
mod vendor;
mod verdicts;
