//! Under which clause to speak of a mismatch, so that one cause has one name.

use std::collections::HashMap;

use crate::outcome::{CheckResult, Diagnosis, Mismatch};

/// By the id of a check: the clauses of the new deviations for which it fails.
pub struct Attribution<'a>(HashMap<&'a str, Vec<&'a str>>);

impl<'a> Attribution<'a> {
    pub fn of(diagnosis: &'a Diagnosis) -> Self {
        let mut clauses = HashMap::<_, Vec<_>>::new();
        for finding in diagnosis.new_deviations() {
            for check in &finding.checks {
                clauses.entry(check.as_str()).or_default().push(finding.clause.as_str());
            }
        }
        Self(clauses)
    }

    /// Its own, unless it follows from a deviation under another.
    pub fn clause(&self, check: &CheckResult, mismatch: &'a Mismatch) -> &'a str {
        let own = mismatch.clause.as_str();
        let causes =
            self.0.get(&*check.id).filter(|it| mismatch.defect.is_none() && !it.contains(&own));
        causes.map_or(own, |clauses| clauses[0])
    }
}
