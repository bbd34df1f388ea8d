//! The chat-completions adapter, in the server's binary, against a mock endpoint.

mod answers;
mod faults;
mod mock;
