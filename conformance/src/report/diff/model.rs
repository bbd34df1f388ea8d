//! What a comparison holds, and the wording that its formats share. Its text has been made [`visible`].

use chrono::{DateTime, Utc};
use serde::Serialize;
use strum::IntoEnumIterator;

use crate::outcome::{ExitStatus, Run, Verdict};
use crate::report::text::{clip, count, visible};
use crate::report::view::deployment;

const TEXT_LIMIT: usize = 400;

#[derive(Serialize)]
pub struct Diff {
    pub exit_status: ExitStatus,
    pub(super) old: ComparedRun,
    pub(super) new: ComparedRun,
    /// Each in the order of [`Trend`].
    pub(super) defects: Vec<DiffRow>,
    pub(super) clauses: Vec<DiffRow>,
    pub(super) checks: Vec<DiffRow>,
    /// Why the two runs cannot show that nothing is new.
    pub(super) doubt: Option<String>,
}

#[derive(Serialize)]
pub(super) struct ComparedRun {
    command: &'static str,
    deployment: String,
    run_id: String,
    started_at: DateTime<Utc>,
    passed: usize,
    checks: usize,
}

#[derive(
    Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display, strum::EnumIter,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub(super) enum Trend {
    New,
    Fixed,
    #[strum(to_string = "no longer checked")]
    NoLongerChecked,
    Unchanged,
}

#[derive(Serialize)]
pub(super) struct DiffRow {
    pub id: String,
    pub title: String,
    pub change: Trend,
    /// What is new, or why it is no longer checked.
    pub detail: String,
}

impl Diff {
    pub(super) fn headline(&self) -> &'static str {
        match self.exit_status {
            ExitStatus::Conforms => "Nothing is new",
            ExitStatus::Failed => "Something is new",
            ExitStatus::NotEstablished | ExitStatus::Usage => "Not established",
        }
    }

    pub(super) fn sections(&self) -> [(&'static str, &[DiffRow]); 3] {
        [("Defects", &self.defects), ("Clauses", &self.clauses), ("Checks", &self.checks)]
    }

    pub(super) fn runs(&self) -> [(&'static str, String); 2] {
        [("Old", self.old.describe()), ("New", self.new.describe())]
    }
}

impl ComparedRun {
    pub fn of(run: &Run) -> Self {
        Self {
            command: run.command(),
            deployment: harmless(&deployment(&run.target)),
            run_id: harmless(&run.run_id),
            started_at: run.started_at,
            passed: run.count(Verdict::Pass),
            checks: run.checks.len(),
        }
    }

    fn describe(&self) -> String {
        let Self { command, deployment, passed, .. } = self;
        let (started, checks) =
            (self.started_at.format("%Y-%m-%d %H:%M UTC"), count(self.checks, "check"));
        format!("{command} of {deployment}, {started}: {passed} of {checks} passed")
    }
}

impl Trend {
    /// The verdict whose colour it takes.
    pub fn tone(self) -> Verdict {
        match self {
            Self::New => Verdict::Fail,
            Self::Fixed => Verdict::Pass,
            Self::NoLongerChecked => Verdict::Inconclusive,
            Self::Unchanged => Verdict::Skip,
        }
    }
}

impl DiffRow {
    pub fn new(id: &str, title: &str, change: Trend, detail: &str) -> Self {
        Self { id: harmless(id), title: harmless(title), change, detail: harmless(detail) }
    }
}

/// Such as "1 new, 14 unchanged."
pub(super) fn totals(rows: &[DiffRow]) -> String {
    let numbers = Trend::iter().map(|it| (rows.iter().filter(|row| row.change == it).count(), it));
    let parts: Vec<_> = numbers
        .filter(|(number, _)| *number > 0)
        .map(|(number, it)| format!("{number} {it}"))
        .collect();
    if parts.is_empty() {
        "None at fault in either run.".to_owned()
    } else {
        parts.join(", ") + "."
    }
}

pub(super) fn groups(rows: &[DiffRow]) -> impl Iterator<Item = (Trend, &[DiffRow])> {
    rows.chunk_by(|one, next| one.change == next.change).map(|group| (group[0].change, group))
}

fn harmless(text: &str) -> String {
    visible(&clip(text, TEXT_LIMIT))
}
