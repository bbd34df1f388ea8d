//! Reads a JSON report that an earlier run wrote.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, ensure};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::input::read_text;
use crate::outcome::{Run, SCHEMA_VERSION, Verdict};

/// Read first, so that a file is refused for what it is and not for the first field that it lacks.
#[derive(Deserialize)]
struct Outline {
    schema_version: Option<u32>,
    checks: Option<IgnoredAny>,
    workloads: Option<IgnoredAny>,
}

/// Any report, or those of its fields that `T` has.
pub fn read_report<T: DeserializeOwned>(path: &Path) -> anyhow::Result<T> {
    read(path, |text| Ok(serde_json::from_str(text)?))
}

/// A report of `check`, `explore` or `audit`.
pub fn read_run(path: &Path) -> anyhow::Result<Run> {
    read(path, parse_run)
}

fn read<T>(path: &Path, parse: impl Fn(&str) -> anyhow::Result<T>) -> anyhow::Result<T> {
    let report = read_text(path).and_then(|text| parse(&text));
    report.with_context(|| format!("cannot read the report {}", path.display()))
}

fn parse_run(text: &str) -> anyhow::Result<Run> {
    const OTHER_FILE: &str = "it is not what --json of `check`, `explore` or `audit` writes";
    let outline: Outline = serde_json::from_str(text).context(OTHER_FILE)?;
    ensure!(outline.workloads.is_none(), "it is one of `bench`, which `bench --compare` reads");
    let version = outline.checks.and(outline.schema_version).context(OTHER_FILE)?;
    ensure!(
        version == SCHEMA_VERSION,
        "it has schema version {version}, and this release reads version {SCHEMA_VERSION}"
    );
    let mut run: Run = serde_json::from_str(text)?;
    // But for a skip's, it follows from the other results, and is worked out afresh.
    run.checks
        .iter_mut()
        .filter(|it| it.verdict != Verdict::Skip)
        .for_each(|it| it.hidden_by = None);
    let mut ids = HashSet::new();
    for check in &run.checks {
        ensure!(ids.insert(&check.id), "it has two results for {:?}", check.id);
        ensure!(
            (check.verdict == Verdict::Fail) != check.mismatches.is_empty(),
            "the verdict of {:?} contradicts its mismatches",
            check.id
        );
    }
    Ok(run)
}
