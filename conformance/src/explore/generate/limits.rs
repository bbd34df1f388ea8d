//! Steps that go to a limit and just past it, where it can be counted in more than one way.

use serde_json::json;

use super::agent_fields::schedule_entry;
use super::draft::{Draft, StepBuilder};
use super::tasks::some_task;
use super::values::distant_instant;
use crate::setup::merged;

/// Neither the characters of a text nor the bytes of its JSON are its size.
pub fn count_bytes(draft: &mut Draft) {
    let (task, start) = (some_task(draft).id, distant_instant(&draft.dice));
    for (request, field, kb, rest) in [
        ("PATCH", "instructions", 8, json!({})),
        ("POST /tasks", "text", 256, json!({"not_before": start})),
        ("POST /deliverables", "text", 256, json!({"agent_task_id": task, "title": "Long"})),
    ] {
        let character = draft.dice.pick(&["é", "价", "😀", "\"\n", "a\\"]);
        for length in [kb * 1_000 / character.len(), kb * 1_024 / character.len() + 1] {
            let body = merged(rest.clone(), json!({field: character.repeat(length)}));
            draft.add(
                draft.step(request, "Send a text that is about as long as it may be.").body(body),
            );
        }
    }
}

/// A limit is held to the slice that the agent has, and not to the one that the request names or to the default.
pub fn shorten_the_slice(draft: &mut Draft) {
    let short = json!({"sliceWallMs": 240_000, "turnWallMs": 60_000, "toolTimeoutMs": 60_000});
    let long = json!({"sliceWallMs": 840_000});
    for (slice, turn, tool) in [(short, 240_001, 120_001), (long, 840_000, 420_000)] {
        for limits in [slice, json!({"turnWallMs": turn}), json!({"toolTimeoutMs": tool})] {
            draft.add(draft.step("PATCH", "Change a limit.").body(json!({"limits": limits})));
        }
    }
}

/// Only the last item of a list is wrong, or a key whose value is nothing.
pub fn hide_a_flaw(draft: &mut Draft) {
    let (dice, entry) =
        (&draft.dice, merged(schedule_entry(draft, true), json!({"enabled": false})));
    let flaws = [
        json!({"cron": "0 0 0 29 2 *"}),
        json!({"text": ""}),
        json!({"text": "x".repeat(8_193)}),
        json!({"window": "soon"}),
    ];
    let credential = |prefix| format!("{prefix}0aB1cD2eF3gH4iJ5kL6m");
    let unknown = || json!({dice.pick(&["colour", "Name", "toString"]): dice.pick(&[json!(null), json!(null), json!(false), json!("")])});
    let bodies = [
        merged(json!({"instructions": "Be brief."}), unknown()),
        json!({dice.pick(&["limits", "tools"]): unknown()}),
        json!({"delegate_models": ["example/helper-1", dice.pick(&["auto", "anthropic/claude-latest"])]}),
        json!({"connections": ["first", "c".repeat(201)]}),
    ];
    let secrets = ["sk-", "ghp_", "vt_", "xoxb-", "xoxs-"]
        .map(|prefix| json!({"secrets": ["VAULT_ENTRY", credential(prefix)]}));
    let schedules = flaws.map(|flaw| json!({"schedule": [entry, merged(entry.clone(), flaw)]}));
    for body in [&bodies[..], &secrets, &schedules].concat() {
        draft.add(draft.step("PATCH", "Update the agent, with one small flaw.").body(body));
    }
}
