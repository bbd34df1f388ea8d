//! Other shapes for answers: extra fields, bare records, other messages, page sizes, list order and framing.

use serde_json::{Value, json};

use crate::support::mutant::{Mutant, on};
use crate::support::wire::Frame;

const LISTS: &str = "GET /agents|/agents/*/tasks|/agents/*/deliverables";

/// An extra field, and the others in reverse.
fn pad(record: &mut Value) {
    if let Some(fields) = record.as_object_mut() {
        fields.insert("x_vendor".to_owned(), json!({"shard": 7}));
        *fields = std::mem::take(fields).into_iter().rev().collect();
    }
}

fn unwrap(body: &mut Value) {
    if let Some(record) =
        ["agent", "task"].into_iter().find_map(|wrapper| body.get(wrapper).cloned())
    {
        *body = record;
    }
}

fn error_as_text(error: &mut Value) {
    if let Some(fields) = error.as_object() {
        let parts: Vec<_> = fields.iter().map(|(name, value)| format!("{name}={value}")).collect();
        *error = parts.join("; ").replace('"', "").into();
    }
}

/// An event is documented to have `seq`, `kind` and `data` alone.
fn strip_event(event: &mut Value) {
    event.as_object_mut().unwrap().retain(|field, _| !matches!(field.as_str(), "task_id" | "at"));
    pad(&mut event["data"]);
}

pub fn other_shapes() -> Mutant {
    let unlimited = |pattern, size| {
        on(pattern).when(|request| request.query("limit").is_none()).set_query("limit", size)
    };
    let api = || on("* /**").when(|request| request.path.starts_with("/v1/"));
    let padded = [
        "",
        "agent",
        "task",
        "deliverable",
        "items.*",
        "webhooks.*",
        "groups.*",
        "error",
        "error.details",
    ]
    .into_iter()
    .fold(api(), |mutant, path| mutant.edit(path, pad));
    let task_errors =
        |status| on("* /agents/*/tasks/**").when_status(status).edit("**.error", error_as_text);
    let bare = |pattern| on(pattern).edit("", unwrap);
    let paged = |request: &crate::support::wire::Request| {
        request.header("accept") != Some("text/event-stream")
    };

    task_errors(200)
        .and(task_errors(202))
        .and(bare("GET|PATCH /agents/*|/agents/*/tasks/*"))
        .and(bare("POST /agents/*/tasks/*/*"))
        .and(
            on("POST /agents/*/deliverables")
                .when_status(201)
                .edit("", |body| *body = body["deliverable"].take()),
        )
        .and(on("* /agents/*/events|/agents/*/tasks").events("*", strip_event))
        .and(api().edit("error.message", |text| {
            *text = format!("No can do ({}).", text.as_str().unwrap_or_default()).into()
        }))
        .and(api().remove("error.hint").edit("error.request_id", |id| *id = "r-1".into()))
        .and(api().response(|_, response| drop(response.headers.remove("retry-after"))))
        .and(unlimited(LISTS, 3))
        .and(unlimited("GET /agents/*/events", 250).when(paged))
        .and(on(LISTS).rows("items", |rows| rows.reverse()))
        .and(
            on("GET /users|/account-kits|/webhooks|/agents/*/webhooks|/agents/*/spend")
                .rows("*", |rows| rows.reverse()),
        )
        .and(padded)
}

/// CRLF, comments, no name on an event's frame, no space after a colon, and data on several lines.
pub fn odd_framing() -> Mutant {
    on("* /agents/*/events|/agents/*/tasks").framing(
        "\u{feff}retry: 10\r\n\r\n",
        |Frame { event, id, data }| {
            let name = data.get("seq").is_none().then(|| format!("event:{event}"));
            let pretty = format!("{data:#}");
            let lines = pretty.lines().map(|line| format!("data:{line}"));
            let fields = lines
                .chain([": between".to_owned()])
                .chain(name)
                .chain(id.iter().map(|id| format!("id:{id}")));
            fields.map(|line| line + "\r\n").collect::<String>() + "\r\n"
        },
    )
}
