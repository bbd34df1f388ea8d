//! What a report may show of a customer's records. All that is not listed here is withheld.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};
use serde_json::Value;
use url::Url;

use crate::oracle::{Finding, LIMITS};

const WITHHELD: &str = "[withheld]";

/// Those whose own fields are looked at in turn.
#[rustfmt::skip]
const CONTAINERS: &[&str] = &[
    "agent", "task", "deliverable", "items", "groups", "webhooks", "budget", "metered", "by_status", "limits",
    "tools", "web_search", "browser", "sandbox", "storage", "delegation", "connections",
];
/// An event's `data` and an `error` are open, so any other field may be a customer's, and even its name.
#[rustfmt::skip]
const FIELDS_OF_DATA: &[&str] = &[
    "status", "spentMicroUsd", "capMicroUsd", "taskMicroUsd", "maxTaskMicroUsd", "reserveMicroUsd", "costMicroUsd",
    "maxOutputTokens", "reserveSource",
];
const FIELDS_OF_ERRORS: &[&str] =
    &["code", "request_id", "details", "field", "retry_after_ms", "retry_after_seconds"];
/// Those that hold an id, an instant, a figure, a flag or a word of a closed set.
#[rustfmt::skip]
const PLAIN_FIELDS: &[&str] = &[
    "id", "agent_id", "task_id", "agent_task_id", "tenant_user_id", "project_id", "subscription_id", "request_id",
    "status", "source", "mode", "priority", "window", "completion_window", "blocked_reason", "attention", "paused",
    "created_at", "ended_at", "cancel_requested_at", "not_before", "next_wake_at", "last_event_at", "at",
    "turns", "wakes", "missed_fires", "requested", "effective", "unavailable_reason", "active", "secret_set",
    "seq", "kind", "next_cursor", "earliest_seq", "truncated", "final", "bytes", "sha256", "harness_sha256",
    "period", "period_start", "cap_micro_usd", "max_task_micro_usd", "alert_at", "hard",
    "spent_micro_usd", "spent_credits", "billed_credits", "by", "key", "credits", "micro_usd", "calls",
    "unpriced_calls", "available", "authority", "rate_configured",
    "configured", "reachable", "agents", "max_per_user", "deleted", "idle", "running", "blocked", "braked", "stopped",
];
const PARAMETERS: &[&str] =
    &["limit", "cursor", "after", "kind", "task", "status", "source", "since", "by", "paused"];

static QUOTED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#""((?:\\.|[^"\\])*)""#).expect("a valid pattern"));

/// The listed fields of a body, and the names of the others.
pub fn body(value: &Value) -> Value {
    match value {
        Value::Object(fields) => {
            let named = fields.iter().filter(|(name, _)| is_a_word(name));
            named.map(|(name, value)| (name, field(name, value))).collect()
        }
        Value::Array(rows) => rows.iter().map(body).collect(),
        Value::Null | Value::Bool(_) => value.clone(),
        _ => WITHHELD.into(),
    }
}

fn field(name: &str, value: &Value) -> Value {
    let only = |names: &[&str]| match value {
        Value::Object(fields) => {
            let listed = fields.iter().filter(|(name, _)| names.contains(&name.as_str()));
            listed.map(|(name, value)| (name, field(name, value))).collect()
        }
        Value::Null => Value::Null,
        _ => WITHHELD.into(),
    };
    match name {
        "data" => only(FIELDS_OF_DATA),
        "error" | "details" => only(FIELDS_OF_ERRORS),
        _ if CONTAINERS.contains(&name) => body(value),
        _ if is_plain(name) => plain(value),
        _ => WITHHELD.into(),
    }
}

fn is_plain(name: &str) -> bool {
    [PLAIN_FIELDS, FIELDS_OF_DATA, FIELDS_OF_ERRORS].iter().any(|names| names.contains(&name))
        || LIMITS.iter().any(|(limit, _)| *limit == name)
}

/// A faulty deployment may put anything in any field.
fn plain(value: &Value) -> Value {
    match value {
        Value::String(text) if !is_a_word(text) => WITHHELD.into(),
        Value::Array(_) | Value::Object(_) => WITHHELD.into(),
        _ => value.clone(),
    }
}

fn is_a_word(text: &str) -> bool {
    text.len() <= 80
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.:+".contains(&byte))
}

pub fn url(url: &Url) -> Url {
    let mut shown = url.clone();
    _ = (shown.set_username(""), shown.set_password(None));
    shown.set_fragment(None);
    shown.set_query(None);
    for (name, value) in url.query_pairs().filter(|(name, _)| PARAMETERS.contains(&&**name)) {
        let is_plain = is_a_word(&value) || name == "cursor";
        shown.query_pairs_mut().append_pair(&name, if is_plain { &value } else { "withheld" });
    }
    shown
}

/// A finding quotes the field that it is about, as the answer shows it and as it was expected to be.
pub fn finding(mut finding: Finding) -> Finding {
    match finding.cause.path() {
        // The oracle's own words, or a figure.
        None => {
            finding.actual = finding.actual.map(|it| if it.is_string() { it } else { plain(&it) })
        }
        Some(path) => {
            let name = path.rsplit('.').next().unwrap_or(path);
            let is_listed = is_plain(name);
            let shown = |value: Value| if is_listed { plain(&value) } else { field(name, &value) };
            finding.actual = finding.actual.map(shown);
            finding.expected_value =
                finding.expected_value.filter(|it| is_listed && plain(it) == *it);
            let quotes_a_value = |c: char| matches!(c, '"' | '{' | '[') || c.is_ascii_digit();
            if !is_listed && finding.expected.contains(quotes_a_value) {
                "what was sent or shown before, which is withheld"
                    .clone_into(&mut finding.expected);
            }
        }
    }
    let word_or_nothing =
        |quoted: &Captures| if is_a_word(&quoted[1]) { &quoted[0] } else { WITHHELD }.to_owned();
    finding.expected = QUOTED.replace_all(&finding.expected, word_or_nothing).into_owned();
    finding
}
