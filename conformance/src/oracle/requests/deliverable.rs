//! The rules for a manifest and for the request of an upload.

use serde_json::Value;

use super::fields::{has_other_keys, is_plain_word};
use crate::oracle::demand::{Demand, Form};
use crate::oracle::vocabulary::DELIVERABLE_KINDS;

const CARRIERS: [&str; 3] = ["text", "storage_key", "no_artifact_reason"];
const OTHER_KEYS: [&str; 6] = ["agent_task_id", "title", "kind", "bytes", "final", "summary"];
/// An MB may be a million bytes or 2^20.
const SURELY_ALLOWED_BYTES: u64 = 25_000_000;
const MOST_BYTES: f64 = (25 << 20) as f64;

pub fn review_manifest(body: &Value, demand: &mut Demand) {
    if let Some(mut kind) = demand.optional(body, "kind", "DELIV-1") {
        kind.one_of(&DELIVERABLE_KINDS);
    }
    if let Some(mut field) = demand.optional(body, "text", "DELIV-4")
        && let Some(text) = field.value.as_str()
    {
        field.at_most_kb(text, 256).map(|refusal| refusal.in_form(Form::Any));
    }
    let carriers = CARRIERS.iter().filter(|&&key| !body[key].is_null()).count();
    if body["final"] == true && carriers == 0 {
        demand.refuse("DELIV-3", Form::Any, "a final deliverable needs an artifact or a reason");
    }
    if body["bytes"].as_f64() > Some(MOST_BYTES) && body["storage_key"].is_string() {
        demand.invalid("DELIV-4", "bytes", "is over 25 MB").in_form(Form::Any);
    }

    let is_text = |key: &str, most: usize| {
        body[key].as_str().is_some_and(|text| !text.trim().is_empty() && text.len() <= most)
    };
    let has_its_artifact = is_text("text", usize::MAX)
        && body["bytes"] == body["text"].as_str().map_or(0, str::len)
        || is_text("storage_key", usize::MAX) && is_allowed_size(&body["bytes"])
        || is_text("no_artifact_reason", 200)
            && body["final"] == true
            && body.get("bytes").is_none();
    let is_plain = carriers == 1
        && has_its_artifact
        && is_text("title", 200)
        && is_text("agent_task_id", usize::MAX)
        && (body.get("summary").is_none() || is_text("summary", 200))
        && body.get("final").is_none_or(Value::is_boolean)
        && CARRIERS.iter().all(|&key| body.get(key) != Some(&Value::Null))
        && !has_other_keys(body, &[&CARRIERS[..], &OTHER_KEYS].concat());
    demand.open_if(!is_plain);
}

/// The limit on size may be applied to the upload or to the manifest.
pub fn review_upload(body: &Value, demand: &mut Demand) {
    demand.open_if(
        !is_plain_word(&body["filename"], "._-")
            || body["filename"].as_str().is_some_and(|name| name.starts_with('.'))
            || !is_plain_word(&body["content_type"], "/+.-")
            || !is_allowed_size(&body["bytes"])
            || has_other_keys(body, &["filename", "content_type", "bytes"]),
    );
}

fn is_allowed_size(bytes: &Value) -> bool {
    bytes.as_u64().is_some_and(|bytes| (1..=SURELY_ALLOWED_BYTES).contains(&bytes))
}
