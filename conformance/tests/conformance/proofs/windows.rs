use serde_json::Value;

use super::prelude::*;
use super::routes::{board, configured, log, relabelled, sending, task};

pub fn proofs() -> Vec<Proof> {
    let of_the_task =
        |event: &mut Value| event["data"]["strategy"]["batchHint"] = event["seq"].clone();
    let newest_first = |events: &mut Vec<Value>| {
        let delivered = |event: &Value| event["kind"] == "delivered";
        if let Some((first, last)) =
            events.iter().position(delivered).zip(events.iter().rposition(delivered))
        {
            events.swap(first, last);
        }
    };
    vec![
        defect(
            "windows/matrix/standard-on-asap windows/matrix/standard-on-flex",
            "standard-window-replaced",
        ),
        defect("windows/matrix/standard-*", "standard-window-narrowed"),
        mutant("windows/matrix/asap-*", sending().set_sent("window", "flex")),
        mutant("windows/matrix/flex-*", sending().set_sent("window", "asap")),
        defect(
            "windows/inherited/standard windows/inherited/flex windows/inherited/after-update",
            "window-not-inherited",
        ),
        mutant("windows/inherited/asap", sending().set_sent("window", "flex")),
        mutant(
            "windows/inherited/after-update",
            on("PATCH /agents/*").drop_sent("completion_window"),
        ),
        defect("windows/gate/*", "window-gate-bypassed"),
        mutant("windows/gate/flex", task().set("task.error", "Something went wrong.")),
        mutant("windows/served/*", configured("model", "vendor/other-1")),
        mutant(
            "windows/price/*-is-cheaper",
            task()
                .set("task.spent_micro_usd", 12_000)
                .and(board().set("items.*.spent_micro_usd", 12_000)),
        ),
        // Billed as `asap`, under the name of the window that was asked for.
        mutant(
            "windows/price/*-rate windows/price/not-the-agents",
            sending()
                .when(|request| request.json.get("payload").is_some())
                .set_sent("window", "asap"),
        ),
        mutant("windows/strategy/declared-first", log().drop_events("declared")),
        mutant("windows/strategy/not-the-tasks", log().events("declared", of_the_task)),
        mutant(
            "windows/strategy/standard windows/strategy/flex windows/width/flex",
            configured("completion_window", "asap"),
        ),
        mutant(
            "windows/width/asap windows/width/standard",
            relabelled("subagent_finished", "note"),
        ),
        mutant("windows/transcript/order", log().rows("items", newest_first)),
        mutant(
            "windows/transcript/grows windows/transcript/resent-whole",
            log().set_in_events("usage", "data.inputTokens", 10_000),
        ),
    ]
}
