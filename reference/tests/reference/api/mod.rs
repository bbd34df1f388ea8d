//! One file for each resource. Every test runs on both databases.

mod access;
mod agents;
mod budget;
mod call_rate;
mod deliverables;
mod errors;
mod events;
mod hooks;
mod kits;
mod limits;
mod notifications;
mod paging;
mod schedules;
mod spend;
mod suspension;
mod tasks;
