//! The contract's closed sets and defaults.

pub const WINDOWS: &[&str] = &["asap", "standard", "flex"];
pub const WINDOW_MODEL: &str = "zai-org/GLM-5.2-FP8";
pub const PERIODS: [&str; 5] = ["total", "day", "week", "month", "year"];
pub const MODES: &[&str] = &["act", "ask"];
pub const PRIORITIES: &[&str] = &["normal", "low"];
pub const SOURCES: [&str; 5] = ["api", "schedule", "webhook", "agent", "self"];
pub const AGENT_STATUSES: &[&str] = &["idle", "running", "blocked", "braked", "stopped"];
pub const BLOCKED_REASONS: &[&str] = &["needs_input", "approval", "budget"];
pub const TASK_STATUSES: [&str; 7] =
    ["queued", "running", "waiting", "done", "failed", "cancelled", "braked"];
pub const ENDED_STATUSES: &[&str] = &["done", "failed", "cancelled", "braked"];
pub const DELIVERABLE_KINDS: [&str; 9] =
    ["report", "doc", "code", "dataset", "image", "video", "pr", "deploy", "other"];
pub const TOOLS: [&str; 6] =
    ["web_search", "browser", "sandbox", "storage", "delegation", "connections"];
pub const SANDBOX_MODES: &[&str] = &["none", "auto"];

/// With their defaults.
pub const LIMITS: [(&str, i64); 11] = [
    ("sliceWallMs", 600_000),
    ("turnWallMs", 300_000),
    ("maxTurnsPerSlice", 40),
    ("maxToolCallsPerTurn", 8),
    ("toolTimeoutMs", 120_000),
    ("maxTurnsPerTask", 200),
    ("taskWallMs", 3_600_000),
    ("maxSubrequestsPerSlice", 900),
    ("maxDepth", 1),
    ("deferredMaxMs", 3_600_000),
    ("maxPollAttempts", 30),
];

/// The limits that a slice bounds, each with how many times it must fit into `sliceWallMs`.
pub const WITHIN_A_SLICE: [(&str, i64); 2] = [("turnWallMs", 1), ("toolTimeoutMs", 2)];

/// A UUID that no deployment hands out.
pub const NOBODYS_ID: &str = "00000000-0000-4000-8000-000000000000";

/// The largest integer that every JSON parser keeps.
pub const MAX_SAFE_INTEGER: i64 = (1 << 53) - 1;

/// The word of the set that equals this text.
pub fn word_of(words: &[&'static str], text: Option<&str>) -> Option<&'static str> {
    words.iter().copied().find(|&word| Some(word) == text)
}
