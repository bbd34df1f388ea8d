//! `idempotency_key`.

use chrono::TimeDelta;

use crate::checks::prelude::*;
use crate::checks::reading::{ids, of_kind};
use crate::checks::scenarios::SHORT_BOARD;

const DEFECT: &str = "idempotency-body-ignored";

pub fn checks() -> Vec<Check> {
    let mut checks = vec![
        Check::new(
            "tasks/idempotency/same-body",
            "The same key and body return the same task",
            ["TASK-7"],
            |cx| same_body(cx, None),
        ),
        Check::new(
            "tasks/idempotency/never-expires",
            "A key still holds after ten years",
            ["TASK-7"],
            |cx| same_body(cx, Some(TimeDelta::days(3_653))),
        )
        .needs(Need::Control),
        Check::new(
            "tasks/idempotency/other-key",
            "The same body under another key, or under none, is another task",
            ["TASK-7"],
            other_key,
        )
        .agents(0)
        .uses(&SHORT_BOARD),
        Check::new(
            "tasks/idempotency/runs-once",
            "A task that is sent again after it has ended does not run again",
            ["TASK-7"],
            runs_once,
        )
        .model_tasks(1)
        .risky_tasks(1),
    ];
    let changes = [
        ("text", json!("Reply with the one word: no.")),
        ("payload", json!({"n": 2})),
        ("mode", json!("ask")),
        ("priority", json!("low")),
        ("window", json!("flex")),
        ("not_before", json!("2098-01-01T00:00:00Z")),
        ("metadata", json!({"n": "2"})),
    ];
    checks.extend(changes.map(|(field, value)| {
        Check::new(
            format!("tasks/idempotency/changed-{}", field.replace('_', "-")),
            format!("The same key with another `{field}` is refused"),
            ["TASK-8"],
            move |cx| other_body(cx, field, value.clone()),
        )
        .recognises(DEFECT)
        .agents(0)
        .uses(&SHORT_BOARD)
        .requests(3)
    }));
    checks
}

/// A key that no other check or run uses, since its scope is not documented.
fn keyed(cx: &Cx) -> Value {
    json!({"idempotency_key": cx.unique_name()})
}

async fn expect_replay(cx: &Cx, agent: &Agent, body: Value, first: &Observed) -> Checked {
    let again = agent.send_job(body).await?;

    cx.expect_reply(&again).succeeds().or_stop()?;
    cx.expect(again.record("task").at("id")).is(first.id()?);
    cx.expect(again.derive("the tasks on the board", ids(&agent.tasks().all().await?)))
        .is([first.id()?]);
    Ok(())
}

async fn same_body(cx: Cx, interval: Option<TimeDelta>) -> Checked {
    let (agent, key) = (cx.paused_agent(json!({})).await?, keyed(&cx));
    let first = agent.hold(key.clone()).await?;
    if let Some(interval) = interval {
        cx.advance(interval).await?;
    }

    expect_replay(&cx, &agent, held(key), &first).await
}

async fn other_key(cx: Cx) -> Checked {
    let agent = cx.shared_agent(&SHORT_BOARD)?;
    let mut earlier = Vec::new();

    for changes in [keyed(&cx), keyed(&cx), json!({}), json!({})] {
        let id = agent.send_job(held(changes)).repeatable().read().await?.at("id");
        cx.expect(&id).to_be("the id of a new task", !earlier.contains(id.value()));
        earlier.push(id.into());
    }
    Ok(())
}

async fn runs_once(cx: Cx) -> Checked {
    let (agent, key) = (cx.agent(json!({})).await?, keyed(&cx));
    let first = agent.complete(key.clone()).await?;

    expect_replay(&cx, &agent, brief(key), &first).await?;

    cx.wait_out_quiet_period().await;
    let starts = of_kind(&agent.log().await?, "task_started");
    cx.expect(
        starts.last().unwrap_or(&first).derive("the number of task_started events", starts.len()),
    )
    .is_at_most(1);
    cx.expect(agent.reread(&first).await?.at("spent_micro_usd")).is(first.at("spent_micro_usd"));
    Ok(())
}

async fn other_body(cx: Cx, field: &str, value: Value) -> Checked {
    // The name stands in two fields, so that it marks the task whichever is changed.
    let (agent, name) = (cx.shared_agent(&SHORT_BOARD)?, cx.unique_name());
    let key = json!({"idempotency_key": name, "payload": {"for": name}, "metadata": {"for": name}});
    let first = agent.hold(key.clone()).await?;

    let reply =
        agent.send_job(held(merged(key.clone(), json!({field: value})))).repeatable().await?;

    // The vendor's control, which another check judges.
    let control = if field == "text" || reply.is_success() {
        agent.send_job(held(key)).repeatable().await?
    } else {
        reply.clone()
    };

    let is_first =
        |reply: &Reply| reply.is_success() && reply.record("task").at("id").is(first.at("id"));
    if field == "text" {
        for (label, reply) in [("the same text again", &control), ("another text", &reply)] {
            let task = if is_first(reply) { ", with the first task" } else { "" };
            cx.measure(DEFECT, label, format!("{}{task}", reply.status));
        }
    }
    cx.expect_reply(&reply)
        .is_refused(
            Refusal::status(409).code("duplicate_idempotency_key").code("duplicate_request"),
        )
        .defect(DEFECT, is_first(&reply) && is_first(&control));
    let board = agent.tasks().all().await?;
    cx.expect(
        reply.derive(
            "the tasks on the board",
            ids(board.iter().filter(|task| task.mentions(&name))),
        ),
    )
    .is([first.id()?]);
    Ok(())
}
