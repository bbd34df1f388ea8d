//! A baseline: the defects, missing capabilities and other outcomes that a team has accepted, each with its reason.

mod acceptance;
mod entry;
mod file;
mod review;
mod update;

use std::collections::BTreeMap;

use acceptance::Acceptance;
use entry::Entry;

use crate::outcome::{Capability, CheckResult, Verdict};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Baseline {
    /// By the defect's id. Each covers the mismatches that name it, and the checks that it hides.
    defects: BTreeMap<String, Acceptance>,
    missing: BTreeMap<Capability, Acceptance>,
    /// At most one for each check and verdict. With a real model, one check may fail today and not tell tomorrow.
    entries: Vec<Entry>,
}

impl Baseline {
    fn entry(&self, check: &str, verdict: Verdict) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.check == check && entry.verdict == verdict)
    }

    /// The reason of each of these defects, if there are some and all are accepted.
    fn reasons_of_defects<'a>(
        &self,
        defects: impl IntoIterator<Item = &'a String>,
    ) -> Option<Vec<&str>> {
        let reasons = defects.into_iter().map(|id| Some(&*self.defects.get(id)?.reason));
        reasons.collect::<Option<Vec<_>>>().filter(|reasons| !reasons.is_empty())
    }

    /// The reason for which the cause of a skip is accepted, if it is.
    fn reason_of_cause(&self, skipped: &CheckResult) -> Option<&str> {
        let acceptance = match &skipped.lacks {
            Some(capability) => self.missing.get(capability),
            None => self.defects.get(skipped.hidden_by.as_ref()?),
        };
        Some(&acceptance?.reason)
    }
}
