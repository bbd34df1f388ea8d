//! What a run left on the deployment because it was told to.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Kept {
    /// `agent`, `marker agent`, `subscription`, `child project` or `kit`.
    pub kind: String,
    pub id: String,
    /// The child project that holds it, if it was made in one.
    pub user_id: Option<String>,
    /// Of an agent: the checks that did not pass, and whose requests concern it.
    pub checks: Vec<String>,
}

impl Kept {
    pub fn is_agent(&self) -> bool {
        self.kind == "agent"
    }
}
