//! One cause, one finding: which of a run's results show the same fault.
//!
//! It follows from the results and changes none of them. A hidden check keeps its verdict and its evidence, so a wrong
//! guess about a cause can neither lose a failure nor alter an exit status.

mod reliance;
mod signature;
mod symptom;

use std::collections::{HashMap, HashSet};

use serde::Serialize;
use signature::Signature;
use symptom::Symptom;

use super::{CheckResult, Run, Verdict};

#[derive(Debug, Default)]
pub struct Diagnosis {
    /// New deviations, those with the most consequences first, and then the documented defects.
    pub findings: Vec<RunFinding>,
    /// By the id of a hidden check: the index of the finding that hides it.
    hidden: HashMap<String, usize>,
}

/// One fault of the deployment.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RunFinding {
    pub clause: String,
    /// None for a new deviation.
    pub defect: Option<String>,
    /// The check that shows it best, and the index of its mismatch that does.
    pub check: String,
    pub mismatch: usize,
    /// Every check that fails for it.
    pub checks: Vec<String>,
    /// The other checks that did not pass because of it, and have nothing else to say.
    pub hides: Vec<String>,
}

impl Diagnosis {
    pub fn of(run: &Run) -> Self {
        let accepted: HashSet<_> =
            run.baseline.iter().flat_map(|review| &review.accepted).map(|it| &*it.check).collect();
        let is_accepted = |check: &CheckResult| accepted.contains(&*check.id);
        let symptoms: Vec<_> = run.checks.iter().flat_map(symptom::of_check).collect();
        let mut groups = by_cause(&symptoms);
        groups.sort_by_key(|group| std::cmp::Reverse(group.len()));

        let leads: Vec<_> = groups.iter().map(|group| lead(group, is_accepted)).collect();
        let leading: HashSet<_> = leads.iter().map(|lead| &lead.check.id).collect();
        let mut diagnosis = Self::default();
        for (index, (group, lead)) in groups.iter().zip(&leads).enumerate() {
            let mut checks: Vec<_> = group.iter().map(|symptom| symptom.check).collect();
            checks.dedup_by_key(|check| &check.id);
            // What a baseline accepts cannot account for what it does not.
            let hides = checks.iter().filter(|check| {
                !leading.contains(&check.id)
                    && check.defects.is_empty()
                    && (is_accepted(check) || !is_accepted(lead.check))
            });
            let hides = ids(hides.copied());
            for id in &hides {
                diagnosis.hidden.entry(id.clone()).or_insert(index);
            }
            diagnosis.findings.push(RunFinding {
                clause: lead.clause().to_owned(),
                defect: None,
                check: lead.check.id.clone(),
                mismatch: lead.mismatch.unwrap_or_default(),
                checks: ids(checks.into_iter().filter(|check| check.verdict == Verdict::Fail)),
                hides,
            });
        }
        let documented = run.defects.iter().filter_map(|id| documented(run, id, is_accepted));
        diagnosis.findings.extend(documented);
        diagnosis
    }

    /// The new deviation that accounts for this check's result, if another check shows that one better.
    pub fn hidden_by(&self, check: &CheckResult) -> Option<&RunFinding> {
        self.hidden.get(&check.id).map(|&index| &self.findings[index])
    }

    pub fn new_deviations(&self) -> impl Iterator<Item = &RunFinding> {
        self.findings.iter().filter(|finding| finding.defect.is_none())
    }
}

/// Each group holds a mismatch, and keeps the order of the checks.
fn by_cause<'a>(symptoms: &'a [Symptom<'a>]) -> Vec<Vec<&'a Symptom<'a>>> {
    let shown: HashSet<_> = symptoms.iter().filter_map(|symptom| symptom.own.as_ref()).collect();
    let is_first_hand = |symptom: &&Symptom| symptom.cause_among(&shown).is_none();
    let roots: HashSet<_> =
        symptoms.iter().filter(is_first_hand).filter_map(|symptom| symptom.own.as_ref()).collect();
    let mut places: HashMap<&Signature, usize> = HashMap::new();
    let mut groups: Vec<Vec<&Symptom>> = Vec::new();
    for symptom in symptoms {
        if let Some(cause) = symptom.cause_among(&roots).or(symptom.own.as_ref()) {
            let place = *places.entry(cause).or_insert(groups.len());
            groups.resize_with(groups.len().max(place + 1), Vec::new);
            groups[place].push(symptom);
        }
    }
    groups
}

/// The mismatch that says most directly what is wrong: under the clause that the fault breaks at first hand, by a check
/// that can run alone, and in the very answer that is at fault.
fn lead<'a>(
    group: &[&'a Symptom<'a>],
    is_accepted: impl Fn(&CheckResult) -> bool,
) -> &'a Symptom<'a> {
    let signatures: HashSet<_> = group.iter().filter_map(|symptom| symptom.own.as_ref()).collect();
    let is_a_consequence = |symptom: &Symptom| symptom.cause_among(&signatures).is_some();
    let mut votes: HashMap<&str, usize> = HashMap::new();
    for symptom in group.iter().filter(|symptom| !is_a_consequence(symptom)) {
        votes.entry(symptom.clause()).or_default();
        symptom.blames.iter().for_each(|clause| *votes.entry(clause).or_default() += 1);
    }
    let ranked = group.iter().filter(|symptom| symptom.mismatch.is_some()).min_by_key(|symptom| {
        let votes = std::cmp::Reverse(votes.get(symptom.clause()).copied());
        let is_indirect = (is_a_consequence(symptom), symptom.blames.is_empty());
        (
            is_accepted(symptom.check),
            votes,
            symptom.is_the_oracles(),
            is_indirect,
            symptom.difficulty(),
        )
    });
    ranked.expect("a group holds a mismatch")
}

fn documented(
    run: &Run,
    defect: &str,
    is_accepted: impl Fn(&CheckResult) -> bool,
) -> Option<RunFinding> {
    let naming = || run.checks.iter().filter(|check| check.defects.iter().any(|id| id == defect));
    let lead = naming().min_by_key(|check| is_accepted(check))?;
    let mismatch = lead.mismatches.iter().position(|it| it.defect.as_deref() == Some(defect))?;
    let is_hidden = |check: &&CheckResult| check.hidden_by.as_deref() == Some(defect);
    Some(RunFinding {
        clause: lead.mismatches[mismatch].clause.clone(),
        defect: Some(defect.to_owned()),
        check: lead.id.clone(),
        mismatch,
        checks: ids(naming()),
        hides: ids(run.checks.iter().filter(is_hidden)),
    })
}

fn ids<'a>(checks: impl Iterator<Item = &'a CheckResult>) -> Vec<String> {
    checks.map(|check| check.id.clone()).collect()
}
