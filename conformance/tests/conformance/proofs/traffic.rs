use super::prelude::*;

pub fn proofs() -> Vec<Proof> {
    let missing = || on("GET /agents/*").when_status(404);
    let secret = "whsec_shown_again";
    vec![
        mutant("traffic/error-envelope", missing().remove("error.request_id")),
        mutant("traffic/no-server-error", missing().status(500).set("", refusal("internal_error"))),
        defect("traffic/rate-limit-envelope", "rate-limit-envelope"),
        mutant(
            "traffic/secrets-shown-once",
            on("POST|GET /agents/*/webhooks").set("secret", json!(secret)),
        )
        .on_clause("HOOK-2"),
    ]
}
