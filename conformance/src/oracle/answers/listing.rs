//! What every paged list is held to: its parameters, its limit, and the chain of its cursors.

use std::time::Duration;

use chrono::{DateTime, Utc};
use serde_json::Value;

use super::access;
use super::case::Case;
use crate::oracle::Caller;
use crate::oracle::demand::{Demand, INVALID_INPUT};
use crate::oracle::exchange::Exchange;
use crate::oracle::json::{hash, id_of, instant};
use crate::oracle::judge::{Clause, Scope, Shape};
use crate::oracle::requests::task::plain_instant;
use crate::oracle::route::Route;
use crate::oracle::state::{Chain, MAX_RECORDS};
use crate::oracle::vocabulary::{AGENT_STATUSES, SOURCES, TASK_STATUSES};

/// The largest in the vendor's examples. A deployment may refuse a larger one.
const LARGEST_PLAIN_LIMIT: usize = 100;
const MAX_CHAINS: usize = 512;

pub struct Page<'a> {
    pub rows: Vec<(&'a str, &'a Value)>,
    /// If this page ends a chain that began in sight.
    pub whole: Option<WholeList>,
}

pub struct WholeList {
    pub began: Duration,
    chain: Chain,
}

impl WholeList {
    pub fn count(&self) -> usize {
        self.chain.rows.len()
    }

    pub fn lacks(&self, id: &str) -> bool {
        !self.chain.rows.contains(&hash(id))
    }

    /// A cursor may be a timestamp, and what becomes of a row that shares it with the last of a page is not documented.
    pub fn owes(&self, created_at: Option<DateTime<Utc>>) -> bool {
        created_at.is_none_or(|created| !self.chain.page_ends.contains(&created))
    }
}

pub fn limit(exchange: &Exchange) -> Option<usize> {
    let digits =
        exchange.query("limit").filter(|text| text.bytes().all(|byte| byte.is_ascii_digit()))?;
    digits.parse().ok().filter(|&limit| limit > 0 && exchange.has_plain_query())
}

pub fn review_limit(exchange: &Exchange, demand: &mut Demand) {
    let is_plain = limit(exchange).is_some_and(|limit| limit <= LARGEST_PLAIN_LIMIT);
    demand.open_if(exchange.query("limit").is_some() && !is_plain);
}

pub fn review(case: &mut Case, demand: &mut Demand) {
    let exchange = case.exchange;
    let route = exchange.target.route;
    let may_be_of_an_unseen_page = case.world.is_shared && exchange.raw.caller != Caller::OurKey;
    review_limit(&exchange, demand);
    for (name, value) in exchange.raw.query.iter().filter(|_| exchange.has_plain_query()) {
        let is_in = |words: &[&str]| words.contains(&value.as_str());
        match (route, name.as_str()) {
            (_, "limit") | (Route::ListDeliverables, "task") => {}
            (_, "cursor") if case.world.chains.contains_key(&chain_key(&exchange, value)) => {}
            // A cursor may be opaque, but no timestamp, offset or encoding of one lacks a digit.
            (Route::ListAgents | Route::ListDeliverables, "cursor")
                if !value.contains(|c: char| c.is_ascii_digit())
                    && !may_be_of_an_unseen_page
                    && !case.world.cursors.contains(&hash(value.as_str())) =>
            {
                demand.invalid("ERR-5", "cursor", "cannot be read").in_form(INVALID_INPUT);
            }
            (Route::ListAgents, "status") => demand.open_if(!is_in(AGENT_STATUSES)),
            (Route::ListAgents, "paused") => demand.open_if(!is_in(&["true", "false"])),
            (Route::ListTasks, "status") => demand.open_if(!is_in(&TASK_STATUSES)),
            (Route::ListTasks, "since") => demand.open_if(plain_instant(value).is_none()),
            (Route::ListTasks, "source") if is_in(&SOURCES) => {}
            (Route::ListTasks, "source") => {
                _ = demand.invalid("TASK-11", "source", "does not exist").in_form(INVALID_INPUT)
            }
            _ => demand.open_if(true),
        }
    }
    if let Some(task) = exchange.request.query("task").filter(|_| route == Route::ListDeliverables)
    {
        access::review_task_id(case, demand, task);
    }
}

pub fn read<'a>(case: &mut Case<'a>) -> Page<'a> {
    let Case { world, exchange, judge, .. } = case;
    let answer = exchange.json;
    judge.shapes(answer, &[("items", Shape::List, "AGENT-18")]);
    let cursor = match answer.get("next_cursor") {
        Some(Value::String(cursor)) => Ok(Some(cursor.clone()).filter(|cursor| !cursor.is_empty())),
        Some(Value::Number(position)) => Ok(Some(position.to_string())),
        Some(Value::Null) => Ok(None),
        _ => Err(()),
    };
    judge.field("AGENT-18", (answer, "next_cursor"), cursor.is_ok(), "a cursor, or null");
    let Some(items) = answer["items"].as_array() else {
        return Page { rows: Vec::new(), whole: None };
    };
    if let Some(limit) = limit(exchange) {
        judge.whole(
            "AGENT-18",
            ("the number of rows", items.len()),
            items.len() <= limit,
            format_args!("at most {limit}"),
        );
    }
    let rows: Vec<_> = items.iter().filter_map(|row| Some((id_of(row)?, row))).collect();
    judge.whole(
        "AGENT-18",
        ("items[].id", Value::Null),
        rows.len() == items.len(),
        "an id on every row",
    );

    let mut chain = match exchange.query("cursor") {
        Some(cursor) => world.chains.get(&chain_key(exchange, cursor)).cloned().unwrap_or_default(),
        None => Chain { began: Some(exchange.span.from), ..Chain::default() },
    };
    for &(id, row) in &rows {
        let is_new = chain.rows.insert(hash(id));
        judge.within(Scope::Row { list: "items", key: "id", value: id.into() }, |judge| {
            judge.field(
                "AGENT-18",
                (row, "id"),
                is_new,
                "only rows that follow those of the pages before",
            );
        });
    }
    // Two chains may share a cursor, and then this one may be the older.
    let is_sound = exchange.has_plain_query()
        && rows.len() == items.len()
        && (exchange.query("limit").is_none() || limit(exchange).is_some());
    chain.began = chain.began.filter(|_| is_sound).map(|began| began.min(exchange.span.from));
    if let Ok(Some(cursor)) = &cursor {
        world.note_cursor(cursor);
        chain.page_ends.extend(items.last().and_then(|row| instant(&row["created_at"])));
        if world.chains.len() >= MAX_CHAINS {
            world.chains.clear();
        }
        if chain.rows.len() <= MAX_RECORDS {
            world.chains.insert(chain_key(exchange, cursor), chain.clone());
        }
    }
    let is_last = cursor == Ok(None) || items.is_empty();
    Page { rows, whole: chain.began.filter(|_| is_last).map(|began| WholeList { began, chain }) }
}

/// Reports a row that a whole list lacks, with the documented defect that would leave it out.
pub fn report_missing(case: &mut Case, clause: Clause, id: &str, defect: Option<&'static str>) {
    case.in_row("items", id, |case| {
        let expected = format_args!("a row for {id} on some page, since it passes the filters");
        let ruling = case.judge.field(clause, (&Value::Null, "id"), false, expected);
        ruling.defect(defect.unwrap_or_default(), defect.is_some());
    });
}

/// The value of a filter, if it is one of these.
pub fn filter<'a>(exchange: &Exchange<'a>, name: &str, words: &[&str]) -> Option<&'a str> {
    exchange.request.query(name).filter(|word| words.contains(word) && exchange.has_plain_query())
}

/// Whether the request has no parameter but these, `limit` and `cursor`.
pub fn has_only(exchange: &Exchange, filters: &[(&str, bool)]) -> bool {
    let is_understood =
        |name: &str| matches!(name, "limit" | "cursor") || filters.contains(&(name, true));
    exchange.raw.query.iter().all(|(name, _)| is_understood(name))
}

fn chain_key(exchange: &Exchange, cursor: &str) -> u64 {
    let mut filters: Vec<_> =
        exchange.raw.query.iter().filter(|(name, _)| name != "limit" && name != "cursor").collect();
    filters.sort();
    let target = &exchange.target;
    hash(&(exchange.raw.caller, target.route, &target.user, &target.agent, filters, cursor))
}
