//! Sending a task, and what an idempotency key makes of a second send.

use serde_json::{Value, json};

use super::case::Case;
use super::{access, control, task_record};
use crate::oracle::demand::{Demand, Form};
use crate::oracle::history::Effect;
use crate::oracle::json::{compact, hash, id_of, instant, same, unwrapped};
use crate::oracle::judge::{Clause, Shape};
use crate::oracle::requests::task::{idempotency_key, not_before};
use crate::oracle::state::{Holder, KeyUse, KnownTask, OpenSend, Origin};

const CONFLICT: Form = Form::Coded(409, &["duplicate_idempotency_key", "duplicate_request"]);

#[derive(PartialEq)]
enum Likeness {
    Same,
    Different,
    /// They differ in spelling alone, such as a default that one leaves out.
    Unclear,
}

fn key(case: &Case) -> Option<u64> {
    idempotency_key(&case.exchange.body).map(hash)
}

fn key_use<'a>(case: &'a Case) -> Option<&'a KeyUse> {
    case.agent.board.keys.get(&key(case)?)
}

/// The other sends under the same key whose outcome is not known.
fn rivals<'a>(case: &'a Case) -> impl Iterator<Item = &'a OpenSend> {
    let (key, call) = (key(case), case.exchange.id);
    case.agent
        .board
        .open_sends
        .iter()
        .filter(move |send| key.is_some() && send.key == key && send.call != call)
}

/// Small enough to keep.
fn kept_body(body: &Value) -> Value {
    body.as_object().into_iter().flatten().map(|(key, value)| (key, compact(value))).collect()
}

fn likeness(case: &Case, first: &Value) -> Likeness {
    let second = &kept_body(&case.exchange.body);
    let differs = |key: &str, default: Value| {
        let [a, b] = [first, second]
            .map(|body| body.get(key).filter(|it| !it.is_null()).unwrap_or(&default));
        !same(a, b)
    };
    let is_chosen = |key: &str, word: &str| (first[key] == word) != (second[key] == word);
    let window_differs = match (&first["window"], &second["window"]) {
        (Value::Null, named) | (named, Value::Null) => {
            !named.is_null()
                && !case.agent.setting("completion_window").may_be(case.exchange.ever(), named)
        }
        (a, b) => a != b,
    };
    let starts =
        [first, second].map(|body| not_before(body).instant().map(|it| it.timestamp_millis()));
    let is_left_out = first["not_before"].is_null() || second["not_before"].is_null();
    if same(first, second) {
        Likeness::Same
    } else if differs("text", Value::Null)
        || differs("payload", json!({}))
        || differs("metadata", json!({}))
        || is_chosen("mode", "ask")
        || is_chosen("priority", "low")
        || window_differs
        || starts[0] != starts[1] && (is_left_out || !starts.contains(&None))
    {
        Likeness::Different
    } else {
        Likeness::Unclear
    }
}

pub fn begin(case: &mut Case) {
    let (exchange, key) = (case.exchange, key(case));
    case.agent.begin_work(&exchange, not_before(&exchange.body).instant(), false);
    if key_use(case).is_none() {
        let send = OpenSend {
            call: exchange.id,
            sent: exchange.span.from,
            key,
            body: kept_body(&exchange.body),
        };
        case.agent.board.open_sends.push(send);
    }
    if let Some(key) = key {
        let first = case.world.key_agents.entry(key).or_insert_with(|| case.agent.id.clone());
        if *first != case.agent.id {
            first.clear();
        }
    }
}

/// The scope of a key is not documented.
fn key_is_shared(case: &Case) -> bool {
    key(case).is_some_and(|key| {
        case.world.key_agents.get(&key) != Some(&case.agent.id) || !case.agent.was_made_in_sight
    })
}

pub fn review(case: &mut Case, demand: &mut Demand) {
    let exchange = case.exchange;
    let Some(first) = key_use(case) else {
        if rivals(case).next().is_none() && !key_is_shared(case) {
            control::review_new_work(case, demand);
        }
        return demand.open_if(
            exchange.status == 409 && (key_is_shared(case) || rivals(case).next().is_some()),
        );
    };
    match likeness(case, &first.body) {
        // Whether a send may be refused while its twin is under way is not documented.
        Likeness::Same => demand.open_if(first.answered > exchange.span.from),
        Likeness::Unclear => demand.open_if(true),
        Likeness::Different => {
            let is_the_first =
                exchange.is_stream || unwrapped(exchange.json, "task")["id"] == *first.task;
            let refusal = demand.refuse("TASK-8", CONFLICT, "the key was used with another body");
            refusal.defect("idempotency-body-ignored", is_the_first);
        }
    }
}

/// The clause that promises success, and the status that it names.
pub fn promise(case: &Case) -> (Clause, Option<u16>) {
    if case.exchange.wants_a_stream() {
        ("TASK-14", None)
    } else if key_use(case).is_some() || rivals(case).next().is_some() || key_is_shared(case) {
        ("TASK-7", None)
    } else {
        ("TASK-1", Some(202))
    }
}

pub fn end(case: &mut Case, demand: &Demand) {
    let exchange = case.exchange;
    case.agent.end_work(&exchange);
    if exchange.effect() == Effect::Refused {
        case.agent.board.open_sends.retain(|send| send.call != exchange.id);
    }
    if exchange.is_success() && exchange.wants_a_stream() {
        case.judge.whole(
            "TASK-14",
            ("the answer", "no stream"),
            exchange.is_stream,
            "an event stream",
        );
    }
    let record = unwrapped(exchange.json, "task");
    if !access::is_readable(case) || !case.judge.shapes(record, &[("id", Shape::Text, "TASK-5")]) {
        return;
    }
    let Some(id) = id_of(record) else { return };
    let Some(is_new) = accept(case, demand, id, (record, "id")) else { return };
    if is_new {
        case.judge.is("TASK-5", (record, "status"), "queued", "since it has just been accepted");
        let is_now =
            instant(&record["created_at"]).is_some_and(|created| exchange.clock.holds(created));
        case.judge.field("TASK-5", (record, "created_at"), is_now, "the time of the request");
    }
    task_record::read(case, id, record);
}

/// Takes in that the send was answered with this task. Says whether the send surely made it, or None if the task is not
/// this agent's.
pub fn accept(case: &mut Case, demand: &Demand, id: &str, field: (&Value, &str)) -> Option<bool> {
    let (exchange, key) = (case.exchange, key(case));
    let has_an_odd_key = key.is_none() && !exchange.body["idempotency_key"].is_null();
    let holder = case.holder(id);
    if holder.is_another() {
        let holds = holder == Holder::Sibling && (has_an_odd_key || key_is_shared(case));
        case.judge.field("AUTH-4", field, holds, "no task of another agent's");
        return None;
    }
    let first = key_use(case).map(|first| (first.task.clone(), likeness(case, &first.body)));
    if let Some((first, likeness)) = &first {
        let holds = first == id || *likeness == Likeness::Different;
        case.judge
            .field(
                "TASK-7",
                field,
                holds,
                format_args!("{first}, the task that the key first gave"),
            )
            .expecting(first.as_str());
    }
    let is_contested = rivals(case).any(|rival| likeness(case, &rival.body) != Likeness::Same);
    let earliest = rivals(case).map(|rival| rival.sent).min();
    let is_new = earliest.is_none() && !has_an_odd_key && !key_is_shared(case);
    let board = &mut case.agent.board;
    board.open_sends.retain(|send| send.call != exchange.id && (key.is_none() || send.key != key));
    // In shared traffic, a list may have shown the task before this answer came, and another client may have the key.
    let is_shared = case.world.is_shared;
    let is_of_this_send = |task: &KnownTask| {
        task.origin == Origin::OpenSend
            || is_shared && task.origin == Origin::Other && task.made.to > exchange.span.from
    };
    if board.tasks.get(id).is_some_and(|task| !is_of_this_send(task)) {
        let holds = first.is_some() || has_an_odd_key || is_shared && key.is_some();
        case.judge.field("TASK-7", field, holds, "a new task, since no key was repeated");
        return Some(false);
    }
    if let Some(key) = key {
        let first = || KeyUse {
            task: id.to_owned(),
            body: kept_body(&exchange.body),
            answered: exchange.span.to,
        };
        board.keys.entry(key).or_insert_with(first);
    }

    let mut task = board.tasks.remove(id).unwrap_or_default();
    task.made = exchange.span.since(earliest.unwrap_or(exchange.span.to).min(exchange.span.from));
    task.origin = Origin::Other;
    if !is_contested && !has_an_odd_key && (case.agent.was_made_in_sight || is_shared) || is_new {
        note_inputs(case, demand, &mut task);
    }
    case.world.note_holder(id, case.agent);
    case.agent.keep_task(id, task);
    if !case.activity().may_be_working {
        let queued = case.agent.board.tasks.values_mut().filter(|task| task.ending.is_none());
        queued.for_each(|task| task.held_until = exchange.span.to);
    }

    Some(is_new)
}

fn note_inputs(case: &Case, demand: &Demand, task: &mut KnownTask) {
    let body = &case.exchange.body;
    let nothing = || vec![Value::Null, json!({})];
    let inherited = case.agent.possible("completion_window", task.made).unwrap_or_default();
    for (name, defaults) in [
        ("text", Vec::new()),
        ("payload", nothing()),
        ("metadata", nothing()),
        ("mode", vec!["act".into()]),
        ("priority", vec!["normal".into()]),
        ("window", inherited),
    ] {
        match &body[name] {
            _ if demand.faults(name) || !body.is_object() => {}
            Value::Null => task.set_input(name, defaults),
            sent => task.set_input(name, [compact(sent)]),
        }
    }
    task.set_input("source", ["api".into()]);
    task.not_before = not_before(body).instant();
    task.is_due_at_once = body.is_object() && body["not_before"].is_null();
    task.origin = Origin::Send {
        names_a_window: !body["window"].is_null(),
        window_is_standard: body["window"] == "standard",
    };
}
