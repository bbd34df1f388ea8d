//! The reference, driven through its public API with a key.

mod agent;
mod endpoint;
mod reads;
mod server;
mod writes;

pub use self::agent::{Agent, KEY, Script, id_of};
pub use self::endpoint::measure_endpoint;
pub use self::reads::{replay, replay_rates};
pub use self::server::{OTHER_KEY, Reference};
pub use self::writes::fill;
