//! The single writer, through which every change to an agent is committed.

mod batch;
mod committer;
mod request;
mod thread;
mod waiting;
mod writer;

pub use self::request::Lease;
pub use self::thread::CommitterThread;
pub use self::writer::Writer;
