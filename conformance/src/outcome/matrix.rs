//! Window drift: what a task's own window read back as, for each default of its agent.

use serde::{Deserialize, Serialize};

/// The completion windows, in the order of the matrix's rows and columns.
pub const WINDOWS: [&str; 3] = ["asap", "standard", "flex"];

/// Up to nine cells. One that was not measured is absent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct WindowMatrix {
    pub cells: Vec<WindowCell>,
}

impl WindowMatrix {
    pub fn cell(&self, agent: &str, sent: &str) -> Option<&WindowCell> {
        self.cells.iter().find(|cell| cell.agent == agent && cell.sent == sent)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct WindowCell {
    /// The agent's `completion_window`.
    pub agent: String,
    /// The `window` that the task was sent with.
    pub sent: String,
    /// The `window` that the task read back with.
    pub stored: String,
}

impl WindowCell {
    pub fn drifted(&self) -> bool {
        self.sent != self.stored
    }
}
