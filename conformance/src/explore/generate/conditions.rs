//! Steps that use the control routes, on the second child project.

use agents_fixtures::Step;
use serde_json::json;

use super::draft::{Draft, PlannedCaller, StepBuilder};
use super::hooks;
use super::strangers::try_some_routes;
use super::tasks::{await_rest, read_board, send_body, some_task};

pub fn control(request: &str, say: &str) -> Step {
    Step { control: true, ..Draft::step_below("/_control/users", request, say) }
}

/// Sends and reads the same before, during and after each outage.
pub fn go_through_outages(draft: &mut Draft) {
    let set = |say, conditions| control("PATCH $user2", say).body(conditions);
    let losing = format!("POST $user2/agents/{}/lose-configuration", draft.agent().id);
    let same_name = json!({"name": draft.agent().sent["name"]});
    let outages = [
        [
            set("Cut the runtime off.", json!({"runtime": "unreachable"})),
            set("Bring it back.", json!({"runtime": "reachable"})),
        ],
        [
            set("Empty the balance.", json!({"balance_micro_usd": 0})),
            set("Fill it.", json!({"balance_micro_usd": null})),
        ],
        [
            control(&losing, "Lose the agent's configuration."),
            draft.step("PATCH", "Restore it.").body(same_name),
        ],
    ];
    let task = some_task(draft).id;
    // Each is read before the outage too, so that a cache would have it.
    let (of_spend, of_board) = (format!("/spend?task={task}"), format!("/tasks/{task}"));
    let readings = [
        "",
        "/tasks",
        &of_board,
        "/events",
        "/deliverables",
        "/webhooks",
        "/spend",
        "/spend?by=task",
        &of_spend,
    ]
    .map(|path| draft.step(format!("GET {path}").trim_end(), "Read what the agent has."));
    let hook = hooks::make(draft);
    for [cause, cure] in draft.dice.shuffled(outages.to_vec()) {
        let body = json!({"text": "Say ok.", "idempotency_key": draft.new_key()});
        let send = |body| draft.step("POST /tasks", "Send a task.").body(body);
        let sends =
            [send(body.clone()), send(body.clone()).streamed(), send(json!({"text": "Say ok."}))];
        draft.steps.extend([&readings[..], &[cause], &readings, &sends].concat());
        draft.add(hooks::delivery(draft, &hook.url, &hook.secret));
        draft.add(cure);
        read_board(draft);
        let task = send_body(draft, "Send it again, under the same key.", body);
        await_rest(draft, &task);
    }
}

/// A key of either child project names its own, the other, both or none.
pub fn use_a_sealed_key(draft: &mut Draft) {
    let [own, other] = draft.dice.pick(&[["$user2", "$user"], ["$user", "$user2"]]);
    draft.add(control(&format!("POST {own}/keys"), "Make a sealed key."));
    let key = Some(draft.keep("key", "key").trim_start_matches('$').to_owned());
    let caller = |in_path, in_header| Some(PlannedCaller { key: key.clone(), in_path, in_header });
    try_some_routes(draft, 1);
    draft.caller = caller(Some(own), None);
    draft.add(draft.step_in(false, "GET", "List the agents with the sealed key."));
    let names = [None, Some(own), Some(other)];
    let pairs =
        names.into_iter().chain([Some("me")]).flat_map(|path| names.map(|header| (path, header)));
    for (in_path, in_header) in pairs {
        draft.caller = caller(in_path, in_header);
        try_some_routes(draft, 2);
    }
    let (in_path, in_header) = draft.dice.pick(&[(Some(other), None), (None, Some(other))]);
    draft.caller = caller(in_path, in_header);
    try_some_routes(draft, usize::MAX);
    draft.caller = None;
}
