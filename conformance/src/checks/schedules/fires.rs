//! The task that a fire makes.

use chrono::{TimeDelta, Timelike};

use crate::checks::listing::expect_source;
use crate::checks::prelude::*;
use crate::checks::scenarios::RunningTask;
use crate::checks::timing::{
    SCHEDULED_TEXT, entry_at, expect_no_fire, fired_task, next_fire, pass_fire,
};

const DROPPED: &str = "schedule-window-dropped";
const COLLAPSED_FIRES: i64 = 3;

pub fn checks() -> Vec<Check> {
    // Outside `asap` the usual model refuses the task, so it costs nothing, and its record shows the window all the same.
    let slow = [
        Check::new(
            "schedules/fire/task",
            "A fire makes a task with the entry's text, from the source `schedule`",
            ["SCHED-3"],
            task,
        )
        .recognises("source-always-api")
        .model_tasks(1),
        Check::new(
            "schedules/window/flex",
            "A `flex` entry fires a `flex` task",
            ["SCHED-4"],
            |cx| own_window(cx, "flex"),
        )
        .recognises(DROPPED)
        .risky_tasks(1),
        Check::new(
            "schedules/window/standard",
            "A `standard` entry fires a `standard` task on a `flex` agent",
            ["SCHED-4"],
            |cx| own_window(cx, "standard"),
        )
        .hidden_by(DROPPED)
        .risky_tasks(1),
        Check::new(
            "schedules/window/asap",
            "An `asap` entry fires an `asap` task on a `flex` agent",
            ["SCHED-4"],
            |cx| own_window(cx, "asap"),
        )
        .model_tasks(1),
        Check::new(
            "schedules/window/inherited",
            "An entry with no window takes the agent's, as it is at the fire",
            ["SCHED-4"],
            inherited,
        )
        .hidden_by(DROPPED)
        .risky_tasks(1),
    ];
    let collapse = Check::new(
        "schedules/fire/collapse",
        "Fires that land on a busy agent make one task, which counts them",
        ["SCHED-5"],
        collapse,
    )
    .needs(Need::Control)
    .needs(Need::SimulatedModel)
    .model_tasks(2);
    let title = "A disabled entry arms nothing and does not fire";
    let disabled = Check::new("schedules/fire/disabled", title, ["SCHED-3"], disabled)
        .risky_tasks(2)
        .at_once(2, 1)
        .slow();
    slow.map(|check| check.agents(1).at_once(1, 1).slow())
        .into_iter()
        .chain([disabled, collapse])
        .collect()
}

async fn task(cx: Cx) -> Checked {
    let fire = next_fire(&cx).await?;
    let agent = cx.agent(json!({"schedule": entry_at(fire.at, json!({}))})).await?;

    let task = fired_task(&cx, &agent, fire).await?;

    cx.expect(task.at("text")).mentions(SCHEDULED_TEXT);
    cx.expect(task.at("mode")).is("act");
    expect_source(&cx, &agent, &task, "schedule").await
}

async fn disabled(cx: Cx) -> Checked {
    let fire = next_fire(&cx).await?;
    let agent = cx.agent(json!({"schedule": entry_at(fire.at, json!({"enabled": false}))})).await?;
    cx.expect(agent.created.at("next_wake_at")).is_null();

    pass_fire(&cx, fire).await?;

    expect_no_fire(&cx, &agent).await
}

async fn own_window(cx: Cx, window: &'static str) -> Checked {
    let fire = next_fire(&cx).await?;
    let entry = entry_at(fire.at, json!({"window": window}));
    let agent = cx.agent(json!({"completion_window": "flex", "schedule": entry})).await?;

    let fired = fired_task(&cx, &agent, fire).await?.at("window");

    let judged = cx.expect(&fired).is(window);
    // The vendor's own case. In the others, `asap` could also come from a defect of any task's window.
    if window == "flex" {
        let stored = agent.created.at("schedule").mentions(window);
        cx.measure(DROPPED, "the task of a flex entry on a flex agent", &fired);
        judged.defect(DROPPED, stored && fired.is("asap"));
    }
    Ok(())
}

async fn inherited(cx: Cx) -> Checked {
    let fire = next_fire(&cx).await?;
    let agent = cx.agent(json!({"schedule": entry_at(fire.at, json!({}))})).await?;
    agent.update(json!({"completion_window": "flex"})).read().await?;

    cx.expect(fired_task(&cx, &agent, fire).await?.at("window")).is("flex");
    Ok(())
}

async fn collapse(cx: Cx) -> Checked {
    let busy = RunningTask::start(&cx, json!({})).await?;
    let agent = &busy.agent;

    fire_repeatedly(&cx, agent).await?;
    busy.still_running().await?;
    agent.cancel_task(busy.task.id()?).read().await?;
    agent.rested(&busy.task).await?;

    let has_fired = |board: &Observed| board.at("items.1").exists();
    cx.poll("a schedule to fire", agent.tasks(), has_fired).await?;
    cx.wait_out_quiet_period().await;

    let board = agent.tasks().read().await?.at("items");
    let mut fired = board.list()?;
    fired.retain(|task| !task.at("id").is(busy.task.at("id")));
    cx.expect(board.derive("the tasks that the fires made", fired.len())).is(1).or_stop()?;
    let text = fired[0].at("text");
    let counts = text
        .text()?
        .split(|c: char| !c.is_ascii_digit())
        .any(|number| number == COLLAPSED_FIRES.to_string());
    cx.expect(&text).to_be(format!("a text that gives the number {COLLAPSED_FIRES}"), counts);
    Ok(())
}

/// Gives the agent one entry for a few minutes in a row, and moves the clock through them one at a time.
async fn fire_repeatedly(cx: &Cx, agent: &Agent) -> Checked {
    // Half a minute of margin, and all of them within the slice that is running.
    let mut first = cx.now().await? + TimeDelta::seconds(90);
    if i64::from(first.minute()) + COLLAPSED_FIRES > 60 {
        first += TimeDelta::minutes(COLLAPSED_FIRES);
    }
    let last = i64::from(first.minute()) + COLLAPSED_FIRES - 1;
    let cron = cron_at(first).replacen(' ', &format!("-{last} "), 1);
    agent.update(json!({"schedule": {"cron": cron, "text": SCHEDULED_TEXT}})).read().await?;
    cx.reach(first).await?;
    for _ in 1..COLLAPSED_FIRES {
        cx.advance(TimeDelta::minutes(1)).await?;
    }
    Ok(())
}
