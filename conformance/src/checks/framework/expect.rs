//! Expectations of a value. One that does not hold is recorded, and the check goes on.

use std::fmt::Display;

use serde_json::Value;

use super::findings::PendingMismatch;
use super::{Checked, Cx};
use crate::client::Observed;
use crate::outcome::Stop;

#[must_use = "say what is expected of it"]
pub struct Expect {
    pub(super) cx: Cx,
    pub(super) seen: Observed,
}

impl Cx {
    /// Begins an expectation of a value.
    pub fn expect(&self, seen: impl std::borrow::Borrow<Observed>) -> Expect {
        Expect { cx: self.clone(), seen: seen.borrow().clone() }
    }
}

impl Expect {
    /// 1 is 1.0, key order is nothing, and an absent field is null.
    pub fn is(self, expected: impl Into<Value>) -> Judged {
        let expected = expected.into();
        let holds = self.seen.is(expected.clone());
        self.to_be(expected, holds)
    }

    pub fn is_not(self, unwanted: impl Into<Value>) -> Judged {
        let unwanted = unwanted.into();
        let holds = !self.seen.is(unwanted.clone());
        self.to_be(format!("anything but {unwanted}"), holds)
    }

    pub fn is_one_of(self, allowed: impl IntoIterator<Item = impl Into<Value>>) -> Judged {
        let allowed: Vec<Value> = allowed.into_iter().map(Into::into).collect();
        let holds = allowed.iter().any(|value| self.seen.is(value.clone()));
        self.to_be(format!("one of {}", Value::from(allowed)), holds)
    }

    /// Objects may have more fields, at any depth, since responses are open.
    pub fn includes(self, expected: impl Into<Value>) -> Judged {
        let expected = expected.into();
        let holds = self.seen.includes(expected.clone());
        self.to_be(format!("at least {expected}"), holds)
    }

    /// Null or absent.
    pub fn is_null(self) -> Judged {
        self.is(Value::Null)
    }

    /// Neither null, absent nor an empty string.
    pub fn is_set(self) -> Judged {
        let holds = !self.seen.is(Value::Null) && !self.seen.is("");
        self.to_be("a value", holds)
    }

    /// An object with each of these keys, even if null.
    pub fn has_fields(self, fields: &[&str]) -> Judged {
        let missing: Vec<_> =
            fields.iter().filter(|field| !self.seen.at(field).exists()).copied().collect();
        self.to_be(format!("an object with {}", missing.join(", ")), missing.is_empty())
    }

    /// Anywhere in it, whatever its shape and case.
    pub fn mentions(self, words: impl Display) -> Judged {
        let holds = self.seen.mentions(&words.to_string());
        self.to_be(format!("a mention of \"{words}\""), holds)
    }

    pub fn is_at_least(self, least: i64) -> Judged {
        let holds = self.seen.number().is_ok_and(|number| number >= least as f64);
        self.to_be(format!("{least} or more"), holds)
    }

    pub fn is_at_most(self, most: i64) -> Judged {
        let holds = self.seen.number().is_ok_and(|number| number <= most as f64);
        self.to_be(format!("{most} or less"), holds)
    }

    /// Any other expectation: in words, and whether it holds.
    pub fn to_be(self, expected: impl Display, holds: bool) -> Judged {
        let Self { cx, seen } = self;
        cx.findings.lock().judged += 1;
        let miss = (!holds).then(|| {
            let miss = PendingMismatch {
                clause: cx.clause,
                expected: expected.to_string(),
                field: seen.field().map(str::to_owned),
                excerpt: None,
                seen,
                actual: None,
                defect: None,
                warns: false,
                steps: Vec::new(),
            };
            let misses = &mut cx.findings.lock().misses;
            misses.push(miss);
            misses.len() - 1
        });
        Judged { cx, outcome: miss.map_or(ExpectationOutcome::Held, ExpectationOutcome::Missed) }
    }
}

/// An expectation that has been judged and recorded.
pub struct Judged {
    pub(super) cx: Cx,
    pub(super) outcome: ExpectationOutcome,
}

pub(super) enum ExpectationOutcome {
    Held,
    /// The index of the miss among the findings.
    Missed(usize),
    /// The reply was about something else.
    Unjudged(Stop),
}

impl Judged {
    /// Attributes the mismatch, if there is one, to `defect`, if the evidence has that defect's `signature`.
    pub fn defect(self, defect: &'static str, signature: bool) -> Self {
        if !self.cx.recognises.contains(&defect) {
            self.cx.findings.misuse(format!("it names {defect} without declaring it"));
        }
        self.amend(|miss| {
            if signature && miss.defect.is_none() {
                miss.defect = Some(defect);
                miss.seen.evidence().explain();
            }
        })
    }

    /// Makes the mismatch, if there is one, a warning.
    pub fn or_warn(self) -> Self {
        self.amend(|miss| miss.warns = true)
    }

    pub fn held(&self) -> bool {
        matches!(self.outcome, ExpectationOutcome::Held)
    }

    /// With `?`, ends the check unless the expectation held.
    pub fn or_stop(self) -> Checked {
        match self.outcome {
            ExpectationOutcome::Held => Ok(()),
            ExpectationOutcome::Missed(_) => Err(Stop::Mismatch),
            ExpectationOutcome::Unjudged(stop) => Err(stop),
        }
    }

    pub(super) fn amend(self, change: impl FnOnce(&mut PendingMismatch)) -> Self {
        if let ExpectationOutcome::Missed(index) = self.outcome {
            change(&mut self.cx.findings.lock().misses[index]);
        }
        self
    }
}
