//! What the last step expects: the first candidate that the recorded answer breaks.

use agents_fixtures::{Assertion, Comparison};
use chrono::{DateTime, TimeDelta, Utc};
use serde_json::Value;

use super::claim::{Claim, Subject, Test};
use super::history::{Entry, answer};
use super::speller::{Selection, Speller};
use crate::client::Observed;
use crate::oracle::same;
use crate::steps::{Selector, as_text, is_circumstantial, judge};

/// Room for the steps' own time, before a date that they name.
const MARGIN: TimeDelta = TimeDelta::hours(1);

impl Speller<'_> {
    pub fn expectation(&mut self, claim: &Claim) -> Option<Assertion> {
        let offending = self.cut.offending.clone()?;
        let status = offending.status?;
        match (&claim.subject, &claim.test) {
            (Subject::Status, Test::Compared(comparison)) if !is_circumstantial(status) => {
                self.attempt(|_| Some(Assertion::new(None, comparison.clone())))
            }
            (Subject::Status, _) => Some(Assertion::new(None, Comparison::IsNot(status.into()))),
            // A step reads a stream for a moment, and a task's goes on for as long as the task does.
            _ if offending.is_stream && !offending.is_a_read() => None,
            (Subject::Derived(seen), test) => self.of_a_listing(seen, test),
            (Subject::Path(path), test) => {
                let is_a_position = path.ends_with(".seq");
                (is_a_position.then(|| self.of_a_listing(&Value::Null, &Test::Unstated)).flatten())
                    .or_else(|| self.of_a_path(&offending, path, test))
            }
            // An empty listing has no row to name its exchange, so another's may stand in.
            (Subject::Selected(field), _)
                if !field
                    .split(['[', ' '])
                    .take(1)
                    .all(|list| answer(&self.at)[list].is_array()) =>
            {
                None
            }
            (Subject::Selected(selector), test) => {
                let seen = Selector::parse(selector)
                    .read(&self.cut.history.listing(&self.at), &self.recorded)?;
                let field = |speller: &mut Self| {
                    let field = speller.selector(selector);
                    Some(speller.over_all_pages(field))
                };
                let stated = match test {
                    Test::Compared(comparison) => self.compare(field, selector, comparison, &seen),
                    _ => None,
                };
                stated.or_else(|| self.rule_out(field, selector, &seen))
            }
        }
    }

    /// The field that the claim is about, for a step that can only show it.
    pub fn field_of(&mut self, claim: &Claim) -> Option<String> {
        let offending = self.cut.offending.clone()?;
        match &claim.subject {
            Subject::Path(path) if !path.is_empty() => self.in_the_last_answer(&offending, path),
            _ => answer(&self.at)["items"].is_array().then(|| "items | count".to_owned()),
        }
    }

    /// The number of the entry that showed it, its field and its value. If it has none, the steps cannot judge.
    pub fn premise(&mut self, premise: &Observed) -> Option<(u64, String, Value)> {
        let entry = self.cut.history.journal.entry_of(premise.evidence());
        let entry =
            entry.filter(|it| it.number <= self.cut.last.number && it.awaited.get().is_none());
        let found = entry.zip(premise.path()).and_then(|(entry, path)| {
            let (selection, value) =
                (self.select(&entry, path), self.constant(path, premise.value())?);
            (!selection.is_paged).then_some((entry.number, selection.field, value))
        });
        self.needed.extend(found.iter().map(|(number, ..)| number));
        self.is_exact &= found.is_some();
        found
    }

    /// Keeps what `build` has asked for only if the recorded answer breaks its assertion.
    pub fn attempt(
        &mut self,
        build: impl FnOnce(&mut Self) -> Option<Assertion>,
    ) -> Option<Assertion> {
        let mut trial = self.clone();
        let (assertion, last) = (build(&mut trial)?, &self.cut.last);
        let is_paged = trial.paged.contains(&last.number);
        let recorded = if is_paged { self.cut.history.listing(last) } else { answer(last) };
        let is_broken =
            judge(&assertion, (last.status?, &recorded), &trial.recorded) == Some(false);
        (is_broken && trial.is_exact).then(|| {
            *self = trial;
            assertion
        })
    }

    pub fn over_all_pages(&mut self, field: String) -> String {
        let has_pages = answer(&self.cut.last).get("next_cursor").is_some();
        self.paged.extend(has_pages.then_some(self.cut.last.number));
        field
    }

    fn in_the_last_answer(&mut self, offending: &Entry, path: &str) -> Option<String> {
        let Selection { entry, field, is_paged } = self.select(offending, path);
        self.paged.extend(is_paged.then_some(entry.number));
        (entry.number == self.cut.last.number).then_some(field)
    }

    fn of_a_path(&mut self, offending: &Entry, path: &str, test: &Test) -> Option<Assertion> {
        let body = offending.body();
        let read =
            |path: &str| Selector::parse(path).read(&body, &Default::default()).unwrap_or_default();
        let (path, comparison) = match test {
            Test::Compared(Comparison::Is(wanted)) => {
                self.difference(path, &read(path), wanted, false)?
            }
            Test::Includes(wanted) => self.difference(path, &read(path), wanted, true)?,
            Test::Compared(comparison) => (path.to_owned(), Some(comparison.clone())),
            _ => (path.to_owned(), None),
        };
        let (seen, (path, count)) =
            (read(&path), path.split_at(path.find(" | ").unwrap_or(path.len())));
        let field = |speller: &mut Self| Some(speller.in_the_last_answer(offending, path)? + count);
        let stated = match (test, comparison) {
            (_, Some(comparison)) => self.compare(field, path, &comparison, &seen),
            (Test::SameAs(other), _) => self.attempt(|speller| {
                let kept = speller.keep_subject_of(other)?;
                Some(Assertion::new(Some(field(speller)?), Comparison::Is(kept)))
            }),
            (&Test::IsInstant(instant), _) if as_text(&seen).ends_with('Z') => {
                self.attempt(|speller| speller.names_the_minute(field, instant))
            }
            _ => None,
        };
        stated.or_else(|| self.rule_out(field, path, &seen))
    }

    /// The first part of `seen` that is not as wanted, and what it should be if a step can say that.
    fn difference(
        &self,
        path: &str,
        seen: &Value,
        wanted: &Value,
        is_open: bool,
    ) -> Option<(String, Option<Comparison>)> {
        let below = |step: &str| format!("{path}{}{step}", if path.is_empty() { "" } else { "." });
        let here = |comparison| Some((path.to_owned(), comparison));
        match (seen, wanted) {
            (_, Value::Object(fields)) if !fields.keys().all(|key| self.is_word(key)) => {
                here((!is_open).then(|| Comparison::Is(wanted.clone())))
            }
            (Value::Object(_), Value::Object(fields)) | (Value::Null, Value::Object(fields)) => {
                let mut keys = seen.as_object().into_iter().flat_map(|seen| seen.keys());
                let extra = keys.find(|key| !is_open && !fields.contains_key(*key));
                (fields
                    .iter()
                    .find_map(|(key, it)| self.difference(&below(key), &seen[key], it, is_open)))
                .or_else(|| here(Some(Comparison::Lacks(extra?.as_str().into()))))
                .or_else(|| seen.is_null().then(|| (path.to_owned(), None)))
            }
            (Value::Array(items), Value::Array(wanted)) if items.len() == wanted.len() => {
                let mut pairs = items.iter().zip(wanted).enumerate();
                pairs.find_map(|(index, (seen, it))| {
                    self.difference(&below(&index.to_string()), seen, it, is_open)
                })
            }
            (_, Value::Array(items)) if items.iter().any(Value::is_object) => {
                Some((format!("{path} | count"), Some(Comparison::Is(items.len().into()))))
            }
            (_, Value::Object(_)) if is_open => here(None),
            _ if same(seen, wanted) => None,
            _ => here(Some(Comparison::Is(wanted.clone()))),
        }
    }

    /// `name` is the field as the check had it.
    fn compare(
        &mut self,
        field: impl Fn(&mut Self) -> Option<String>,
        name: &str,
        comparison: &Comparison,
        seen: &Value,
    ) -> Option<Assertion> {
        let mut comparison = comparison.clone();
        self.attempt(|speller| {
            // A lower bound is mostly an earlier value and one more, which is another value's equal only by chance.
            let may_look_it_up = !matches!(comparison, Comparison::IsAtLeast(_)) || *seen == 0;
            if let Some(operand) = comparison.operand_mut() {
                let constant = speller.constant(name, operand);
                *operand = constant
                    .or_else(|| may_look_it_up.then(|| speller.figure(name, operand))?)?;
            }
            Some(Assertion::new(Some(field(speller)?), comparison))
        })
    }

    /// Where what is right cannot be said, it is at least not what was seen.
    fn rule_out(
        &mut self,
        field: impl Fn(&mut Self) -> Option<String>,
        name: &str,
        seen: &Value,
    ) -> Option<Assertion> {
        self.attempt(|speller| {
            let wrong = Comparison::IsNot(speller.constant(name, seen)?);
            Some(Assertion::new(Some(field(speller)?), wrong))
        })
    }

    fn keep_subject_of(&mut self, other: &Claim) -> Option<Value> {
        let Subject::Path(path) = &other.subject else { return None };
        let entry = self.cut.history.journal.entry_of(&other.evidence)?;
        let value = Selector::parse(path).read(&entry.body(), &self.recorded)?;
        let mut selection = self.select(&entry, path);
        selection.field += " | json";
        Some(format!("${}:json", self.keep(selection, "earlier", &value.to_string())).into())
    }

    fn names_the_minute(
        &mut self,
        field: impl Fn(&mut Self) -> Option<String>,
        instant: DateTime<Utc>,
    ) -> Option<Assertion> {
        let expires =
            Some(instant - self.advanced - MARGIN).filter(|&it| it > self.at.sent_at + MARGIN)?;
        let minute = Comparison::Mentions(instant.format("%FT%R").to_string().into());
        Some(Assertion {
            expires: Some(expires.timestamp()),
            ..Assertion::new(Some(field(self)?), minute)
        })
    }
}
