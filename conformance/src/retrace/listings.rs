//! Expectations of a listing whose rows a check compared in its own way. Each is one that the contract makes anyway.

use agents_fixtures::{Assertion, Comparison};
use serde_json::{Value, json};

use super::claim::Test;
use super::history::{Entry, answer, header, query, reads_a_log};
use super::speller::{Selection, Speller};
use crate::oracle::same;
use crate::steps::Selector;

/// The query parameters that every row repeats.
const FILTERS: [&str; 4] = ["kind", "status", "source", "paused"];

impl Speller<'_> {
    /// `seen` is what the check worked out from the rows.
    pub fn of_a_listing(&mut self, seen: &Value, test: &Test) -> Option<Assertion> {
        let last = self.at.clone();
        let page = Some(answer(&last)).filter(|_| last.is_a_read() && last.is_accepted())?;
        let (list, _) =
            page.as_object()?.iter().find(|(name, rows)| rows.is_array() && self.is_word(name))?;
        // A stream has other frames than events.
        let rows = if last.is_stream { "items[seq>0]".to_owned() } else { format!("{list}[]") };
        let wanted = match test {
            Test::Compared(Comparison::Is(wanted)) => wanted.clone(),
            Test::Compared(Comparison::Mentions(id)) => json!([id]),
            _ => Value::Null,
        };
        let is_whole = matches!(test, Test::Compared(Comparison::Is(_)));
        (self.attempt(|_| keeps_to_its_limit(&last, list)))
            .or_else(|| {
                FILTERS
                    .iter()
                    .find_map(|name| self.attempt(|_| passes_the_filter(&last, &rows, name)))
            })
            .or_else(|| self.of_the_ids(&rows, seen, &wanted, is_whole))
            .or_else(|| reads_a_log(&last).then(|| self.of_a_log(&rows, seen, &wanted))?)
    }

    /// One row that is missing, or one that does not belong. That holds whatever other rows there are.
    fn of_the_ids(
        &mut self,
        rows: &str,
        seen: &Value,
        wanted: &Value,
        is_whole: bool,
    ) -> Option<Assertion> {
        let (seen, wanted) = (seen.as_array()?, wanted.as_array()?);
        let missing = wanted.iter().filter(|id| !seen.contains(id)).map(|id| (id, true));
        let unwanted =
            seen.iter().filter(|id| is_whole && !wanted.contains(id)).map(|id| (id, false));
        missing.chain(unwanted).take(10).find_map(|(id, belongs)| {
            self.attempt(|speller| {
                let variable = speller
                    .handed_out(id.as_str().filter(|_| !speller.borderline.contains(id))?)?
                    .into();
                let comparison =
                    if belongs { Comparison::Has(variable) } else { Comparison::Lacks(variable) };
                Some(Assertion::new(Some(speller.over_all_pages(format!("{rows}.id"))), comparison))
            })
        })
    }

    fn of_a_log(&mut self, rows: &str, seen: &Value, wanted: &Value) -> Option<Assertion> {
        let (last, positions) = (self.at.clone(), format!("{rows}.seq | all"));
        let starts_past_its_position = |speller: &mut Self| {
            let bound = speller.start(&last)?;
            let bound =
                bound.parse::<i64>().map_or_else(|_| format!("{bound}:json").into(), Value::from);
            Some(Assertion::new(
                Some(positions.clone()),
                Comparison::Each(Comparison::IsAbove(bound).into()),
            ))
        };
        let rises = |speller: &mut Self| {
            Some(Assertion::new(
                Some(speller.over_all_pages(positions.clone())),
                Comparison::IsRising(true),
            ))
        };
        let is_complete = |speller: &mut Self| {
            // Frames may carry their positions in another way than a step reads them.
            let read = Selector::parse(&positions).read(&answer(&last), &speller.recorded)?;
            let kept = speller
                .positions_due(&last, wanted)
                .filter(|_| !last.is_stream || same(&read, seen))?;
            Some(Assertion::new(
                Some(speller.over_all_pages(positions.clone())),
                Comparison::Is(kept),
            ))
        };
        self.attempt(starts_past_its_position)
            .or_else(|| self.attempt(rises))
            .or_else(|| self.attempt(is_complete))
    }

    /// The position that a read of the log starts past, as a step writes it.
    fn start(&mut self, read: &Entry) -> Option<String> {
        let given =
            query(read, "after").or_else(|| header(read, "last-event-id").map(str::to_owned))?;
        Some(self.parameter("after", &given))
    }

    /// Keeps those of an earlier, wider read of the log that pass the filters, if they are what the check `wanted`.
    fn positions_due(&mut self, last: &Entry, wanted: &Value) -> Option<Value> {
        let by_task: Vec<_> =
            last.request.query().into_iter().filter(|(name, _)| name == "task").collect();
        let is_wider = |it: &&Entry| {
            reads_a_log(it)
                && !it.is_stream
                && it.request.path() == last.request.path()
                && it.request.query() == by_task
        };
        let wider = self.cut.own_before(last).rfind(is_wider)?.clone();
        let kind = query(last, "kind").map(|kind| format!("[kind={kind}]"));
        let start = self.start(last).map(|start| format!("[seq>{start}]"));
        let filters =
            Some(kind.into_iter().chain(start).collect::<String>()).filter(|it| !it.is_empty());
        let field = format!("items{}.seq | all", filters.as_deref().unwrap_or("[]"));
        let due =
            Selector::parse(&field).read(&self.cut.history.listing(&wider), &self.recorded)?;
        // The bound must be known by the time of that read.
        let is_in_time = self
            .keeps
            .range(wider.number + 1..)
            .all(|(_, kept)| kept.keys().all(|it| !field.contains(it.as_str())));
        let selection = Selection { entry: wider, field, is_paged: true };
        (is_in_time && same(&due, wanted))
            .then(|| format!("${}:json", self.keep(selection, "seqs", &due.to_string())).into())
    }
}

fn keeps_to_its_limit(page: &Entry, list: &str) -> Option<Assertion> {
    let limit: u32 =
        query(page, "limit").filter(|_| !page.is_stream)?.parse().ok().filter(|&it| it > 0)?;
    Some(Assertion::new(Some(format!("{list} | count")), Comparison::IsAtMost(limit.into())))
}

fn passes_the_filter(page: &Entry, rows: &str, name: &str) -> Option<Assertion> {
    let value = query(page, name).filter(|value| !value.contains([',', '$']))?;
    let value = value.parse::<bool>().map_or_else(|_| value.into(), Value::from);
    Some(Assertion::new(
        Some(format!("{rows}.{name}")),
        Comparison::Each(Comparison::Is(value).into()),
    ))
}
