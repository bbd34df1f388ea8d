//! Which clauses can be judged only from answers that are right about something else.

use super::signature::is_absent;
use crate::outcome::{Flaw, Mismatch};

/// What a listing is put together from. Anything that is counted or compared over its rows relies on these.
const OF_A_LISTING: [&str; 8] = [
    "id",
    "seq",
    "kind",
    "items",
    "next_cursor",
    "the event left out",
    "the number of events",
    "the number of rows",
];

/// A field that checks set or wait for, and the clauses or whole areas that are about its effects.
#[rustfmt::skip]
const SETTINGS: [(&str, &[&str]); 13] = [
    ("paused", &[
        "AGENT-11", "AGENT-12", "AGENT-13", "AGENT-14", "AGENT-16", "AGENT-18", "TASK-5", "TASK-9", "TASK-10",
        "TASK-11", "TASK-12", "EVENT-1",
    ]),
    ("status", &["AGENT-11", "AGENT-13", "AGENT-16", "TASK-9", "TASK-11", "TASK-12", "TASK-13", "TASK-15"]),
    ("budget", &["AGENT-9", "AGENT-11", "BUDGET-"]),
    ("spent_micro_usd", &["BUDGET-", "SPEND-", "WINDOW-5", "WINDOW-8", "TASK-17"]),
    ("completion_window", &["WINDOW-", "SCHED-4"]),
    ("window", &["WINDOW-", "BUDGET-1", "TASK-17"]),
    ("priority", &["TASK-10"]),
    ("mode", &["TASK-3", "TASK-17", "TASK-18"]),
    ("not_before", &["TASK-4", "AGENT-12"]),
    ("source", &["TASK-6", "TASK-11", "SCHED-3", "HOOK-5"]),
    ("schedule", &["SCHED-", "AGENT-12", "AGENT-13"]),
    ("limits", &["AGENT-6", "AGENT-8", "TASK-15", "TASK-16", "TASK-17", "BUDGET-8", "WINDOW-6"]),
    ("tools", &["AGENT-8", "AGENT-10", "TASK-18"]),
];

/// Whether a listing with this flaw can account for what a check worked out from its rows.
pub fn spoils(flaw: &Flaw, Mismatch { subject, .. }: &Mismatch) -> bool {
    // Whole listings are read without their repeats, so a repeat spoils only a list of the rows themselves.
    let is_a_repeat = matches!(&*flaw.subject, "id" | "seq") && !is_absent(flaw);
    let lists_rows = ["position", " ids", "seq"].iter().any(|word| subject.contains(word));
    OF_A_LISTING.contains(&&*flaw.subject) && (lists_rows || !is_a_repeat)
}

/// Whether a check of `clause` that was given an answer with this flaw cannot be expected to pass.
pub fn relies_on(clause: &str, flaw: &Flaw) -> bool {
    let field = flaw.subject.split('.').next().unwrap_or_default();
    let covers = |name: &&str| *name == clause || name.ends_with('-') && clause.starts_with(name);
    SETTINGS.iter().any(|(setting, clauses)| *setting == field && clauses.iter().any(covers))
}
