//! The answer of a mismatch, split around the offending field.

use super::json_text::locate;
use crate::outcome::Mismatch;

pub struct MarkedAnswer {
    pub before: String,
    pub marked: String,
    pub after: String,
    /// Such as `items.3.seq`, or `task has no window`.
    pub label: String,
    /// Whether this is only the record around the field, since the recorded body ends before it.
    pub is_an_excerpt: bool,
}

impl MarkedAnswer {
    /// None unless a field is at fault. `laid_out` rewrites the JSON before it is searched.
    pub fn of(mismatch: &Mismatch, laid_out: impl Fn(&str) -> String) -> Option<Self> {
        let (exchange, field) = (mismatch.exchange.as_ref()?, mismatch.field.as_deref()?);
        // Where a check looked at a whole record or row, the oracle may know the very field.
        let within = exchange.flaws.iter().filter(|flaw| flaw.clause == mismatch.clause);
        let mut within = within.filter_map(|flaw| flaw.field.as_deref());
        let narrower = within.find(|path| path.starts_with(&format!("{field}.")));
        let (parent, name) = field.rsplit_once('.').unwrap_or(("", field));

        let body = laid_out(&exchange.response.as_ref()?.body);
        let in_body = |path: &str| Some((&body, locate(&body, path)?, path.to_owned()));
        let excerpt = mismatch.excerpt.as_deref().map(&laid_out);
        let in_excerpt =
            || Some((excerpt.as_ref()?, locate(excerpt.as_ref()?, name)?, field.into()));
        let lacking = || {
            let (text, start) = match &excerpt {
                Some(excerpt) => (excerpt, 0),
                None if parent.is_empty() => (&body, 0),
                None => (&body, locate(&body, parent)?.start),
            };
            let opening = start..start + text[start..].find(['{', '['])? + 1;
            let holder = if parent.is_empty() { "the body" } else { parent };
            Some((text, opening, format!("{holder} has no {name}")))
        };
        let (text, span, label) = match &excerpt {
            Some(_) => narrower.and_then(in_body).or_else(in_excerpt),
            None => narrower.and_then(in_body).or_else(|| in_body(field)),
        }
        .or_else(|| lacking().filter(|_| mismatch.actual == "nothing"))?;
        Some(Self {
            before: text[..span.start].to_owned(),
            after: text[span.end..].to_owned(),
            marked: text[span].to_owned(),
            label,
            is_an_excerpt: *text != body,
        })
    }
}
