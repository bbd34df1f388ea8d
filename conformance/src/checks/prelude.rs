//! What every file of checks starts from.

pub use agents_fixtures::Comparison;
pub use serde_json::{Value, json};

pub use super::framework::*;
pub use crate::client::{AgentClient, Call, Client, Method, Observed, Reply};
pub use crate::outcome::{Capability, Stop};
pub use crate::safety::{has_ended, is_at_rest, is_deferred};
pub use crate::setup::*;
