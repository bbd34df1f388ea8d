use std::sync::Arc;

use parking_lot::Mutex;

use super::prelude::*;
use crate::support::mutant::Mutant;

pub fn proofs() -> Vec<Proof> {
    let (mint, deliver) = (|| on("POST /agents/*/webhooks"), || on("POST /webhooks/hooks/*"));
    let reserialises = deliver().request(|request| request.body = request.json.to_string().into());
    vec![
        mutant("hooks/create/record", mint().remove("subscription_id")),
        defect("hooks/create/routable", "webhook-url-unroutable"),
        mutant("hooks/create/no-ingress", mint().when_status(501).status(201)),
        mutant("hooks/list", on("GET /agents/*/webhooks").remove("webhooks.*.secret_set")),
        mutant("hooks/revoke/twice", on("DELETE /agents/*/webhooks/*").status(200)),
        mutant(
            "hooks/revoke/like-unknown",
            on("DELETE /agents/*/webhooks/*").answer(200, json!({})),
        ),
        mutant("hooks/verifies/*", deliver().refuse(401, "unauthorized")),
        mutant("hooks/verifies/exact-bytes", reserialises),
        mutant("hooks/refuses/*", deliver().when_status(401).status(202)),
        mutant("hooks/refuses/*", makes_a_task_everywhere()),
        defect("hooks/task/source", "source-always-api"),
        mutant(
            "hooks/task/content",
            on("GET /agents/*/tasks/*").remove("task.metadata.trigger_subscription_id"),
        ),
        mutant("hooks/task/one-agent hooks/task/two-hooks", makes_a_task_everywhere()),
    ]
}

/// Each board shows one more task for every delivery, whatever its answer was.
fn makes_a_task_everywhere() -> Mutant {
    let delivered = Arc::new(Mutex::new(Vec::new()));
    let noted = Arc::clone(&delivered);
    let task =
        |body: &serde_json::Value| json!({"id": format!("0-{}", body["number"]), "payload": body});
    on("POST /webhooks/hooks/*").request(move |request| noted.lock().push(task(&request.json))).and(
        on("GET /agents/*/tasks")
            .rows("items", move |tasks| tasks.extend(delivered.lock().clone())),
    )
}
