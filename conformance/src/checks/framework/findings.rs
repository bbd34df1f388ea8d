//! What a check has found so far, and the verdict that follows from it.

use std::collections::BTreeSet;
use std::sync::Arc;

use agents_fixtures::Step;
use parking_lot::{Mutex, MutexGuard};
use serde_json::Value;

use super::attach_steps::attach_steps;
use crate::client::{Evidence, Observed, Redactor};
use crate::oracle::Rule;
use crate::outcome::{CheckResult, Figure, Mismatch, Stop, Verdict, WindowCell};
use crate::retrace::Claim;
use crate::setup::{FindingWithEvidence, Project};

/// A rule that is broken on every row of a long listing is reported on this many.
const MAX_REPORTED: usize = 20;

/// `Ok` means that the body reached its end. Mismatches are collected on the way, not returned.
pub type Checked = Result<(), Stop>;

#[derive(Default)]
pub struct Findings(Mutex<FindingsState>);

#[derive(Default)]
pub(super) struct FindingsState {
    /// How many expectations were judged, whether or not they held.
    pub judged: usize,
    pub only_clauses: Option<Vec<&'static str>>,
    pub misses: Vec<PendingMismatch>,
    pub doubts: Vec<String>,
    pub figures: Vec<Figure>,
    pub cells: Vec<WindowCell>,
    /// Where the check worked. None if it did not run, or for findings that come with their steps.
    pub project: Option<Project>,
    misuse: Option<String>,
}

pub(super) struct PendingMismatch {
    pub clause: &'static str,
    pub expected: String,
    pub seen: Observed,
    pub field: Option<String>,
    /// Of the oracle's finding, whose `seen` is no part of the answer.
    pub excerpt: Option<String>,
    /// Stands in for `seen`, where that would say too little.
    pub actual: Option<String>,
    pub defect: Option<&'static str>,
    pub warns: bool,
    /// What its steps are made from, unless it comes with them.
    pub claim: Option<Claim>,
    pub steps: Vec<Step>,
}

impl Findings {
    pub(super) fn lock(&self) -> MutexGuard<'_, FindingsState> {
        self.0.lock()
    }

    /// A check that does what it did not declare would make the catalogue lie.
    pub(super) fn misuse(&self, fault: String) {
        self.lock().misuse = Some(fault);
    }

    /// Has the result list only the clauses that the oracle judged under this rule. With none, it is a skip.
    pub fn judged_under<'a>(
        &self,
        rule: Rule,
        judged: impl Iterator<Item = &'a (Rule, &'static str)>,
    ) -> Checked {
        let clauses: Vec<_> = judged.filter(|(of, _)| *of == rule).map(|it| it.1).collect();
        if clauses.is_empty() {
            return Err(Stop::skip("no exchange of this run bears on it"));
        }
        let mut found = self.lock();
        found.judged += clauses.len();
        found.only_clauses = Some(clauses);
        Ok(())
    }

    /// Makes what the oracle found a mismatch.
    pub fn report(&self, found: FindingWithEvidence, steps: Vec<Step>) {
        let claim = Some(Claim::of_the_oracle(&found));
        let FindingWithEvidence { finding, evidence, field, excerpt } = found;
        self.lock().misses.push(PendingMismatch {
            clause: finding.cause.clause,
            seen: Observed::new(&finding.cause.to_string(), Value::Null, evidence),
            field,
            excerpt,
            actual: Some(finding.actual_in_words()),
            expected: finding.expected,
            defect: finding.defect,
            warns: false,
            claim,
            steps,
        });
    }

    pub fn window_cells(&self, redactor: &Redactor) -> Vec<WindowCell> {
        let cells = self.lock().cells.clone();
        cells
            .into_iter()
            .map(|cell| WindowCell { stored: redactor.line(&cell.stored), ..cell })
            .collect()
    }

    /// A mismatch outranks whatever ended the check afterwards.
    pub fn conclude(
        &self,
        mut blank: CheckResult,
        ending: Checked,
        exchanges: &[Arc<Evidence>],
        redactor: &Redactor,
    ) -> CheckResult {
        let found = self.lock();
        if let Some(judged) = &found.only_clauses {
            blank.clauses.retain(|clause| judged.contains(&clause.as_str()));
        }
        let (mut mismatches, claims): (Vec<_>, Vec<_>) =
            found.mismatches(false, redactor).into_iter().unzip();
        let exchanges = match &found.project {
            Some(project) => attach_steps(project, &mut mismatches, &claims, exchanges),
            None => exchanges.to_vec(),
        };
        let (verdict, reason) = match ending {
            _ if let Some(fault) = &found.misuse => {
                (Verdict::Error, Some(format!("the check is faulty: {fault}")))
            }
            Ok(()) | Err(Stop::Mismatch) if !mismatches.is_empty() => (Verdict::Fail, None),
            Err(stop) if !mismatches.is_empty() => (Verdict::Fail, Some(stop.to_string())),
            Err(Stop::Error(reason)) => (Verdict::Error, Some(reason)),
            _ if let Some(doubt) = found.doubts.first() => {
                (Verdict::Inconclusive, Some(doubt.clone()))
            }
            Err(Stop::Lacks(capability, reason)) => {
                blank.lacks = Some(capability);
                (Verdict::Skip, Some(reason))
            }
            Err(ref hidden @ Stop::Hidden(ref cause)) => {
                blank.hidden_by = Some(cause.clone());
                (Verdict::Skip, Some(hidden.to_string()))
            }
            Err(Stop::Skip(reason)) => (Verdict::Skip, Some(reason)),
            Err(stop) => (Verdict::Inconclusive, Some(stop.to_string())),
            Ok(()) if found.judged == 0 => {
                (Verdict::Inconclusive, Some("it found nothing to judge".to_owned()))
            }
            Ok(()) => (Verdict::Pass, None),
        };
        let mismatches = if verdict == Verdict::Fail { mismatches } else { Vec::new() };
        let defects: BTreeSet<_> =
            mismatches.iter().filter_map(|mismatch| mismatch.defect.clone()).collect();
        let shown =
            if matches!(verdict, Verdict::Pass | Verdict::Skip) { &[] } else { &exchanges[..] };
        let figure =
            |figure: &Figure| Figure { value: redactor.line(&figure.value), ..figure.clone() };
        CheckResult {
            verdict,
            reason: reason.map(|reason| redactor.redact(&reason)),
            defects: defects.into_iter().collect(),
            mismatches,
            warnings: found.warnings(redactor),
            figures: found.figures.iter().map(figure).collect(),
            exchanges: shown.iter().map(|evidence| evidence.exchange()).collect(),
            ..blank
        }
    }
}

impl FindingsState {
    /// Bounded for each clause and defect, so that a flood of one kind cannot push out another.
    fn mismatches(&self, warns: bool, redactor: &Redactor) -> Vec<(Mismatch, Option<&Claim>)> {
        let mut mismatches = Vec::new();
        for miss in self.misses.iter().filter(|miss| miss.warns == warns) {
            let alike = |(other, _): &&(Mismatch, _)| {
                other.clause == miss.clause && other.defect.as_deref() == miss.defect
            };
            if mismatches.iter().filter(alike).count() < MAX_REPORTED {
                let mismatch = Mismatch {
                    provoked_by: miss.seen.evidence().sender.get().map(|&it| it.to_owned()),
                    clause: miss.clause.to_owned(),
                    subject: redactor.line(miss.seen.subject()),
                    expected: redactor.line(&miss.expected),
                    actual: miss
                        .actual
                        .as_ref()
                        .map_or_else(|| miss.seen.to_string(), |text| redactor.line(text)),
                    defect: miss.defect.map(str::to_owned),
                    exchange: Some(miss.seen.evidence().exchange()),
                    field: miss.field.as_deref().map(|field| redactor.line(field)),
                    excerpt: miss.seen.evidence().shown_excerpt(|| {
                        miss.excerpt.clone().or_else(|| miss.seen.excerpt(miss.field.as_ref()?))
                    }),
                    steps: miss.steps.clone(),
                };
                mismatches.push((mismatch, miss.claim.as_ref()));
            }
        }
        mismatches
    }

    fn warnings(&self, redactor: &Redactor) -> Vec<String> {
        let softened = self.mismatches(true, redactor).into_iter().map(|(mismatch, _)| {
            let Mismatch { clause, subject, expected, actual, .. } = mismatch;
            format!("{clause}: {subject}: expected {expected}, found {actual}")
        });
        softened.collect()
    }
}
