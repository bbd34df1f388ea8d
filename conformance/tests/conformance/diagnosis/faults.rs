//! Faults that the vendor has not documented, each of which many checks meet.

use serde_json::{Value, json};

use crate::support::mutant::{Mutant, on};
use crate::support::wire::Request;

pub fn named(name: &str) -> Mutant {
    let (anything, of_agents) = (|| on("* /**"), || on("* /agents|/agents/*"));
    let is_a_page = |request: &Request| request.header("accept") != Some("text/event-stream");
    match name {
        "after-inclusive-on-pages" => log_shifted_by(-1).when(is_a_page),
        "after-inclusive" => log_shifted_by(-1),
        "after-skips-one" => log_shifted_by(1),
        "after-ignored" => on("GET /agents/*/events").drop_query("after"),
        "last-event-id-ignored" => on("GET /agents/*/events").drop_header("last-event-id"),
        "log-limit-ignored" => on("GET /agents/*/events").drop_query("limit"),
        "cursor-ignored" => {
            on("GET /agents|/agents/*/tasks|/agents/*/deliverables").drop_query("cursor")
        }
        "board-has-no-cursor" => on("GET /agents/*/tasks").set("next_cursor", Value::Null),
        "create-answers-200" => on("POST /agents").when_status(201).status(200),
        "create-500" => on("POST /agents").refuse(500, "internal_error"),
        "send-answers-200" => on("POST /agents/*/tasks").when_status(202).status(200),
        "send-500" => on("POST /agents/*/tasks").refuse(500, "internal_error"),
        "task-not-found" => on("GET /agents/*/tasks/*").refuse(404, "not_found"),
        "pause-ignored" => {
            on("PATCH /agents/*").when_sent("paused", true).set_sent("paused", false)
        }
        "cancel-ignored" => on("POST /agents/*/tasks/*/cancel").request(|request| {
            request.path.truncate(request.path.len() - "/cancel".len());
            request.method = "GET".to_owned();
        }),
        "no-request-id" => anything().remove("error.request_id"),
        "no-details" => anything().when_status(400).remove("error.details"),
        "no-envelope" => anything().response(|_, response| {
            if let Some(error) =
                response.json.get("error").filter(|_| matches!(response.status, 400..429))
            {
                response.json = json!({"message": error["message"]});
            }
        }),
        "422-for-400" => anything().when_status(400).status(422),
        "other-code" => anything().replace("error.code", "invalid_input", "bad_request"),
        "403-for-404" => anything().when_status(404).status(403),
        "priority-always-normal" => anything().replace("task.priority", "low", "normal").replace(
            "items.*.priority",
            "low",
            "normal",
        ),
        "no-created-at" => {
            on("* /agents/*/tasks/**").remove("task.created_at").remove("items.*.created_at")
        }
        "done-renamed" => on("GET /agents/*/tasks/**")
            .replace("task.status", "done", "completed")
            .replace("items.*.status", "done", "completed"),
        "window-dropped" => on("POST /agents/*/tasks").drop_sent("window"),
        "limits-missing" => of_agents().remove("agent.limits").remove("items.*.limits"),
        "no-usage-events" => on("* /agents/*/events|/agents/*/tasks").drop_events("usage"),
        "no-tools-offered" => {
            on("GET /agents/*/events").set_in_events("tools_offered", "kind", "tools")
        }
        "meter-doubled" => on("GET /agents/*/spend").edit("spent_micro_usd", |spent| {
            *spent = (spent.as_i64().unwrap_or_default() * 2).into();
        }),
        "long-name-accepted" => on("POST|PATCH /agents|/agents/*")
            .when(|request| request.json["name"].as_str().is_some_and(|name| name.len() > 150))
            .set_sent("name", "short"),
        "bad-mode-refused-as-text" => {
            on("POST /agents/*/tasks").replace("error.details.field", "mode", "text")
        }
        _ => panic!("there is no fault {name}"),
    }
}

fn log_shifted_by(shift: i64) -> Mutant {
    on("GET /agents/*/events").request(move |request| {
        let shifted =
            |position: &str| Some((position.parse::<i64>().ok()? + shift).max(0).to_string());
        for (_, after) in request.queries.iter_mut().filter(|(name, _)| name == "after") {
            *after = shifted(after).unwrap_or(after.clone());
        }
        if let Some(position) = request.header("last-event-id").and_then(shifted) {
            request.set_header("last-event-id", &position);
        }
    })
}
