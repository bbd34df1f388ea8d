//! The words for what has changed since the baseline was written, and since the run that a rerun repeats.

use std::collections::BTreeSet;

use super::text::{clip, count};
use crate::outcome::{Change, ChangeKind, Run, Verdict};

const SUBJECTS_SHOWN: usize = 30;

/// One for each kind of change, such as "new: mode-coerced, EVENT-2", after the verdict whose colour it takes.
pub fn lines(run: &Run) -> Vec<(Verdict, String)> {
    let changes = run.baseline.as_ref().map_or(&[][..], |review| &review.changes);
    let line = |alike: &[Change]| {
        let kind = alike[0].kind;
        let tone = match kind {
            ChangeKind::New | ChangeKind::Expired => Verdict::Fail,
            ChangeKind::Fixed | ChangeKind::Offered => Verdict::Pass,
            ChangeKind::Missing => Verdict::Inconclusive,
        };
        (tone, format!("{kind}: {}", listed(alike.iter().map(subject).collect())))
    };
    changes.chunk_by(|one, next| one.kind == next.kind).map(line).collect()
}

/// Such as "mode-coerced", or "sandbox (accepted until 2027-03-01)".
pub fn subject(change: &Change) -> String {
    let subject = clip(&change.subject, 100);
    match change.last_day {
        Some(day) => format!("{subject} (accepted until {day})"),
        None => subject,
    }
}

/// How much of the report is new. Empty unless the run is a rerun.
pub fn rerun(run: &Run) -> String {
    let (Some(first), Some(last)) = (run.earlier_runs.first(), run.earlier_runs.last()) else {
        return String::new();
    };
    let had_not_passed: BTreeSet<_> = (run.earlier_runs.iter().flat_map(|it| &it.repeated))
        .filter_map(|(id, verdict)| (*verdict != Verdict::Pass).then_some(id))
        .collect();
    let passed_late = run
        .checks
        .iter()
        .filter(|it| it.verdict == Verdict::Pass && had_not_passed.contains(&it.id));
    let builds = run.earlier_runs.iter().map(|it| &it.harness_sha256);
    let builds: BTreeSet<_> = builds.chain([&run.target.harness_sha256]).flatten().collect();
    format!(
        "{} repeated (rerun {} since {}{}); {} passed only then",
        count(last.repeated.len(), "check"),
        run.earlier_runs.len(),
        first.started_at.format("%Y-%m-%d %H:%M UTC"),
        if builds.len() > 1 { ", on another build" } else { "" },
        passed_late.count(),
    )
}

fn listed(mut subjects: Vec<String>) -> String {
    if subjects.len() > SUBJECTS_SHOWN {
        let more = subjects.split_off(SUBJECTS_SHOWN).len();
        subjects.push(format!("and {more} more"));
    }
    subjects.join(", ")
}
