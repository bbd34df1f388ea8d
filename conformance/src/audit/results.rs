//! Makes the report of an audit: one check for each rule of the oracle, as `explore` has.

use std::time::Instant;

use chrono::Utc;
use strum::IntoEnumIterator;

use super::auditor::Auditor;
use crate::checks::{self, Findings};
use crate::oracle::{Finding, Rule};
use crate::outcome::{Audit, AuditSource, CheckResult, Figure, HarmTotal, Run, Stop, TargetInfo};
use crate::report::{self, text::count};

/// How the reading went.
pub struct Reading {
    pub url: String,
    pub started: Instant,
    pub source: AuditSource,
    pub gaps: Vec<String>,
    /// Why finding nothing would establish nothing.
    pub stop: Option<Stop>,
}

pub fn run(auditor: &mut Auditor, reading: Reading) -> Run {
    auditor.settle();
    let Reading { url, started, source, mut gaps, stop } = reading;
    if let tasks @ 1.. = auditor.oracle.unexplained_tasks() {
        let tasks = count(tasks, "task");
        gaps.push(format!(
            "{tasks} above today's limits: no log that was read shows the budget of the time"
        ));
    }
    gaps.extend(auditor.doubted_clauses().into_iter().map(|clause| {
        format!("{clause}, for a task whose last call had no price and passed a limit that may have been raised meanwhile")
    }));
    let mut harm = auditor.oracle.harm();
    harm.retain(|total| behind(auditor, total).is_some());
    let results = Rule::iter().filter_map(|rule| result(auditor, rule, &harm, stop.clone()));
    let (redactor, read) = (&auditor.redactor, auditor.oracle.records_seen());
    let gaps = gaps.iter().map(|gap| redactor.line(gap)).collect();
    Run {
        target: TargetInfo { url: redactor.line(&url), ..TargetInfo::default() },
        started_at: Utc::now() - started.elapsed(),
        duration_ms: started.elapsed().as_millis() as u64,
        audit: Some(Audit { source, read, harm: harm.clone(), gaps }),
        ..Run::of(results.collect())
    }
}

/// The finding that a total of harm belongs to.
fn behind<'a>(auditor: &'a Auditor, total: &HarmTotal) -> Option<&'a Finding> {
    let findings = auditor.findings().map(|found| &found.finding);
    let breaking = findings.filter(|finding| total.kind.clauses().contains(&finding.cause.clause));
    breaking.min_by_key(|finding| finding.defect.is_none())
}

fn result(
    auditor: &Auditor,
    rule: Rule,
    harm: &[HarmTotal],
    stop: Option<Stop>,
) -> Option<CheckResult> {
    let findings = Findings::default();
    let judged = findings.judged_under(rule, auditor.oracle.judged().keys());
    for found in auditor.findings().filter(|found| found.finding.cause.rule == rule) {
        findings.report(found.clone(), Vec::new());
    }
    let blank = checks::check(rule.id())?.blank_result();
    let result = findings.conclude(blank, stop.map_or(judged, Err), &[], &auditor.redactor);
    let figure = |total: &HarmTotal| {
        let finding = behind(auditor, total).filter(|finding| finding.cause.rule == rule)?;
        let (label, value) = ("harm".to_owned(), report::audit::harm(total));
        Some(Figure { label, value, defect: finding.defect.map(str::to_owned) })
    };
    Some(CheckResult { figures: harm.iter().filter_map(figure).collect(), ..result })
}
