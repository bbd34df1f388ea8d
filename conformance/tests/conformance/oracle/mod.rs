//! The oracle alone, on dialogues that are written by hand: the orders of events that a real run seldom meets.

mod agreement;
mod dialogue;
mod hostile;
mod lists;
mod progress;
pub mod records;
mod shared;
mod tenants;
mod time;
mod work;
mod writes;
