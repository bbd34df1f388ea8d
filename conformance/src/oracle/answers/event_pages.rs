//! A page of the event log.

use std::time::Duration;

use serde_json::Value;

use super::case::Case;
use super::event::Event;
use super::log_reader::{LogReader, position};
use super::{access, delivered, listing};
use crate::oracle::demand::Demand;
use crate::oracle::json::integer;
use crate::oracle::judge::{Scope, Shape};
use crate::oracle::state::KnownTask;
use crate::oracle::vocabulary::MAX_SAFE_INTEGER;

const SHAPES: &[(&str, Shape, &str)] = &[
    ("items", Shape::List, "EVENT-2"),
    ("next_cursor", Shape::Anything, "EVENT-2"),
    ("earliest_seq", Shape::OrNull(&Shape::Count), "EVENT-5"),
    ("truncated", Shape::Flag, "EVENT-5"),
];

pub fn review(case: &mut Case, demand: &mut Demand) {
    let request = case.exchange.request;
    listing::review_limit(&case.exchange, demand);
    let is_odd =
        |text: &str| !position(text).is_some_and(|seq| (0..=MAX_SAFE_INTEGER).contains(&seq));
    demand.open_if(request.header("last-event-id").is_some_and(is_odd));
    for (name, value) in &request.raw.query {
        match name.as_str() {
            "limit" | "task" => {}
            "after" => demand.open_if(is_odd(value)),
            "kind" => demand.open_if(
                value.len() > 64
                    || !value.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_'),
            ),
            _ => demand.open_if(true),
        }
    }
    if let Some(task) = request.query("task") {
        access::review_task_id(case, demand, task);
    }
}

pub fn read(case: &mut Case) {
    let (exchange, answer) = (case.exchange, case.exchange.json);
    if exchange.is_success() && exchange.wants_a_stream() {
        case.judge.whole(
            "EVENT-6",
            ("the answer", "no stream"),
            exchange.is_stream,
            "an event stream",
        );
        return;
    }
    if !access::is_readable(case) {
        return;
    }
    case.judge.shapes(answer, SHAPES);
    let Some(items) = answer["items"].as_array() else { return };
    if let Some(limit) = listing::limit(&exchange) {
        case.judge.whole(
            "EVENT-4",
            ("the number of events", items.len()),
            items.len() <= limit,
            format_args!("at most {limit}"),
        );
    }
    let mut reader = LogReader::new(&exchange);
    let earlier = reader.after.and_then(|after| case.agent.log.take_page_end(reader.filter, after));
    reader.under_way = earlier.unwrap_or_default();
    retention(case, &mut reader, items.first().and_then(|first| integer(&first["seq"])));
    let mut is_sound = true;
    for record in items {
        case.within(
            Scope::Row { list: "items", key: "seq", value: record["seq"].as_i64().into() },
            |case| match (record["seq"].as_i64(), record["kind"].as_str(), record.get("data")) {
                (Some(seq), Some(kind), Some(data)) => {
                    reader.take(
                        case,
                        &Event {
                            seq,
                            kind,
                            record,
                            is_whole: true,
                            data,
                            task: record["task_id"].as_str(),
                        },
                    );
                }
                (seq, kind, _) => {
                    let lacking = if seq.is_none() {
                        "seq"
                    } else if kind.is_none() {
                        "kind"
                    } else {
                        "data"
                    };
                    case.judge.field(
                        if seq.is_none() { "EVENT-1" } else { "EVENT-8" },
                        (record, lacking),
                        false,
                        "a number in seq, a kind, and data",
                    );
                    (is_sound, reader.is_understood) = (false, false);
                }
            },
        );
    }
    if is_sound && (exchange.query("limit").is_none() || listing::limit(&exchange).is_some()) {
        end_of_page(case, &reader);
    }
    if let Some(next) = answer["next_cursor"].as_str().and_then(position).filter(|_| is_sound) {
        case.agent.log.note_page_end(reader.filter, next, reader.under_way);
    }
    // A client may have read the deliverables first.
    if case.world.is_shared {
        delivered::expect_manifests(case);
    }
}

fn retention(case: &mut Case, reader: &mut LogReader, first: Option<i64>) {
    let (activity, answer) = (case.activity(), case.exchange.json);
    let Case { agent, exchange, judge, .. } = case;
    let (field, earliest) = ((answer, "earliest_seq"), integer(&answer["earliest_seq"]));
    let is_truncated = answer["truncated"] == true;
    if let Some(first) = first {
        let is_whole = reader.filter.kind.or(reader.filter.task).is_none()
            && reader.position.is_some_and(|after| Some(after) < earliest);
        // An untrimmed log may call its floor 0.
        let holds = earliest.is_some_and(|earliest| {
            earliest == first || earliest < first && !(is_whole && is_truncated)
        });
        judge.field(
            "EVENT-5",
            field,
            holds,
            format_args!("the position of the oldest event, {first} at the most"),
        );
    }
    let may_be_truncated =
        activity.may_have_run && reader.after.is_none_or(|after| Some(after) < earliest);
    judge.field(
        "EVENT-5",
        (answer, "truncated"),
        !is_truncated || may_be_truncated,
        "false, since nothing that was asked for is lost",
    );
    let Some(earliest) = earliest else { return };
    match agent.log.floor {
        Some((floor, since))
            if agent.is_at_rest(since, exchange, activity)
                && agent.log.events.contains_key(&floor) =>
        {
            judge.is("EVENT-5", field, floor, "as before, since no task has run meanwhile");
        }
        _ => agent.log.floor = Some((earliest, exchange.span.from)),
    }
    // Unless it says that it was truncated, a page owes the older events too.
    if is_truncated {
        reader.restart(reader.position.map(|after| after.max(earliest.saturating_sub(1))));
    } else if reader.after.is_none() {
        reader.restart(reader.position.map(|_| earliest.saturating_sub(1)));
    }
}

fn end_of_page(case: &mut Case, reader: &LogReader) {
    let (exchange, answer) = (case.exchange, case.exchange.json);
    let (field, cursor) = ((answer, "next_cursor"), &answer["next_cursor"]);
    let next = cursor.as_str().and_then(position);
    if let Some(last) = reader.last {
        // Under a filter it may have passed over later events. Null may mean that there are no more.
        let is_filtered = reader.filter.kind.or(reader.filter.task).is_some();
        let holds =
            cursor.is_null() || next.is_some_and(|next| next == last || next > last && is_filtered);
        if !case
            .judge
            .field("EVENT-2", field, holds, format_args!("\"{last}\", the last position"))
            .held()
        {
            return;
        }
    } else if let Some((next, after)) = next.zip(reader.after) {
        let repeated = case.agent.log.first_between(
            next,
            after.saturating_add(1),
            reader.filter,
            Duration::MAX,
        );
        case.judge.field(
            "EVENT-2",
            field,
            repeated.is_none(),
            format_args!("no position below {after}"),
        );
    }
    let leads_on = next.filter(|&next| reader.last.is_some() || next > reader.after.unwrap_or(0));
    reader.expect_none_skipped(
        case,
        leads_on.map_or(i64::MAX, |next| next.saturating_add(1)),
        exchange.span.from,
    );
    if reader.last.is_none() && leads_on.is_none() {
        expect_no_finished_task(case, reader, answer);
    }
}

/// An empty reading of the whole log.
fn expect_no_finished_task(case: &mut Case, reader: &LogReader, answer: &Value) {
    let exchange = case.exchange;
    let is_from_the_start =
        reader.position.is_some() && reader.after.is_none_or(|after| after <= 0);
    let is_of_every_task =
        matches!(exchange.query("kind"), None | Some("task_started" | "task_finished"));
    let is_untrimmed = answer["truncated"] == false && integer(&answer["earliest_seq"]) <= Some(1);
    if is_from_the_start
        && is_of_every_task
        && is_untrimmed
        && !case.agent.deletion.may_have_happened()
    {
        let is_done = |(id, task): (&String, &KnownTask)| {
            reader.task.as_ref().is_none_or(|wanted| wanted == id)
                && task.ended_before(exchange.settled()) == Some("done")
        };
        let holds = !case.agent.board.tasks.iter().any(is_done);
        case.judge.field(
            reader.clause(case),
            (answer, "items"),
            holds,
            "the events of a task that is done",
        );
    }
}
