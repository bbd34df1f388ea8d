//! Names a field so that it is found on another day too: a row by what it is, and not by its place.

use std::sync::Arc;

use serde_json::Value;

use super::history::{Entry, answer, query};
use super::speller::{Selection, Speller};
use crate::steps::{Selector, as_text};

/// What tells one row from the others, if its id does not. The run chose these values, or the contract did.
const MARKS: [&str; 6] =
    ["key", "is_default", "title", "name", "idempotency_key", "payload.number"];
const MOST_ROWS_RULED_OUT: usize = 4;

impl Speller<'_> {
    /// The field at a dotted path of this answer.
    pub fn select(&mut self, entry: &Entry, path: &str) -> Selection {
        let (page, starts_in_a_row) =
            (answer(entry), path.starts_with(|c: char| c.is_ascii_digit()));
        let mut path = if starts_in_a_row { format!("items.{path}") } else { path.to_owned() };
        if page["schedule"].as_array().is_some_and(|entries| entries.len() == 1) {
            path = path.replace("schedule.0.", "schedule.");
        }
        self.is_exact &= path.split_terminator('.').all(|step| self.is_word(step));
        let as_it_is =
            Selection { entry: Arc::clone(entry), field: self.literal(&path), is_paged: false };

        let mut steps = path.splitn(3, '.');
        let (list, index) = (
            steps.next().unwrap_or_default(),
            steps.next().and_then(|it| it.parse::<usize>().ok()),
        );
        let Some(row) = index
            .map(|index| &page[list][index])
            .filter(|row| row.is_object() && list != "schedule")
        else {
            return as_it_is;
        };
        let first_page = self.cut.history.first_page(entry);
        if row["seq"].is_number()
            && query(entry, "limit").is_some()
            && first_page.number == entry.number
        {
            return as_it_is;
        }
        let listing = self.cut.history.listing(&first_page);
        let later = std::mem::replace(&mut self.at, Arc::clone(&first_page));
        let found = self.describe(row, listing[list].as_array().map_or(&[], |rows| rows));
        self.at = later;
        self.is_exact &= found.is_some();
        let Some((filters, place)) = found else { return as_it_is };
        let below =
            steps.next().map(|below| format!(".{}", self.literal(below))).unwrap_or_default();
        let pick = if place == 0 { "first".to_owned() } else { format!("nth {place}") };
        let field = format!("{}{filters}{below} | {pick}", self.literal(list));
        Selection { entry: first_page, field, is_paged: page.get("next_cursor").is_some() }
    }

    /// Filters that the row passes, and its place among the rows that do.
    fn describe(&mut self, row: &Value, rows: &[Value]) -> Option<(String, usize)> {
        if let Some(kind) =
            row["kind"].as_str().filter(|kind| self.is_word(kind) && row["id"].is_null())
        {
            let place =
                rows.iter().filter(|other| other["kind"] == kind).position(|other| other == row)?;
            return Some((format!("[kind={kind}]"), place));
        } else if let Some(id) = row["id"].as_str().and_then(|id| self.handed_out(id)) {
            return Some((format!("[id={id}]"), 0));
        }
        for mark in MARKS {
            let read = |row| Selector::parse(mark).read(row, &self.recorded).unwrap_or_default();
            let (value, text) = (read(row), as_text(&read(row)));
            let is_unique = rows.iter().filter(|other| read(other) == value).count() == 1;
            if is_unique && !value.is_null() && self.is_word(&text) {
                return Some((format!("[{mark}={}]", self.filter_value(&text)), 0));
            }
        }
        let others =
            rows.iter().filter(|other| *other != row && rows.len() <= MOST_ROWS_RULED_OUT + 1);
        let ruled_out =
            others.map(|other| Some(format!("[id!={}]", self.handed_out(other["id"].as_str()?)?)));
        let filters = ruled_out.collect::<Option<String>>()?;
        match rows.len() {
            1 => Some(("[]".to_owned(), 0)),
            _ => (!filters.is_empty()).then_some((filters, 0)),
        }
    }

    /// A field that a check has named, with the values in its filters as variables.
    pub fn selector(&mut self, selector: &str) -> String {
        let spell = |part: &str| match part.rsplit_once('=') {
            Some((before, value)) => format!("{before}={}", self.filter_value(value)),
            None => part.to_owned(),
        };
        selector.split(']').map(spell).collect::<Vec<_>>().join("]")
    }

    /// A delivery is known on the board by a long number in its body, so the request that held that is needed.
    fn filter_value(&mut self, text: &str) -> String {
        if text.len() > 12 && text.bytes().all(|byte| byte.is_ascii_digit()) {
            let sent_it = |entry: &&Entry| !entry.is_a_read() && entry.request_holds(text);
            self.needed.extend(
                self.cut.history.before(&self.at).iter().rfind(sent_it).map(|it| it.number),
            );
        }
        self.id(text)
    }

    /// Whether it can stand in a field's name as it is.
    pub fn is_word(&self, text: &str) -> bool {
        (1..=100).contains(&text.len())
            && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
            && self.redactor().redact(text) == text
    }
}
