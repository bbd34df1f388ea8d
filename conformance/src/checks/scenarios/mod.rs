//! The scenarios, and the set-ups, that checks in more than one area use.

mod acted;
mod braked;
mod busy;
mod ran;
mod streamed;
mod worked;

pub use acted::{ASKED, DELEGATED, DELIVERED, Delivered, Delivery, call, delegate, idle_turns};
pub use braked::{CAPPED, RAISED, budget};
pub use busy::Busy;
pub use ran::Ran;
pub use streamed::{STREAMED, Streamed, WINDOWED, WINDOWS};
pub use worked::WORKED;
