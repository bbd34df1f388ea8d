//! Clients that do as little as their protocols allow, since they share the processor with the server.

mod http;
mod redis;
mod socket;

pub use self::http::{HttpConnection, request};
pub use self::redis::{RedisConnection, command};
