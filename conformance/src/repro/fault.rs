//! What a list of steps reproduces: a documented defect, or a finding in a report.

use agents_fixtures::{Clause, Defect, Patience, Repro, Step};
use anyhow::{Context, ensure};

use super::safeguards::{ensure_well_formed, preconditions};
use crate::outcome::{CheckResult, Mismatch, Run};
use crate::report::text::{clip, visible};
use crate::steps::model_tasks;

const VALUE_LIMIT: usize = 300;

/// All of its text is safe to print.
pub struct Fault {
    pub id: String,
    pub title: String,
    pub clauses: Vec<&'static Clause>,
    /// What was seen, each under a label.
    pub account: Vec<(&'static str, String)>,
    pub repro: Repro,
}

impl Fault {
    pub fn documented(defect: &Defect, repro: &Repro) -> Self {
        let source = agents_fixtures::page(&defect.source).map(|page| page.url.clone());
        let account = [
            ("vendor saw", Some(defect.measured.clone())),
            ("note", defect.note.clone()),
            ("source", source),
        ];
        Self {
            id: defect.id.clone(),
            title: defect.title.clone(),
            clauses: defect.breaks.iter().filter_map(|id| agents_fixtures::clause(id)).collect(),
            account: account.into_iter().filter_map(|(label, text)| Some((label, text?))).collect(),
            repro: repro.clone(),
        }
    }

    /// One mismatch of a check in a report. If its own steps cannot judge it, those of its documented defect do.
    pub fn of(run: &Run, check: &CheckResult, mismatch: &Mismatch) -> anyhow::Result<Self> {
        let steps = &mismatch.steps;
        let id = mismatch.defect.as_deref().filter(|_| !steps.iter().any(Step::judges));
        if let Some((defect, repro)) =
            id.and_then(|id| agents_fixtures::defect(id).zip(agents_fixtures::repro(id)))
        {
            return Ok(Self::documented(defect, repro));
        }
        ensure!(
            !steps.is_empty(),
            "the report has no steps for this finding. `audit` and earlier releases record none, \
             nor does `check` for the later findings of a check that has many"
        );
        ensure_well_formed(steps).context("the report's steps are malformed")?;
        let shown = |text: &str| visible(&clip(text, VALUE_LIMIT));
        let account = [
            ("should hold", &check.title),
            ("expected", &mismatch.expected),
            ("got", &mismatch.actual),
        ];
        Ok(Self {
            id: shown(&check.id),
            title: shown(&mismatch.subject),
            clauses: agents_fixtures::clause(&mismatch.clause).into_iter().collect(),
            account: account.map(|(label, text)| (label, shown(text))).into(),
            repro: Repro {
                model_tasks: model_tasks(steps),
                preconditions: preconditions(run, check, steps),
                caution: caution(steps).map(str::to_owned),
                steps: steps.clone(),
            },
        })
    }
}

fn caution(steps: &[Step]) -> Option<&'static str> {
    if steps.iter().any(|step| step.patience == Patience::Burst) {
        return Some(
            "It trips the key's call rate on purpose, so others who use that key are refused meanwhile.",
        );
    }
    steps
        .iter()
        .any(|step| step.races)
        .then_some("Some of its requests race, so it may take several tries.")
}
