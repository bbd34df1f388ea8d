//! Expectations of a value. One that does not hold is recorded, and the check goes on.

use std::fmt::Display;

use agents_fixtures::Comparison;
use chrono::{DateTime, Utc};
use serde_json::Value;

use super::findings::PendingMismatch;
use super::{Checked, Cx};
use crate::client::Observed;
use crate::outcome::Stop;
use crate::retrace::{Claim, Test};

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
        self.to_be(&expected, holds).compared(Comparison::Is(expected))
    }

    /// Like [`is`](Self::is), for a value that differs from run to run, and that the steps of a mismatch read too.
    pub fn is_same_as(self, other: &Observed) -> Judged {
        self.is(other).tested(|| Test::SameAs(Claim::about(other, Test::Unstated).into()))
    }

    /// In any format.
    pub fn is_instant(self, expected: DateTime<Utc>) -> Judged {
        let holds = self.seen.instant().is_ok_and(|instant| instant == expected);
        self.to_be(expected.to_rfc3339(), holds).tested(|| Test::IsInstant(expected))
    }

    pub fn is_not(self, unwanted: impl Into<Value>) -> Judged {
        let unwanted = unwanted.into();
        let holds = !self.seen.is(unwanted.clone());
        self.to_be(format!("anything but {unwanted}"), holds).compared(Comparison::IsNot(unwanted))
    }

    pub fn is_one_of(self, allowed: impl IntoIterator<Item = impl Into<Value>>) -> Judged {
        let allowed: Vec<Value> = allowed.into_iter().map(Into::into).collect();
        let holds = allowed.iter().any(|value| self.seen.is(value.clone()));
        let allowed = Value::from(allowed);
        self.to_be(format!("one of {allowed}"), holds).compared(Comparison::IsOneOf(allowed))
    }

    /// Objects may have more fields, at any depth, since responses are open.
    pub fn includes(self, expected: impl Into<Value>) -> Judged {
        let expected = expected.into();
        let holds = self.seen.includes(expected.clone());
        let bound = if expected.to_string().contains('{') { "at least " } else { "" };
        self.to_be(format!("{bound}{expected}"), holds).tested(|| Test::Includes(expected))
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
            .compared(Comparison::Has(missing.first().copied().into()))
    }

    /// Anywhere in it, whatever its shape and case.
    pub fn mentions(self, words: impl Display) -> Judged {
        let holds = self.seen.mentions(&words.to_string());
        self.to_be(format!("a mention of \"{words}\""), holds)
            .compared(Comparison::Mentions(words.to_string().into()))
    }

    /// The opposite. `expected` says so without quoting `words`, which may be a secret.
    pub fn omits(self, expected: &str, words: &str) -> Judged {
        let holds = !self.seen.mentions(words);
        self.to_be(expected, holds).compared(Comparison::Omits(words.into()))
    }

    pub fn is_at_least(self, least: i64) -> Judged {
        let holds = self.seen.number().is_ok_and(|number| number >= least as f64);
        self.to_be(format!("{least} or more"), holds).compared(Comparison::IsAtLeast(least.into()))
    }

    pub fn is_at_most(self, most: i64) -> Judged {
        let holds = self.seen.number().is_ok_and(|number| number <= most as f64);
        self.to_be(format!("{most} or less"), holds).compared(Comparison::IsAtMost(most.into()))
    }

    /// Any other expectation: in words, and whether it holds. The steps of a mismatch can only rule out what was seen,
    /// unless [`in_steps`](Judged::in_steps) says more.
    pub fn to_be(self, expected: impl Display, holds: bool) -> Judged {
        let Self { cx, seen } = self;
        cx.findings.lock().judged += 1;
        let miss = (!holds).then(|| {
            let miss = PendingMismatch {
                clause: cx.clause,
                expected: expected.to_string(),
                field: seen.field().map(str::to_owned),
                excerpt: None,
                claim: Some(Claim::about(&seen, Test::Unstated)),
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

    /// What the steps of the mismatch, if there is one, expect instead. It must follow from the expectation.
    pub fn in_steps(self, seen: &Observed, comparison: Comparison) -> Self {
        self.amend(|miss| miss.claim = Some(Claim::about(seen, Test::Compared(comparison))))
    }

    /// For an expectation that applies only because an earlier answer showed this. The steps require the same of theirs.
    pub fn given(self, premise: &Observed) -> Self {
        self.amend(|miss| miss.claim.iter_mut().for_each(|it| it.premises.push(premise.clone())))
    }

    /// For an expectation that was chosen by what was seen, where other answers conform too.
    pub fn among_others(self) -> Self {
        self.tested(|| Test::Unstated)
    }

    fn compared(self, comparison: Comparison) -> Self {
        self.tested(|| Test::Compared(comparison))
    }

    fn tested(self, test: impl FnOnce() -> Test) -> Self {
        self.amend(|miss| {
            if let Some(claim) = &mut miss.claim {
                claim.test = test();
            }
        })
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
