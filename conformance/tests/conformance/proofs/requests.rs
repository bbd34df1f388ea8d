//! The rows of the request tables, a family at a time.

use serde_json::Value;

use super::prelude::*;
use crate::support::json_path;
use crate::support::mutant::Mutant;

/// Spoils every value that a record shows but its id, as a deployment would that stored something else.
fn misremembers(route: &str, record: &str) -> Mutant {
    on(route).edit(record, |record| {
        let id = record["id"].take();
        json_path::edit(record, "**", &|value| {
            if !value.is_object() && !value.is_array() {
                *value = "forgotten".into();
            }
        });
        record["id"] = id;
    })
}

pub fn proofs() -> Vec<Proof> {
    let bodies = || on("POST|PATCH /agents|/agents/*|/agents/*/tasks|/agents/*/deliverables");
    let refusals = || bodies().when_status(400);
    let unlisted = || {
        refusals().edit("error", |error| {
            let field = error["details"]["field"].take();
            *error = refusal("invalid_input")["error"].take();
            error["details"] = json!({"field": field});
        })
    };
    vec![
        mutant("*/post/refuses/* */patch/refuses/* deliverables/body/refuses/*", refusals().status(201)),
mutant("*/body/refuses/text-* */body/refuses/unknown-key-* */body/refuses/window-*", refusals().status(202)),
mutant("tasks/body/refuses/not-before-number", refusals().when(|request| request.json["not_before"].is_number()).status(202)),
        mutant("tasks/body/refuses/source-*", refusals().response(|request, response| {
            (response.status, response.json) = (202, json!({"task": request.json}));
        })),
        mutant("agents/post/accepts/* schedules/post/accepts/*", misremembers("GET /agents/*", "agent")),
        mutant("agents/patch/accepts/* schedules/patch/accepts/*", on("PATCH /agents/*").answer(200, json!({}))),
        mutant("tasks/body/accepts/text-* tasks/body/accepts/field-* tasks/body/accepts/mode-* tasks/body/accepts/priority-*", misremembers("GET /agents/*/tasks/*", "task")),
        mutant("tasks/body/accepts/window-*", refuses_any("window")),
        mutant("tasks/body/accepts/idempotency-key-*", refuses_any("idempotency_key")),
        mutant("tasks/body/accepts/not-before-*", on("POST /agents/*/tasks").when(|request| request.json["not_before"] != "2099-01-01T00:00:00Z").refuse(400, "invalid_input")),
        mutant("deliverables/body/accepts/kind-*", misremembers("GET /agents/*/deliverables/*", "deliverable")),
        mutant("deliverables/body/accepts/text-longest", bodies().when_sent("bytes", 256_000).refuse(400, "invalid_input")),
        // A refusal for another reason is no pass.
        mutant("agents/*/refuses/name-* agents/*/refuses/period-* schedules/*/refuses/cron-* tasks/body/refuses/mode-*", refusals().set("error.details.field", "model")).on_clause("ERR-2"),
        mutant("*/refuses/window-* tasks/body/refuses/mode-* tasks/body/refuses/priority-*", unlisted()).on_clause("ERR-2"),
        mutant("tasks/body/refuses/window-*", refusals().remove("error.details.allowed")).on_clause("ERR-2"),
        mutant("agents/*/refuses/unknown-key-in-* agents/*/refuses/unknown-key-at-*", unlisted()),
        mutant("*/refuses/unknown-key-*", refusals().set("", refusal("invalid_input"))),
        defect("tasks/body/refuses/mode-*", "mode-coerced"),
        defect("tasks/body/refuses/priority-*", "priority-coerced"),
        defect("tasks/body/refuses/not-before-no*", "not-before-dropped"),
        defect("agents/*/refuses/tool-string-*", "tool-string-truthy"),
        defect("agents/*/refuses/sandbox-workspace-id", "sandbox-pin-accepted"),
    ]
}

/// Refuses every task that has this field.
fn refuses_any(field: &'static str) -> Mutant {
    on("POST /agents/*/tasks")
        .when(move |request| request.json[field] != Value::Null)
        .refuse(400, "invalid_input")
}
