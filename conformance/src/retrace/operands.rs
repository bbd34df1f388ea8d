//! What a field may be compared with: a value that every run would see, or a figure that the steps read for themselves.

use chrono::{DateTime, TimeDelta, Utc};
use serde_json::Value;

use super::history::{Entry, answer, reads_a_log};
use super::speller::{Selection, Speller};
use crate::steps::variables::named_in;
use crate::steps::{Selector, as_text, is_exact_in_jq};

const MAX_LITERAL_BYTES: usize = 400;
/// An instant that is further off is a constant of the check.
const FAR: TimeDelta = TimeDelta::days(3_650 * 2);
/// A smaller figure is equal to another by chance.
const LEAST_DISTINCT: f64 = 100.0;
const SPENT: &str = "spent_micro_usd";

/// What a number depends on, besides the requests.
#[derive(PartialEq)]
enum Figure {
    Nothing,
    /// How the deployment numbers its events.
    Position,
    /// What the model does, which a simulated one repeats.
    Count,
    /// That, and the very bytes of its prompt.
    Amount,
}

impl Figure {
    fn of(field: &str) -> Self {
        let name = field
            .split(' ')
            .next()
            .and_then(|path| path.rsplit('.').next())
            .unwrap_or_default()
            .to_ascii_lowercase();
        let is_an_amount =
            ["spent", "credits", "tokens", "cost", "reserve"].iter().any(|it| name.contains(it));
        match name.as_str() {
            "seq" | "earliest_seq" | "next_cursor" => Self::Position,
            "turns" | "turn" | "wakes" | "calls" | "unpriced_calls" => Self::Count,
            "micro_usd" | "taskmicrousd" => Self::Amount,
            _ if field.contains("[kind=") && field.ends_with("| count") => Self::Count,
            _ if is_an_amount => Self::Amount,
            _ => Self::Nothing,
        }
    }
}

impl Speller<'_> {
    /// The value as a step writes it, unless some part of it would differ in another run.
    pub fn constant(&mut self, field: &str, value: &Value) -> Option<Value> {
        let spelt = match value {
            Value::Array(items) => {
                items.iter().map(|item| self.constant(field, item)).collect::<Option<_>>()?
            }
            Value::Object(fields) => {
                let spell = |(key, it): (&String, _)| {
                    Some((
                        self.constant("", &key.as_str().into())?.as_str()?.to_owned(),
                        self.constant(key, it)?,
                    ))
                };
                fields.iter().map(spell).collect::<Option<_>>()?
            }
            Value::Number(number) => {
                let (size, figure) = (number.as_f64()?.abs(), Figure::of(field));
                let is_simulated = self.cut.history.project.capabilities().simulated_model;
                let is_fixed = match figure {
                    Figure::Nothing => size < 1e12 || self.as_sent(value).is_some(),
                    Figure::Position => size == 0.0,
                    Figure::Count => size <= 1.0 || is_simulated,
                    Figure::Amount => size <= 1.0,
                };
                let sent = self
                    .as_sent(value)
                    .filter(|_| size >= LEAST_DISTINCT && figure != Figure::Position);
                sent.or_else(|| is_fixed.then(|| value.clone()))?
            }
            Value::String(_) if Figure::of(field) == Figure::Position => return None,
            Value::String(text) => self.as_sent(value).or_else(|| self.fixed_text(text))?,
            _ => value.clone(),
        };
        (is_exact_in_jq(&spelt) && spelt.to_string().len() <= MAX_LITERAL_BYTES).then_some(spelt)
    }

    /// A digit is the mark of an id, an instant or an amount.
    fn fixed_text(&mut self, text: &str) -> Option<Value> {
        let spelt = self.text(text);
        let is_far =
            text.parse::<DateTime<Utc>>().is_ok_and(|it| (it - self.at.sent_at).abs() > FAR);
        let is_fixed = is_far || !text.contains(|c: char| ('1'..='9').contains(&c));
        // An instant that is made up afresh is equal to nothing in an answer.
        let is_kept = named_in(&spelt).next().is_some_and(|name| {
            !(name.starts_with("instant") && self.generated.contains_key(&name))
        });
        (is_fixed || is_kept).then(|| spelt.into())
    }

    /// A variable for a position or an amount that an answer has shown.
    pub fn figure(&mut self, field: &str, value: &Value) -> Option<Value> {
        match Figure::of(field) {
            Figure::Amount => self.amount(value),
            Figure::Position => {
                let seq = as_text(value).parse().ok()?;
                let name =
                    self.position_beside(field, seq).or_else(|| self.earlier_position(seq))?;
                Some(format!("${name}{}", if value.is_number() { ":json" } else { "" }).into())
            }
            _ => None,
        }
    }

    /// What a task cost, or all those on a board.
    pub fn amount(&mut self, value: &Value) -> Option<Value> {
        value.as_f64().filter(|&amount| amount >= LEAST_DISTINCT)?;
        let total = format!("items[].{SPENT} | sum");
        let adds_up = |entry: &&Entry| {
            entry.request.path().ends_with("/tasks")
                && Selector::parse(&total).read(&answer(entry), &self.recorded).as_ref()
                    == Some(value)
        };
        let board = self.earlier_reads().find(adds_up).cloned();
        let board = board.map(|entry| Selection { entry, field: total, is_paged: true });
        let selection = self.shown_earlier(value, &[SPENT]).or(board)?;
        Some(format!("${}:json", self.keep(selection, "amount", &value.to_string())).into())
    }

    /// Where the record of this agent, or of one of its tasks, first showed the value under one of these names.
    pub fn shown_earlier(&mut self, value: &Value, names: &[&str]) -> Option<Selection> {
        let paths = || names.iter().flat_map(|name| [(*name).to_owned(), format!("budget.{name}")]);
        let place = |entry: &Entry| {
            let (record, is_final) =
                (answer(entry), entry.awaited.get().is_some() || !names.contains(&SPENT));
            let shows_it = |path: &String| {
                Selector::parse(path).read(&record, &self.recorded).as_ref() == Some(value)
            };
            Some((entry.clone(), paths().find(shows_it).filter(|_| is_final)?))
        };
        let candidates = self.earlier_reads().filter(|entry| entry.answer_holds(&as_text(value)));
        let (entry, path) = candidates.into_iter().find_map(place)?;
        Some(self.select(&entry, &path))
    }

    /// The variable for the position of an event in an earlier read of the log, the least filtered first.
    pub fn earlier_position(&mut self, seq: i64) -> Option<String> {
        let history = self.cut.history;
        let mut pages: Vec<_> =
            self.earlier_reads().filter(|it| reads_a_log(it) && !it.is_stream).collect();
        pages.sort_by_key(|page| history.first_page(page).request.query().len());
        let (page, index) =
            pages.into_iter().find_map(|page| Some((page.clone(), index_of(page, seq)?)))?;
        let selection = self.select(&page, &format!("items.{index}.seq"));
        Some(self.keep(selection, "position", &seq.to_string()))
    }

    /// A page's cursor and its floor are held to its own events, and its first event to its floor.
    fn position_beside(&mut self, field: &str, seq: i64) -> Option<String> {
        let page = self.at.clone();
        let path = match field {
            "items.0.seq" if answer(&page)["earliest_seq"] == seq => "earliest_seq".to_owned(),
            "next_cursor" | "earliest_seq" => format!("items.{}.seq", index_of(&page, seq)?),
            _ => return None,
        };
        let selection = self.select(&page, &path);
        Some(self.keep(selection, "position", &seq.to_string()))
    }

    /// Of the same agent.
    fn earlier_reads(&self) -> impl Iterator<Item = &Entry> {
        let is_it = |it: &&Entry| {
            it.is_a_read() && it.is_accepted() && self.cut.history.has_the_same_agent(it, &self.at)
        };
        self.cut.own_before(&self.at).filter(is_it)
    }
}

fn index_of(page: &Entry, seq: i64) -> Option<usize> {
    answer(page)["items"].as_array()?.iter().position(|event| event["seq"] == seq)
}
