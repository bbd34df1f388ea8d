//! The words for what an audit read and the harm that it found.

use super::text::count;
use crate::outcome::{Audit, AuditSource, HarmKind, HarmTotal};

/// Rows for the facts of a run.
pub(super) fn facts(audit: &Audit) -> Vec<(&'static str, String)> {
    let read = audit.read;
    let source = match &audit.source {
        AuditSource::Live { request_limit } => {
            format!("by GET alone, within {}", count(*request_limit as usize, "request"))
        }
        AuditSource::Har { path, entries, judged_entries } => {
            format!("in {judged_entries} of the {entries} entries of {path}")
        }
    };
    let audited = format!(
        "{}, {}, {} and {}, {source}",
        count(read.agents, "agent"),
        count(read.tasks, "task"),
        count(read.events, "event"),
        count(read.deliverables, "deliverable"),
    );
    let harm = audit.harm.iter().map(|total| ("Harm", harm(total)));
    let gaps = audit.gaps.iter().map(|gap| ("Not judged", gap.clone()));
    harm.chain([("Audited", audited)]).chain(gaps).collect()
}

/// Such as "14 tasks passed their ceiling, by 3.20 USD in all".
pub fn harm(total: &HarmTotal) -> String {
    let (tasks, usd) = (count(total.count, "task"), usd(total.micro_usd));
    let (their, were) = if total.count == 1 { ("its", "was") } else { ("their", "were") };
    match total.kind {
        HarmKind::PastCeiling => format!("{tasks} passed {their} ceiling, by {usd} in all"),
        HarmKind::PastCap => format!("{tasks} passed {their} agent's cap, by {usd} in all"),
        HarmKind::WindowNotServed => {
            format!("{tasks} {were} billed in a window that {their} model lacks, {usd} in all")
        }
        HarmKind::SpendNotShown => {
            format!("the spend route leaves out {usd}, on {}", count(total.count, "agent"))
        }
        HarmKind::DeliveryNotListed => {
            format!(
                "{} that the model delivered {were} not listed",
                count(total.count, "deliverable")
            )
        }
    }
}

/// In cents from a dollar up. Less is given exactly, since a task may cost under a cent.
fn usd(micro_usd: u64) -> String {
    let decimals = if micro_usd < 1_000_000 { 6 } else { 2 };
    format!("{:.decimals$} USD", micro_usd as f64 / 1e6)
}
