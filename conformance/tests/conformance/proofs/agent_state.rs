use super::prelude::*;
use super::routes::agent;

pub fn proofs() -> Vec<Proof> {
    vec![
        defect(
            "agents/state/running agents/state/braked* agents/state/parked",
            "agent-status-frozen",
        ),
        mutant("agents/state/idle", on("GET /agents").drop_query("status")),
        mutant("agents/state/cleared", agent().set("agent.attention", true)),
        mutant("agents/build/null-*", agent().set("agent.harness_sha256", "c0ffee")),
        mutant("agents/build/stamped", agent().set("agent.harness_sha256", json!(null))),
    ]
}
