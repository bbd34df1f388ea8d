//! Collects the findings of one answer, and the clauses that it was held to.

use std::fmt::{self, Display};

use serde_json::Value;

use super::harm::Harm;
use super::history::{History, Span};
use super::json::{at, compact, decimal, instant, integer, is_one_of, same};
use super::{Cause, Finding, Place, Rule, UnchangedLimit};
use crate::outcome::HarmKind;

/// Of one clause. A page may be wrong on every row.
const MAX_FINDINGS: usize = 100;

pub type Clause = &'static str;

pub struct Judge {
    route: &'static str,
    scope: Scope,
    /// In place of the first rule that lists the clause.
    rule: Option<Rule>,
    findings: Vec<Finding>,
    judged: Vec<(Option<Rule>, Clause)>,
    pub harms: Vec<Harm>,
}

/// What the paths of fields start from.
#[derive(Clone)]
pub enum Scope {
    Record,
    Row { list: &'static str, key: &'static str, value: Value },
    Frame,
}

/// What a documented field holds.
#[derive(Clone, Copy)]
pub enum Shape {
    Anything,
    Text,
    Count,
    Flag,
    Instant,
    Decimal,
    List,
    OneOf(&'static [&'static str]),
    OrNull(&'static Shape),
}

/// How an expectation came out.
pub struct Ruling<'a> {
    held: bool,
    finding: Option<&'a mut Finding>,
}

impl Ruling<'_> {
    pub fn held(self) -> bool {
        self.held
    }

    /// Names the documented defect, if the evidence has its signature.
    pub fn defect(mut self, id: &'static str, has_its_signature: bool) -> Self {
        if let Some(finding) = self.finding.as_mut().filter(|_| has_its_signature) {
            finding.defect.get_or_insert(id);
        }
        self
    }

    /// Gives the one value that would have been right.
    pub fn expecting(mut self, value: impl Into<Value>) -> Self {
        if let Some(finding) = &mut self.finding {
            finding.expected_value = Some(value.into());
        }
        self
    }

    pub fn resting_on(mut self, condition: Option<UnchangedLimit>) -> Self {
        if let Some(finding) = &mut self.finding {
            finding.rests_on = condition;
        }
        self
    }

    pub fn placed(mut self, place: Place) -> Self {
        if let Some(finding) = &mut self.finding {
            finding.place = place;
        }
        self
    }
}

impl Judge {
    pub fn new(route: &'static str, scope: Scope) -> Self {
        Self {
            route,
            scope,
            rule: None,
            findings: Vec::new(),
            judged: Vec::new(),
            harms: Vec::new(),
        }
    }

    /// One finding for each field and defect, and the clauses that were judged.
    pub fn finish(self) -> (Vec<Finding>, impl Iterator<Item = (Rule, Clause)>) {
        let mut findings: Vec<Finding> = Vec::new();
        for finding in self.findings {
            let is_alike = |other: &Finding| {
                other.cause.field == finding.cause.field
                    && other.defect == finding.defect
                    && other.rests_on == finding.rests_on
            };
            if !findings.iter().any(is_alike) {
                findings.push(finding);
            }
        }
        let with_rule =
            |(rule, clause): (Option<Rule>, _)| (rule.unwrap_or_else(|| Rule::of(clause)), clause);
        (findings, self.judged.into_iter().map(with_rule))
    }

    /// `sufferer` is a hash of the task, the agent or the delivery.
    pub fn harm(&mut self, kind: HarmKind, sufferer: u64, micro_usd: i64) {
        self.harms.push(Harm { kind, sufferer, micro_usd });
    }

    pub fn within<T>(&mut self, scope: Scope, judge: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.scope, scope);
        let result = judge(self);
        self.scope = outer;
        result
    }

    /// For a clause that two rules list.
    pub fn under(&mut self, rule: Rule, judge: impl FnOnce(&mut Self)) {
        self.rule = Some(rule);
        judge(self);
        self.rule = None;
    }

    /// An expectation of the field of `record` at `path`.
    pub fn field(
        &mut self,
        clause: Clause,
        (record, path): (&Value, &str),
        holds: bool,
        expected: impl Display,
    ) -> Ruling<'_> {
        self.rule(clause, holds, |scope| {
            let (field, place) = match scope.clone() {
                Scope::Record => (path.to_owned(), Place::Field(path.to_owned())),
                Scope::Row { list, key, value } => {
                    let place =
                        Place::Row { list: list.to_owned(), key, value, field: path.to_owned() };
                    (format!("{list}[].{path}"), place)
                }
                Scope::Frame => (format!("a frame's {path}"), Place::Elsewhere),
            };
            (field, place, expected.to_string(), at(record, path).map(compact))
        })
    }

    /// An expectation of something that is no single field, such as `the status`.
    pub fn whole(
        &mut self,
        clause: Clause,
        (subject, actual): (&str, impl Into<Value>),
        holds: bool,
        expected: impl Display,
    ) -> Ruling<'_> {
        self.rule(clause, holds, |_| {
            (subject.to_owned(), Place::Elsewhere, expected.to_string(), Some(actual.into()))
        })
    }

    pub fn is(
        &mut self,
        clause: Clause,
        (record, path): (&Value, &str),
        expected: impl Into<Value>,
        because: &str,
    ) -> Ruling<'_> {
        let expected = expected.into();
        let holds = at(record, path).is_some_and(|shown| {
            same(shown, &expected) || expected.is_i64() && integer(shown) == expected.as_i64()
        });
        self.field(clause, (record, path), holds, format_args!("{expected}, {because}"))
            .expecting(expected)
    }

    /// Whether each field is there, with its shape.
    pub fn shapes(&mut self, record: &Value, fields: &[(&str, Shape, Clause)]) -> bool {
        fields.iter().fold(true, |all_hold, &(path, shape, clause)| {
            let holds = at(record, path).is_some_and(|value| shape.fits(value));
            self.field(clause, (record, path), holds, shape).held() && all_hold
        })
    }

    /// Holds a field, which reads as `shown`, to the values that it may have had during the span.
    pub fn agrees(
        &mut self,
        clause: Clause,
        field: (&Value, &str),
        shown: Option<Value>,
        (history, span): (&mut History, Span),
        because: &str,
    ) -> Ruling<'_> {
        let possible = match shown {
            Some(shown) => history.read(span, shown).err(),
            None => Some(history.possible(span).into_iter().flatten().cloned().collect()),
        };
        let Some(possible) = possible else { return self.field(clause, field, true, "") };
        let mut words: Vec<_> = possible.iter().take(4).map(Value::to_string).collect();
        words.dedup();
        let values = if words.is_empty() { "a value".to_owned() } else { words.join(" or ") };
        self.field(clause, field, false, format_args!("{values}, {because}"))
    }

    fn rule(
        &mut self,
        clause: Clause,
        held: bool,
        describe: impl FnOnce(&Scope) -> (String, Place, String, Option<Value>),
    ) -> Ruling<'_> {
        if !self.judged.iter().any(|&(rule, other)| other == clause && rule == self.rule) {
            self.judged.push((self.rule, clause));
        }
        let is_alike = |finding: &&Finding| finding.cause.clause == clause;
        if held || self.findings.iter().filter(is_alike).count() >= MAX_FINDINGS {
            return Ruling { held, finding: None };
        }
        let (field, place, expected, actual) = describe(&self.scope);
        let rule = self.rule.unwrap_or_else(|| Rule::of(clause));
        let cause = Cause { rule, clause, route: self.route, field };
        self.findings.push(Finding {
            cause,
            place,
            expected,
            expected_value: None,
            actual,
            defect: None,
            rests_on: None,
        });
        Ruling { held, finding: self.findings.last_mut() }
    }
}

impl Shape {
    fn fits(self, value: &Value) -> bool {
        match self {
            Self::Anything => true,
            Self::Text => value.as_str().is_some_and(|text| !text.is_empty()),
            Self::Count => integer(value).is_some_and(|count| count >= 0),
            Self::Flag => value.is_boolean(),
            Self::Instant => instant(value).is_some(),
            Self::Decimal => decimal(value).is_some(),
            Self::List => value.is_array(),
            Self::OneOf(words) => is_one_of(value, words),
            Self::OrNull(shape) => value.is_null() || shape.fits(value),
        }
    }
}

impl Display for Shape {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Anything => "a value or null",
            Self::Text => "a string",
            Self::Count => "a whole number, 0 or more",
            Self::Flag => "true or false",
            Self::Instant => "an instant",
            Self::Decimal => "a string that holds a decimal",
            Self::List => "an array",
            Self::OneOf(words) => return write!(formatter, "one of {}", words.join(", ")),
            Self::OrNull(shape) => return write!(formatter, "null or {shape}"),
        })
    }
}
