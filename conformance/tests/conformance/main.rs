//! The harness, tested from outside.
#![cfg(test)]

mod baseline;
mod reports;
