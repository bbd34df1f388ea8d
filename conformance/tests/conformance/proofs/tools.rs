use serde_json::Value;

use super::prelude::*;
use super::routes::{configured, log, relabelled, spend};
use crate::support::mutant::Mutant;

pub fn proofs() -> Vec<Proof> {
    [offered(), delegation(), deliveries()].into_iter().flatten().collect()
}

fn offering(tools: &[&str]) -> Mutant {
    log().set_in_events("tools_offered", "data.tools", tools)
}

fn offered() -> Vec<Proof> {
    let toggles = "tools/offered/web-search tools/offered/browser tools/offered/connections tools/offered/sandbox";
    let claimed = on("POST /agents").set("agent.tools.*.effective", true);
    // The checks that would name the documented defect see the truth, or they would hide these.
    let unasked = |tool| offering(&[tool]).and(claimed.clone().when_sent("tools.browser", true));
    vec![
        defect("tools/offered/web-search", "phantom-tools-offered"),
        mutant(toggles, offering(&["web_read", "browser", "connection_call", "read"])),
        mutant(toggles, claimed.clone()).on_clause("TASK-18"),
        mutant("tools/offered/unrequested tools/offered/kit-narrows", unasked("web_search")),
        mutant("tools/offered/deliver", offering(&["message_user"])),
        mutant("tools/offered/ask", offering(&["bash"])),
        mutant("tools/offered/ask", offering(&["edit"])),
    ]
}

fn delegation() -> Vec<Proof> {
    let dearer = |spent: &mut Value| *spent = json!(spent.as_i64().map(|spent| spent + 12_000));
    vec![
        mutant(
            "tools/delegate/no-models tools/delegate/toggle-alone",
            configured("delegate_models", ["vendor/other-1"]),
        ),
        mutant(
            "tools/delegate/toggle-off tools/delegate/standard",
            configured("delegate_models", json!([])),
        ),
        mutant("tools/delegate/flex", offering(&["delegate"])),
        mutant("tools/delegate/events", log().drop_events("subagent_finished")),
        mutant("tools/delegate/spend", spend().edit("groups.0.micro_usd", dearer)),
        mutant(
            "tools/delegate/listed-model",
            configured("delegate_models", ["conformance/listed-1", "conformance/stranger-1"]),
        ),
        mutant("tools/delegate/depth", configured("limits.maxDepth", 2)),
    ]
}

fn deliveries() -> Vec<Proof> {
    let listing = || on("GET /agents/*/deliverables");
    vec![
        defect("deliverables/inline/listed", "inline-delivery-unrecorded"),
        defect(
            "deliverables/model-kind/chosen deliverables/model-kind/all-nine",
            "deliverable-kind-dropped",
        ),
        mutant("deliverables/inline/logged", relabelled("delivered", "note")),
        mutant("deliverables/inline/final", listing().set("items.*.final", false)),
        mutant(
            "deliverables/model-kind/unnamed deliverables/model-kind/unknown",
            listing().replace("items.*.kind", "other", "doc"),
        ),
    ]
}
