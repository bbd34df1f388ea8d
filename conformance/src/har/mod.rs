//! HAR 1.2 files, read and written one entry at a time.

mod decode;
mod encode;
mod entry;
mod format;
mod reader;
mod spool;
mod window;

pub use encode::write;
pub use entry::{Body, Entry, Extent, Message};
pub use reader::{Entries, read};
pub use spool::Spool;
pub use window::MAX_ENTRY_BYTES;
