//! One file for each resource. Every test runs on both databases.

mod events;
