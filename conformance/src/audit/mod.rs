//! A verdict from what already exists: live agents' records, or a HAR file. See `docs/audit.md`.

mod allow_list;
mod auditor;
mod evidence;
mod live;
mod recording;
mod results;

pub use live::{Scope, run as of_deployment};
pub use recording::run as of_har;
