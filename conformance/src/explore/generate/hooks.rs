//! Steps that make, use and revoke an agent's hooks.

use agents_fixtures::{Signing, Step};
use serde_json::json;

use super::draft::{Draft, PlannedHook, StepBuilder};
use super::tasks::read_board;
use super::values;
use crate::setup::merged;

pub fn make(draft: &mut Draft) -> PlannedHook {
    let body = json!({"name": draft.dice.pick(&["first", "second"])});
    draft.add(draft.step("POST /webhooks", "Create a hook.").body(body));
    let hook = PlannedHook {
        id: draft.keep("hook", "id"),
        url: draft.keep("hook_url", "url"),
        secret: draft.keep("secret", "secret"),
    };
    draft.agent_mut().hooks.push(hook.clone());
    hook
}

/// One of the current agent's, perhaps revoked. It gets one if it has none.
pub fn some_hook(draft: &mut Draft) -> PlannedHook {
    match &draft.agent().hooks[..] {
        [] => make(draft),
        hooks => draft.dice.pick(hooks),
    }
}

pub fn create(draft: &mut Draft) {
    make(draft);
    list(draft);
}

pub fn list(draft: &mut Draft) {
    draft.add(draft.step("GET /webhooks", "List the hooks."));
}

pub fn delivery(draft: &Draft, url: &str, secret: &str) -> Step {
    let dice = &draft.dice;
    let mut body = values::object(dice, 2);
    // What would steer a task if the receiver took the body for one.
    if dice.chance(30) {
        let (key, value) = dice.pick(&[
            ("text", "x"),
            ("source", "api"),
            ("mode", "ask"),
            ("idempotency_key", "key"),
        ]);
        body[key] = json!(value);
    }
    body["number"] = json!(draft.steps.len());
    let signing = Signing {
        prefix: dice.pick(&["", "", "sha256=", "v1,"]).to_owned(),
        seconds_ahead: dice.pick(&[0, 0, 0, -280, 280]),
        ..Signing::default()
    };
    Step {
        secret: Some(secret.to_owned()),
        signing,
        is_spelt_loosely: dice.chance(50),
        ..Draft::step_to("POST", url, "Deliver to the hook.").body(body)
    }
}

/// Each like one that has just been sent, but for one flaw. The first two have an altered body.
fn forgeries(draft: &Draft, genuine: &Step) -> Vec<Step> {
    let say = "Deliver with a signature that is not quite right.".to_owned();
    let signed = |signing| Step { say: say.clone(), signing, ..genuine.clone() };
    let plain = &genuine.signing;
    let body = genuine.body.clone().unwrap_or_default();
    let as_long = merged(body.clone(), json!({"number": body["number"].as_u64().map(|it| it ^ 1)}));
    let altered = [values::slightly_changed(&draft.dice, &body), as_long].map(|sent| Step {
        body: Some(sent),
        ..signed(Signing { other_body: Some(body.clone()), ..plain.clone() })
    });
    let untimely = [-320, 320, 3_600, -86_400]
        .map(|seconds_ahead| signed(Signing { seconds_ahead, ..plain.clone() }));
    let cut = [1, 32, 64].map(|digits_cut| signed(Signing { digits_cut, ..plain.clone() }));
    [&altered[..], &untimely, &cut].concat()
}

/// A hook meets every forgery, and one more once it is revoked.
pub fn forge(draft: &mut Draft) {
    let hook = make(draft);
    let genuine = delivery(draft, &hook.url, &hook.secret);
    let forged = forgeries(draft, &genuine);
    draft.steps.extend(forged.clone());
    list(draft);
    // A receiver may remember what it has verified.
    draft.add(genuine.clone());
    draft.steps.extend_from_slice(&forged[..2]);
    draft.add(draft.step(&format!("DELETE /webhooks/{}", hook.id), "Revoke the hook."));
    draft.steps.extend([genuine, forged[0].clone()]);
    draft.agent_mut().hooks.pop();
}

pub fn deliver(draft: &mut Draft) {
    let hook = some_hook(draft);
    let all_hooks: Vec<_> = draft.agents.iter().flat_map(|agent| agent.hooks.clone()).collect();
    let signer = if draft.dice.chance(40) { draft.dice.pick(&all_hooks) } else { hook.clone() };
    let genuine = delivery(draft, &hook.url, &signer.secret);
    draft.add(genuine.clone());
    if draft.dice.chance(25) {
        draft.add_racing(delivery(draft, &hook.url, &hook.secret));
    }
    if draft.dice.chance(40) {
        let signing = Signing { seconds_ahead: -60, ..Signing::default() };
        draft.add(Step { say: "Deliver the same again.".into(), signing, ..genuine.clone() });
    }
    draft.add(draft.dice.pick(&forgeries(draft, &genuine)));
    read_board(draft);
    if draft.dice.chance(40) {
        list(draft);
    }
}

pub fn revoke(draft: &mut Draft) {
    let hook = some_hook(draft);
    for _ in 0..draft.dice.pick(&[1, 1, 2]) {
        draft.add(draft.step(&format!("DELETE /webhooks/{}", hook.id), "Revoke the hook."));
    }
    list(draft);
    if draft.scope.runs_tasks {
        draft.add(delivery(draft, &hook.url, &hook.secret));
        draft.agent_mut().hooks.retain(|other| other.id != hook.id);
    }
}
