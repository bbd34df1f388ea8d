use super::prelude::*;

pub fn proofs() -> Vec<Proof> {
    let pages = || on("GET /agents/*/events");
    vec![
        defect("events/kind-filter", "kind-filter-ignored"),
        mutant("events/after", pages().when_query("after").remove("items.0")),
        mutant("events/task-filter", pages().drop_query("task")),
    ]
}
