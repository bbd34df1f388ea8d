use super::prelude::*;

pub fn proofs() -> Vec<Proof> {
    let queues = |status| on("POST /agents/*/tasks").when_status(status).status(202);
    vec![
        defect("errors/bad-cursor/*", "bad-cursor-500"),
        mutant(
            "errors/bad-cursor/*",
            on("GET /agents|/agents/*/deliverables").drop_query("cursor"),
        ),
        defect("errors/call-rate", "rate-limit-envelope"),
        mutant(
            "errors/call-rate",
            on("PATCH /agents/*").when_status(429).set("error.details.retry_after_ms", 600),
        ),
        mutant(
            "errors/not-found-code",
            on("GET /agents/*").replace("error.code", "resource_not_found", "no_such_agent"),
        ),
        mutant("errors/unreachable/send", queues(503)),
        mutant(
            "errors/unreachable/spend",
            on("GET /agents/*/spend").answer(200, json!({"spent_micro_usd": 0})),
        ),
        mutant(
            "errors/not-configured",
            on("POST /agents/*/tasks").after(1).when_status(409).status(202),
        ),
        mutant("errors/not-configured", on("PATCH /agents/*").after(1).answer(200, json!({}))),
        mutant("errors/empty-balance/*", queues(402)),
    ]
}
