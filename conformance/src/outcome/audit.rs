//! What a run of `audit` read, and the harm that it found there.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Audit {
    pub source: AuditSource,
    pub read: RecordCounts,
    /// Each kind of harm that a finding stands behind.
    pub harm: Vec<HarmTotal>,
    /// What it did not read or could not judge, and why.
    pub gaps: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum AuditSource {
    Live { request_limit: u64 },
    Har { path: String, entries: u64, judged_entries: u64 },
}

impl Default for AuditSource {
    fn default() -> Self {
        Self::Live { request_limit: 0 }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RecordCounts {
    pub agents: usize,
    pub tasks: usize,
    pub events: usize,
    pub deliverables: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HarmTotal {
    pub kind: HarmKind,
    /// Of tasks, agents or deliveries, by the kind.
    pub count: usize,
    pub micro_usd: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HarmKind {
    /// Tasks, and what they spent beyond the limit.
    PastCeiling,
    PastCap,
    /// Tasks that a model served in a window that it lacks, and what they spent.
    WindowNotServed,
    /// Agents, and what their boards show beyond their meters.
    SpendNotShown,
    DeliveryNotListed,
}

impl HarmKind {
    /// The clauses that it breaks.
    pub fn clauses(self) -> &'static [&'static str] {
        match self {
            Self::PastCeiling => &["BUDGET-6"],
            Self::PastCap => &["BUDGET-3", "BUDGET-1"],
            Self::WindowNotServed => &["WINDOW-4"],
            Self::SpendNotShown => &["SPEND-4"],
            Self::DeliveryNotListed => &["DELIV-8"],
        }
    }
}
