//! The answer of a mismatch, split around the offending field.

use std::ops::Range;

use super::json_text::locate;
use crate::outcome::Mismatch;

pub struct MarkedAnswer {
    pub before: String,
    pub marked: String,
    pub after: String,
    /// Such as `items.3.seq`, or `lacks window`.
    pub label: String,
    /// Whether this is only the record around the field, since the recorded body ends before it.
    pub is_an_excerpt: bool,
}

impl MarkedAnswer {
    /// None unless a field is at fault. `laid_out` rewrites the JSON before it is searched.
    pub fn of(mismatch: &Mismatch, laid_out: impl Fn(&str) -> String) -> Option<Self> {
        let body = laid_out(&mismatch.exchange.as_ref()?.response.as_ref()?.body);
        let (field, actual) = offending_field(mismatch)?;
        if let Some(span) = locate(&body, field) {
            return Some(Self::split(&body, span, field.to_owned(), false));
        }
        let Some((own, excerpt)) = mismatch.field.as_deref().zip(mismatch.excerpt.as_deref())
        else {
            return Self::lacking(&body, field, false).filter(|_| actual == "nothing");
        };
        // The excerpt is of the record that holds the mismatch's own field.
        let (excerpt, below) =
            (laid_out(excerpt), field.get(own.rfind('.').map_or(0, |dot| dot + 1)..)?);
        match locate(&excerpt, below) {
            Some(span) => Some(Self::split(&excerpt, span, field.to_owned(), true)),
            None => Self::lacking(&excerpt, below, true),
        }
    }

    /// Marks the opening of the innermost record that should have held the field.
    fn lacking(text: &str, field: &str, is_an_excerpt: bool) -> Option<Self> {
        let holder = field
            .rmatch_indices('.')
            .find_map(|(dot, _)| Some((locate(text, &field[..dot])?, dot + 1)));
        let (span, name) =
            holder.map_or((0..text.len(), field), |(span, name)| (span, &field[name..]));
        let opening = span.start..span.start + text[span].find(['{', '['])? + 1;
        Some(Self::split(text, opening, format!("lacks {name}"), is_an_excerpt))
    }

    fn split(text: &str, span: Range<usize>, label: String, is_an_excerpt: bool) -> Self {
        let [before, marked, after] =
            [&text[..span.start], &text[span.clone()], &text[span.end..]].map(str::to_owned);
        Self { before, marked, after, label, is_an_excerpt }
    }
}

/// Its path, and what was found there. Where a check looked at a whole answer, record or row, the oracle may know the
/// very field.
fn offending_field(mismatch: &Mismatch) -> Option<(&str, &str)> {
    let exchange = mismatch.exchange.as_ref()?;
    let flaws = exchange.flaws.iter().filter(|flaw| flaw.clause == mismatch.clause);
    let mut flawed = flaws.filter_map(|flaw| Some((flaw.field.as_deref()?, &*flaw.actual)));
    let Some(field) = mismatch.field.as_deref() else { return flawed.next() };
    let status = exchange.response.as_ref()?.status.to_string();
    let is_of_the_status =
        mismatch.actual.starts_with(&status) && !mismatch.expected.starts_with(&status);
    let narrower = flawed.find(|(path, _)| path.starts_with(&format!("{field}.")));
    narrower
        .or(Some((field, &*mismatch.actual)).filter(|_| !(field == "error" && is_of_the_status)))
}
