//! Mutants that make the reference pass for a real deployment.

use serde_json::{Value, json};

use super::json_path;
use super::mutant::{Mutant, on};

/// With no control routes, the harness also takes the model to be real.
pub fn no_control_routes() -> Mutant {
    on("* /_control/**").refuse(404, "resource_not_found")
}

/// A model that takes this long over one short answer, whatever it is asked.
pub fn slow_model_that_ignores_scripts(delay_ms: u64) -> Mutant {
    answering_briefly(delay_ms, |payload| payload.is_null() || payload.get("script").is_some())
}

/// A model that does as it is asked, and takes this long over each turn.
pub fn slow_model(delay_ms: u64) -> Mutant {
    let scripted =
        on("POST /agents/*/tasks").when(|request| request.json["payload"]["script"].is_array());
    let slowed = scripted.request(move |request| {
        json_path::edit(&mut request.json, "payload.script.*", &|turn| {
            let pauses = turn["deltas"].as_u64().unwrap_or(1).max(1);
            turn["delay_ms"] =
                turn["delay_ms"].as_u64().unwrap_or_default().max(delay_ms / pauses).into();
        });
    });
    slowed.and(answering_briefly(delay_ms, Value::is_null))
}

/// Plants a script in each task whose payload `is_replaced`, and hides it in the answers.
fn answering_briefly(delay_ms: u64, is_replaced: fn(&Value) -> bool) -> Mutant {
    let planted = json!({"script": [{"text": "ok, at last", "delay_ms": delay_ms}]});
    on("POST /agents/*/tasks")
        .when(move |request| request.json.is_object() && is_replaced(&request.json["payload"]))
        .set_sent("payload", planted.clone())
        .and(on("* /agents/*/tasks/**").replace("**.payload", planted, Value::Null))
}
