//! What may have been true at some moment, when writes overlap or their answers are lost.

use std::time::Duration;

use serde_json::Value;

use super::CallId;
use super::json::same;

/// A fact with more entries than this is given up.
const MAX_ENTRIES: usize = 512;

/// From the sending of a request to its answer. The request took effect at some moment in it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Span {
    pub from: Duration,
    pub to: Duration,
}

impl Span {
    pub fn since(self, from: Duration) -> Self {
        Self { from, ..self }
    }

    /// The moments that a copy may show, if it can trail by `lag`.
    pub fn trailing(self, lag: Duration) -> Self {
        self.since(self.from.saturating_sub(lag))
    }
}

/// What an answer says of a write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Applied,
    Refused,
    /// It may take effect, even later, or never.
    Unknown,
}

/// The values of one field over time.
#[derive(Default)]
pub struct History {
    entries: Vec<Entry>,
    is_given_up: bool,
}

struct Entry {
    /// None if the contract does not say what the write stores.
    value: Option<Value>,
    /// It has no end while the write is unanswered.
    span: Span,
    basis: Basis,
}

#[derive(Clone, Copy, PartialEq)]
enum Basis {
    Write(CallId),
    Read,
    /// It was shown and reported. It is allowed beside the right value, so that one fault stays one finding.
    Reported,
}

impl History {
    /// A field that has had one of these values from the start. With none, it is unknown until it is read.
    pub fn starting_as(values: impl IntoIterator<Item = Value>) -> Self {
        let entry = |value| Entry { value: Some(value), span: Span::default(), basis: Basis::Read };
        Self { entries: values.into_iter().map(entry).collect(), is_given_up: false }
    }

    pub fn begin_write(&mut self, call: CallId, sent: Duration, value: Option<Value>) {
        let span = Span { from: sent, to: Duration::MAX };
        self.push(Entry { value, span, basis: Basis::Write(call) });
    }

    pub fn end_write(&mut self, call: CallId, effect: Effect, at: Duration) {
        let is_it = |entry: &Entry| entry.basis == Basis::Write(call);
        match (effect, self.entries.iter().rposition(is_it)) {
            (Effect::Applied, Some(index)) => self.entries[index].span.to = at,
            (Effect::Refused, Some(index)) => _ = self.entries.remove(index),
            _ => {}
        }
    }

    /// Every value that may have held at some moment of the span. None if it could be anything.
    pub fn possible(&self, span: Span) -> Option<Vec<&Value>> {
        self.candidates(span)?.map(|entry| entry.value.as_ref()).collect()
    }

    pub fn may_be(&self, span: Span, value: &Value) -> bool {
        self.possible(span).is_none_or(|values| values.iter().any(|other| same(other, value)))
    }

    /// The one value that held throughout the span.
    pub fn sure(&self, span: Span) -> Option<&Value> {
        let values = self.possible(span)?;
        values.first().copied().filter(|first| values.iter().all(|other| same(first, other)))
    }

    /// The least and the most that an integer may have been.
    pub fn bounds(&self, span: Span) -> Option<(i64, i64)> {
        let values: Option<Vec<_>> = self.possible(span)?.into_iter().map(Value::as_i64).collect();
        let values = values?;
        Some((*values.iter().min()?, *values.iter().max()?))
    }

    /// Makes this a value that it may have had, since another client may have written it.
    pub fn allow(&mut self, span: Span, value: &Value) {
        if self.entries.is_empty() || !self.may_be(span, value) {
            self.push(Entry { value: Some(value.clone()), span, basis: Basis::Read });
        }
    }

    /// Takes in what a read showed. If that is impossible, it returns what was possible.
    pub fn read(&mut self, span: Span, shown: Value) -> Result<(), Vec<Value>> {
        let candidates: Vec<_> = self.candidates(span).into_iter().flatten().collect();
        let is_shown =
            |entry: &Entry| entry.value.as_ref().is_some_and(|value| same(value, &shown));
        let (reported, sound): (Vec<&Entry>, Vec<&Entry>) =
            candidates.into_iter().partition(|entry| entry.basis == Basis::Reported);
        let fits = |entry: &&Entry| entry.value.is_none() || is_shown(entry);
        if sound.is_empty() || sound.iter().any(fits) {
            let is_ruled_out = |entry: &&Entry| !is_shown(entry) && entry.span.to < span.from;
            if sound.is_empty() || sound.iter().any(is_ruled_out) {
                self.push(Entry { value: Some(shown), span, basis: Basis::Read });
            }
        } else if !reported.into_iter().any(is_shown) {
            let mut values: Vec<_> = sound.iter().filter_map(|entry| entry.value.clone()).collect();
            values.dedup();
            let span = span.since(Duration::ZERO);
            self.push(Entry { value: Some(shown), span, basis: Basis::Reported });
            return Err(values);
        }
        Ok(())
    }

    /// A value is ruled out by one that came wholly after it, and wholly before the span.
    fn candidates(&self, span: Span) -> Option<impl Iterator<Item = &Entry>> {
        let is_past = |entry: &&Entry| entry.basis != Basis::Reported && entry.span.to <= span.from;
        let latest = self.entries.iter().filter(is_past).map(|entry| entry.span.from).max()?;
        Some(self.entries.iter().filter(move |it| it.span.to >= latest && it.span.from <= span.to))
    }

    fn push(&mut self, entry: Entry) {
        self.is_given_up |= self.entries.len() >= MAX_ENTRIES;
        if self.is_given_up { self.entries = Vec::new() } else { self.entries.push(entry) }
    }
}

/// A figure that never falls: each new height, and when it was first shown.
#[derive(Default)]
pub struct Counter(Vec<(Duration, i64)>);

impl Counter {
    /// The most that had been shown by then.
    pub fn floor(&self, at: Duration) -> i64 {
        self.0.iter().rfind(|(shown_at, _)| *shown_at <= at).map_or(0, |(_, height)| *height)
    }

    pub fn highest(&self) -> i64 {
        self.floor(Duration::MAX)
    }

    pub fn raise(&mut self, at: Duration, height: i64) {
        if height > self.highest() {
            if self.0.len() >= MAX_ENTRIES {
                self.0.remove(0);
            }
            self.0.push((at, height));
        }
    }
}

/// The attempts at something that cannot be undone, such as a deletion.
#[derive(Default)]
pub struct Attempts {
    /// All but those that were refused.
    count: usize,
    applied: usize,
    first_applied: Option<Duration>,
}

impl Attempts {
    pub fn begin(&mut self) {
        self.count += 1;
    }

    pub fn end(&mut self, effect: Effect, at: Duration) {
        match effect {
            Effect::Applied => {
                self.applied += 1;
                self.first_applied.get_or_insert(at);
            }
            Effect::Refused => self.count = self.count.saturating_sub(1),
            Effect::Unknown => {}
        }
    }

    /// Moves one that was ended at the start of the span to its end.
    pub fn postpone(&mut self, span: Span) {
        if self.first_applied == Some(span.from) {
            self.first_applied = Some(span.to);
        }
    }

    /// How many may have taken effect.
    pub fn count(&self) -> usize {
        self.count
    }

    pub fn applied(&self) -> usize {
        self.applied
    }

    pub fn may_have_happened(&self) -> bool {
        self.count > 0
    }

    pub fn happened_before(&self, moment: Duration) -> bool {
        self.first_applied.is_some_and(|at| at <= moment)
    }
}
