use super::prelude::*;

pub fn proofs() -> Vec<Proof> {
    let callback = || on("POST /callback");
    let missigned = || callback().request(|request| request.set_header("x-naive-signature", "00"));
    vec![
        mutant(
            "notifications/event-types",
            on("GET /webhooks/event-types")
                .rows("*", |types| types.push(json!("agent.budget_alert"))),
        ),
        mutant("notifications/subscribe", on("POST /webhooks").remove("eventTypes")),
        mutant("notifications/unsubscribe", on("DELETE /webhooks/*").answer(200, json!({}))),
        mutant("notifications/test", on("POST /webhooks/*/test").refuse(404, "not_found")),
        mutant(
            "notifications/test notifications/job-complete notifications/budget-reached",
            missigned(),
        )
        .on_clause("NOTIFY-2"),
        mutant(
            "notifications/job-complete notifications/budget-reached",
            callback().drop_header("x-naive-event"),
        ),
        mutant("notifications/retry", missigned().after(1)),
        mutant("notifications/job-complete", on("DELETE /webhooks/*").answer(200, json!({})))
            .on_clause("NOTIFY-1"),
        mutant(
            "notifications/retry",
            on("POST /webhooks").set_sent("eventTypes", json!(["agent.job_complete"])),
        ),
    ]
}
