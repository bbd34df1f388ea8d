//! What all resources share: reading requests strictly, and the shapes of lists, streams and refusals.

mod envelope;
mod input;
mod output;
mod paging;
mod patch;
mod schema;

pub use self::envelope::{Envelope, envelope};
pub use self::input::{Body, Query, Unchecked, read_body};
pub use self::output::{Deleted, accepts_stream, event_stream, json_from_parts};
pub use self::paging::{List, PageQuery};
pub use self::patch::Patch;
pub use self::schema::request_schema;
