//! The peers. Each fsyncs before it acknowledges, stores the same event, and is given its best setting.

mod durable_streams;
mod postgres;
mod redis;
mod workloads;

pub use self::durable_streams::DurableStreams;
pub use self::postgres::Postgres;
pub use self::redis::Redis;
pub use self::workloads::Peer;
