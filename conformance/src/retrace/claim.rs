//! What a mismatch held of an answer, in the values of its own run.

use std::sync::Arc;

use agents_fixtures::Comparison;
use chrono::{DateTime, Utc};
use serde_json::{Value, json};

use super::History;
use crate::client::{Evidence, Observed};
use crate::oracle::Place;
use crate::setup::FindingWithEvidence;

#[derive(Clone)]
pub struct Claim {
    pub(super) evidence: Arc<Evidence>,
    pub(super) subject: Subject,
    pub test: Test,
    /// What earlier answers showed, without which the test would not apply.
    pub premises: Vec<Observed>,
}

#[derive(Clone)]
pub(super) enum Subject {
    Status,
    /// Dotted, in the answer's body.
    Path(String),
    /// A field as a step names it, over all the pages of a listing.
    Selected(String),
    /// Something that the check worked out in its own way.
    Derived(Value),
}

#[derive(Clone)]
pub enum Test {
    Compared(Comparison),
    /// Objects may have more fields.
    Includes(Value),
    /// It is what another answer showed.
    SameAs(Box<Claim>),
    IsInstant(DateTime<Utc>),
    /// All that is known is that what was seen is wrong.
    Unstated,
}

impl Claim {
    pub fn about(seen: &Observed, test: Test) -> Self {
        let subject = match (seen.selector(), seen.path()) {
            (Some(selector), _) => Subject::Selected(selector.to_owned()),
            (_, Some(path)) => Subject::Path(path.to_owned()),
            _ => Subject::Derived(seen.into()),
        };
        Self { evidence: Arc::clone(seen.evidence()), subject, test, premises: Vec::new() }
    }

    pub fn about_the_status(evidence: &Arc<Evidence>, test: Test) -> Self {
        Self {
            evidence: Arc::clone(evidence),
            subject: Subject::Status,
            test,
            premises: Vec::new(),
        }
    }

    pub fn of_the_oracle(found: &FindingWithEvidence) -> Self {
        let right = found.finding.expected_value.clone();
        let test = right.map_or(Test::Unstated, |value| Test::Compared(Comparison::Is(value)));
        let (subject, test) = match (&found.finding.place, found.field.clone()) {
            (Place::Status, _) => (Subject::Status, test),
            (Place::Row { key, value, field, .. }, path) if field == key => {
                let is_missing = path.is_some_and(|path| !path.ends_with(key));
                let wanted = Test::Compared(Comparison::Is(json!([value])));
                (Subject::Derived(json!([])), if is_missing { wanted } else { Test::Unstated })
            }
            (_, Some(path)) => (Subject::Path(path), test),
            (_, None) => (Subject::Derived(Value::Null), Test::Unstated),
        };
        Self { evidence: Arc::clone(&found.evidence), subject, test, premises: Vec::new() }
    }

    /// Two answers can be compared only once both have come.
    pub(super) fn about_the_later(&self, history: &History) -> Self {
        let number = |claim: &Self| history.number_of(&claim.evidence);
        match &self.test {
            Test::SameAs(other) if number(other) > number(self) => {
                let earlier = Self { test: Test::Unstated, ..self.clone() };
                Self { test: Test::SameAs(earlier.into()), ..*other.clone() }
            }
            _ => self.clone(),
        }
    }

    pub(super) fn is_about_the_body(&self) -> bool {
        match &self.subject {
            Subject::Status => false,
            Subject::Path(path) => path.split('.').next() != Some("error"),
            _ => true,
        }
    }

    /// Rather than about one page of them.
    pub(super) fn is_about_rows(&self) -> bool {
        match &self.subject {
            Subject::Status => false,
            Subject::Path(path) => path.split('.').take(2).any(|it| it.parse::<usize>().is_ok()),
            _ => true,
        }
    }
}
