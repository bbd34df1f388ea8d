//! Finds the failure in a report that a user means.

use agents_fixtures::Step;
use anyhow::{Context, bail};
use wildmatch::WildMatch;

use crate::outcome::{CheckResult, Mismatch, Run};
use crate::report::text::{clip, count, visible};
use crate::runner::did_you_mean;

const MOST_LISTED: usize = 10;

/// `name` is a check's id, or a glob, clause or defect. `number` counts that check's findings from 1. Without it, the
/// first that can judge itself is taken.
pub fn find_failure<'a>(
    run: &'a Run,
    name: &str,
    number: Option<usize>,
) -> anyhow::Result<(&'a CheckResult, &'a Mismatch)> {
    let glob = WildMatch::new_case_insensitive(name.trim());
    let is_named = |it: &Mismatch| {
        glob.matches(&it.clause) || it.defect.as_ref().is_some_and(|id| glob.matches(id))
    };
    let check = failed_check(run, name.trim(), |check| {
        glob.matches(&check.id) || check.mismatches.iter().any(is_named)
    })?;
    let mismatch = match number {
        Some(number) => check.mismatches.get(number.wrapping_sub(1)),
        None => {
            let meant =
                check.mismatches.iter().filter(|it| glob.matches(&check.id) || is_named(it));
            meant.min_by_key(|it| (!it.steps.iter().any(Step::judges), it.steps.is_empty()))
        }
    };
    let findings = count(check.mismatches.len(), "finding");
    Ok((
        check,
        mismatch.with_context(|| format!("{} has {findings} in the report", shown(&check.id)))?,
    ))
}

fn failed_check<'a>(
    run: &'a Run,
    name: &str,
    is_meant: impl Fn(&CheckResult) -> bool,
) -> anyhow::Result<&'a CheckResult> {
    let failed = || run.checks.iter().filter(|check| !check.mismatches.is_empty());
    if let Some(check) = run.checks.iter().find(|check| check.id.eq_ignore_ascii_case(name)) {
        let why = check
            .reason
            .as_deref()
            .map(|reason| format!(" ({})", shown(reason)))
            .unwrap_or_default();
        if check.mismatches.is_empty() {
            bail!("{name} did not fail in this report: its verdict is {}{why}", check.verdict);
        }
        return Ok(check);
    }
    // One that another fault hides is meant only if no other is.
    let mut meant: Vec<_> = failed().filter(|check| is_meant(check)).collect();
    if meant.iter().any(|check| check.hidden_by.is_none()) {
        meant.retain(|check| check.hidden_by.is_none());
    }
    match meant[..] {
        [check] => Ok(check),
        // They show one fault, so any of them will do.
        [check, ..] if agents_fixtures::defect(&name.to_lowercase()).is_some() => Ok(check),
        [] if failed().next().is_none() => bail!("no check failed in this report"),
        [] => {
            let hint = did_you_mean(name, failed().map(|check| shown(&check.id)));
            let hint =
                if hint.is_empty() { format!(". These failed:{}", list(failed())) } else { hint };
            bail!("{name:?} matches no failure in this report{hint}")
        }
        _ => bail!(
            "{name:?} matches {} failed checks. Name one:{}",
            meant.len(),
            list(meant.iter().copied())
        ),
    }
}

fn list<'a>(mut checks: impl Iterator<Item = &'a CheckResult>) -> String {
    let lines: String =
        checks.by_ref().take(MOST_LISTED).map(|it| format!("\n  {}", shown(&it.id))).collect();
    match checks.count() {
        0 => lines,
        more => format!("{lines}\n  and {more} more"),
    }
}

fn shown(text: &str) -> String {
    visible(&clip(text, 200))
}
