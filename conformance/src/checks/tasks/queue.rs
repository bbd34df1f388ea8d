//! What is queued, when it starts, and in which order.

use chrono::{DateTime, SecondsFormat, TimeDelta, Utc};
use tokio::time::Instant;

use crate::checks::prelude::*;
use crate::checks::reading::ids;
use crate::checks::scenarios::{PAUSED_AGENT, RESUMED_QUEUE, SHORT_BOARD};

type InstantFormat = fn(DateTime<Utc>) -> String;

const FORMATS: [(&str, &str, InstantFormat); 2] = [
    ("iso", "an ISO instant", |at| at.to_rfc3339_opts(SecondsFormat::Millis, true)),
    ("milliseconds", "milliseconds", |at| at.timestamp_millis().to_string()),
];
const RECORD: [&str; 18] = [
    "id",
    "status",
    "source",
    "text",
    "payload",
    "mode",
    "priority",
    "window",
    "metadata",
    "turns",
    "wakes",
    "spent_micro_usd",
    "blocked_reason",
    "error",
    "cancel_requested_at",
    "missed_fires",
    "created_at",
    "ended_at",
];

pub fn checks() -> Vec<Check> {
    let mut checks = vec![
        Check::new(
            "tasks/queued/answer",
            "A new task is answered with 202, `queued` and `api`",
            ["TASK-5"],
            answer,
        )
        .agents(0)
        .uses(&PAUSED_AGENT),
        Check::new(
            "tasks/queued/stored",
            "A task can be read and listed as soon as it is answered",
            ["TASK-5"],
            stored,
        )
        .agents(0)
        .uses(&SHORT_BOARD),
        Check::new(
            "tasks/queued/record",
            "A queued task has the whole record, and has done nothing",
            ["TASK-5"],
            record,
        )
        .agents(0)
        .uses(&PAUSED_AGENT),
        Check::new(
            "tasks/priority/order",
            "`normal` is claimed before an older `low`, which then runs",
            ["TASK-10"],
            priority,
        )
        .agents(0)
        .uses(&RESUMED_QUEUE),
        Check::new("tasks/priority/low-alone", "A `low` task is not deferred", ["TASK-10"], |cx| {
            starts_now(cx, json!({"priority": "low"}))
        })
        .does_more_with(&[Need::SimulatedModel], 1)
        .risky_tasks(2)
        .at_once(2, 2)
        .requests(5),
    ];
    for (id, words, format) in FORMATS {
        let future = Check::new(
            format!("tasks/deferred/future-{id}"),
            format!("A task waits for a `not_before` given as {words}, and then runs"),
            ["TASK-4"],
            move |cx| future(cx, format),
        );
        let past = Check::new(
            format!("tasks/deferred/past-{id}"),
            format!("A past `not_before`, given as {words}, means now"),
            ["TASK-4"],
            move |cx| {
                starts_now(cx, json!({"not_before": format(Utc::now() - TimeDelta::days(1))}))
            },
        );

        checks.extend(
            [
                future.slow().model_tasks(1),
                past.does_more_with(&[Need::SimulatedModel], 1).requests(5),
            ]
            .map(|check| check.risky_tasks(2).at_once(2, 2)),
        );
    }
    checks
}

async fn answer(cx: Cx) -> Checked {
    let agent = cx.shared_agent(&PAUSED_AGENT)?;

    let reply = agent.send_job(held(json!({}))).await?;

    cx.expect_reply(&reply).has_status(202).or_stop()?;
    cx.expect(reply.at("task")).includes(json!({"status": "queued", "source": "api"}));
    Ok(())
}

async fn stored(cx: Cx) -> Checked {
    let agent = cx.shared_agent(&SHORT_BOARD)?;
    let task = agent.hold(json!({})).await?;

    let (reply, page) = (agent.task(task.id()?).await?, agent.tasks().await?);
    let board = agent.tasks().all_from(page.clone()).await?;

    cx.expect_reply(&reply).has_status(200).or_stop()?;
    cx.expect(reply.record("task").at("id")).is(task.id()?);
    cx.expect(page.derive("the tasks on the board", ids(&board))).mentions(task.id()?);
    Ok(())
}

async fn record(cx: Cx) -> Checked {
    let agent = cx.shared_agent(&PAUSED_AGENT)?;

    let task = agent.reread(&agent.hold(json!({"payload": {"n": 1}})).await?).await?;

    // A field that would be null may be left out.
    cx.expect(&task).has_fields(&RECORD).or_warn();
    cx.expect(&task).includes(json!({
        "turns": 0, "spent_micro_usd": 0, "error": null, "cancel_requested_at": null, "ended_at": null,
    }));

    Ok(())
}

async fn priority(cx: Cx) -> Checked {
    let [low, normal] = &cx.shared(&RESUMED_QUEUE)?.starts[..] else {
        return Err(Stop::inconclusive("a task's log has no task_started event"));
    };

    cx.expect(normal.clone().called("the position at which the normal task started"))
        .is_at_most(low.int()?);
    Ok(())
}

async fn starts_now(cx: Cx, changes: Value) -> Checked {
    let agent = cx.agent(json!({})).await?;

    // The usual model refuses a `flex` task at its first call, so that one starts and costs nothing.
    let window = if cx.has(Need::SimulatedModel) { "asap" } else { "flex" };
    let reply = agent.send_job(brief(merged(changes, json!({"window": window})))).await?;

    cx.expect_reply(&reply).has_status(202).or_stop()?;
    expect_to_run(&cx, &agent, &reply.record("task")).await.map(drop)
}

/// No page says how soon a due task starts. So one that has not is judged only once a later, plain task has run.
async fn expect_to_run(cx: &Cx, agent: &Agent, task: &Observed) -> Result<Observed, Stop> {
    let has_begun =
        |task: &Observed| !task.at("status").is("queued") && !task.at("status").is("waiting");
    // No runtime starts a task on the dot, so a look at once would be wasted.
    cx.wait("").tick().await?;
    let mut task = cx.read_eventually(agent.task(task.id()?), has_begun).await?;
    if !has_begun(&task) {
        // The usual model refuses it at no cost, once it has come through the queue.
        agent.run(json!({"window": "flex"})).await?;
        task = cx.read_eventually(agent.task(task.id()?), has_begun).await?;
    }
    cx.expect(task.at("status"))
        .to_be("that of a task that has started", has_begun(&task))
        .or_stop()?;
    agent.rested(&task).await
}

async fn future(cx: Cx, format: InstantFormat) -> Checked {
    let agent = cx.agent(json!({})).await?;
    let ahead = if cx.capabilities().control {
        TimeDelta::hours(1)
    } else {
        TimeDelta::from_std(cx.lag() * 2).unwrap_or_default()
    };
    let step = cx.timed_step().await?;
    let (due, sent) = (cx.now().await? + ahead, Instant::now());
    let task = agent.start(json!({"not_before": format(due)})).await?;

    if cx.capabilities().control {
        // The clock is about to jump, which would hide an early start. A later task shows that there was time for one.
        agent.run(json!({"window": "flex"})).await?;
    } else {
        cx.wait_out_quiet_period().await;
    }
    let early = agent.reread(&task).await?;
    drop(step);
    // The latest that it can be on the deployment's clock, which may differ from ours.
    let now = task.at("created_at").instant()? + sent.elapsed();
    if now < due {
        cx.expect(early.at("turns")).is(0);
        cx.expect(early.at("status")).is_one_of(["queued", "waiting"]).or_stop()?;
    }

    cx.reach(due).await?;
    let ended_at = expect_to_run(&cx, &agent, &task).await?.at("ended_at");
    cx.expect(&ended_at)
        .to_be(format!("{due} or later"), ended_at.instant()? >= due - TimeDelta::seconds(1));
    Ok(())
}
