//! The other reading wherever the vendor's pages allow two, and another choice wherever they are silent.

use serde_json::Value;

use crate::support::mutant::{Mutant, on, refusal};

fn swap_model_codes(body: &mut Value) {
    let error = &mut body["error"];
    if error["code"] == "invalid_model" {
        error["code"] = "invalid_input".into();
    } else if error["details"]["field"].as_str().is_some_and(|field| field.contains("model"))
        && error["message"].to_string().contains("alias")
    {
        error["code"] = "invalid_model".into();
    }
}

fn last_step(field: &mut Value) {
    let step =
        field.as_str().and_then(|path| path.rsplit('.').find(|step| step.parse::<u32>().is_err()));
    *field = step.map(str::to_owned).into();
}

/// The vendor's own sample shows 41,125 micro-USD as 1.2500 credits.
fn as_in_the_sample(credits: &mut Value) {
    if let Some(amount) = credits.as_str().and_then(|text| text.parse::<f64>().ok()) {
        *credits = format!("{:.4}", amount * 1.52).into();
    }
}

pub fn other_readings() -> Mutant {
    let malformed_user = on("* /users/*").when(|request| {
        let id = request.route.rsplit('/').next().unwrap_or_default();
        !matches!(id, "default" | "me") && uuid::Uuid::parse_str(id).is_err()
    });
    let rules = [
        on("POST|PATCH /agents|/agents/*").when_status(400).edit("", swap_model_codes),
        on("POST /agents/*/tasks").replace(
            "error.code",
            "duplicate_idempotency_key",
            "duplicate_request",
        ),
        on("POST /agents/*/tasks").drop_sent("source"),
        on("GET /agents/*/spend")
            .edit("spent_credits", as_in_the_sample)
            .edit("groups.*.credits", as_in_the_sample),
        malformed_user.when_status(404).status(400).set("", refusal("invalid_input")),
        on("* /users/*").replace("error.code", "resource_not_found", "not_found"),
        on("* /**").when_status(400).edit("error.details.field", last_step),
        on("* /webhooks/hooks/*").when_status(401).status(400).set("", refusal("invalid_input")),
        on("* /agents/**|/users/**|/account-kits/**|/webhooks")
            .when_status(401)
            .status(403)
            .set("", refusal("forbidden")),
        on("POST /agents/*/deliverables").when_status(400).when_sent("final", true).status(422),
        on("GET /agents/*/tasks/**").set("**.missed_fires", 0),
    ];
    rules.into_iter().fold(Mutant::default(), Mutant::and)
}
