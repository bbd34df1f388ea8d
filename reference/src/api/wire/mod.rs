//! What all resources share: reading requests strictly, and the shapes of lists, streams and refusals.

mod envelope;
mod event_stream;
mod input;
mod output;
mod paging;
mod patch;
mod schema;
mod streamed;
mod validate;

pub use self::envelope::{Envelope, envelope};
pub use self::event_stream::{PlainOrStream, StreamRoom, is_event_stream};
pub use self::input::{Body, Query, UncheckedBody, read_body};
pub use self::output::{Accepted, Created, Deleted, RenderedJson};
pub use self::paging::{List, PageQuery};
pub use self::patch::Patch;
pub use self::schema::request_schema;
pub use self::streamed::{ListPart, StreamedJson};
