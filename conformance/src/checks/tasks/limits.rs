//! The two wall limits: one ends a wake, and the other a task.

use chrono::TimeDelta;

use crate::checks::prelude::*;
use crate::checks::scenarios::{MANY_TURNS, RunningTask, idle_turns};

/// Far more than a check takes, so that only the moved clock reaches it.
const WALL_MS: i64 = 600_000;

/// Far less than a real model takes over several turns.
const SHORT_WALL_MS: i64 = 1_500;

const MOVING_THE_CLOCK: &[Need] = &[Need::Control, Need::SimulatedModel];

/// A task of several turns under the short wall, and the milliseconds that it lasted. None where the clock is moved.
static OVER_THE_WALL: Scenario<Option<(Observed, i64)>> = Scenario::recording(
    "over-the-wall",
    // The call that is cut off can be priced only from a card.
    Requirements::LIGHT.agents(1).model_tasks(1).needing(Need::WindowModel),
    |project| {
        Box::pin(async move {
            if project.capabilities().control && project.capabilities().simulated_model {
                return Ok(None);
            }
            let limits = json!({"taskWallMs": SHORT_WALL_MS});
            let body = project
                .agent_body(json!({"model": project.settings().window_model, "limits": limits}));
            let created = project.create_agent(body).await?;
            if created.status == 400 {
                return Err(Stop::lacks(
                    Capability::ControlRoutes,
                    "needs the control routes: so short a `taskWallMs` is refused",
                ));
            }
            let agent = Agent::new(&project, created.success()?.record("agent"))?;
            let task =
                agent.run(scripted(MANY_TURNS, idle_turns(5, json!({"delay_ms": 1_000})))).await?;
            let lasted = task.at("ended_at").instant()? - task.at("created_at").instant()?;
            Ok(Some((task, lasted.num_milliseconds())))
        })
    },
);

pub fn checks() -> Vec<Check> {
    let [slice, of_a_task @ ..] = [
        Check::new(
            "tasks/wall/slice-passed",
            "A task goes on in a new wake when `sliceWallMs` has passed",
            ["TASK-15"],
            slice_passed,
        ),
        Check::new(
            "tasks/wall/task-passed",
            "A task ends when `taskWallMs` has passed",
            ["TASK-16"],
            task_passed,
        ),
        Check::new(
            "tasks/wall/task-not-reached",
            "A task goes on until `taskWallMs` has passed",
            ["TASK-16"],
            task_not_reached,
        ),
    ];
    let slice = slice.needs(Need::Control).needs(Need::SimulatedModel).model_tasks(1);
    let of_a_task =
        of_a_task.map(|check| check.uses(&OVER_THE_WALL).does_more_with(MOVING_THE_CLOCK, 1));
    [slice].into_iter().chain(of_a_task).collect()
}

/// A long task before and after its clock is moved. It has then passed a turn boundary, or has ended.
async fn around(cx: &Cx, limit: &str, elapsed_ms: i64) -> Result<[Observed; 2], Stop> {
    let busy = RunningTask::start(cx, json!({limit: WALL_MS})).await?;
    let before = busy.still_running().await?;
    cx.advance(TimeDelta::milliseconds(elapsed_ms)).await?;
    let after = busy.reach_turn(cx, busy.turns().await? + 2).await?;
    if after.at("status").is("done") && after.at("turns").int()? >= busy.turns_in_all {
        return Err(Stop::inconclusive("the task had done all its work before it could be read"));
    }
    Ok([before, after])
}

async fn slice_passed(cx: Cx) -> Checked {
    let [before, after] = around(&cx, "sliceWallMs", WALL_MS + 1_000).await?;

    cx.expect(after.at("status")).is_one_of(["queued", "running", "waiting"]);
    cx.expect(after.at("wakes")).is_at_least(before.at("wakes").int()? + 1);
    Ok(())
}

async fn task_passed(cx: Cx) -> Checked {
    if let Some((task, lasted_ms)) = &*cx.shared(&OVER_THE_WALL)? {
        let is_done = task.at("status").is("done");
        let ran_on = is_done && task.at("turns").int()? >= 4 && *lasted_ms > 2 * SHORT_WALL_MS;
        if !ran_on && (is_done || *lasted_ms < SHORT_WALL_MS) {
            return Err(Stop::inconclusive("the task ended before the limit could end it"));
        }
        let subject = format!("the status after {lasted_ms} ms, under a wall of {SHORT_WALL_MS}");
        return cx.expect(task.at("status").called(&subject)).is_not("done").or_stop();
    }
    let [_, after] = around(&cx, "taskWallMs", WALL_MS + 1_000).await?;

    cx.expect(after.at("status")).to_be("a terminal status", has_ended(&after));
    Ok(())
}

async fn task_not_reached(cx: Cx) -> Checked {
    if let Some((task, lasted_ms)) = &*cx.shared(&OVER_THE_WALL)? {
        let least = SHORT_WALL_MS * 3 / 4;
        if *lasted_ms < least && !task.at("error").mentions("wall") {
            return Err(Stop::inconclusive("the task ended early, and not for its wall limit"));
        }
        return cx
            .expect(task.derive("the milliseconds that it lasted", *lasted_ms))
            .is_at_least(least)
            .or_stop();
    }
    let [_, after] = around(&cx, "taskWallMs", WALL_MS * 3 / 4).await?;

    cx.expect(after.at("status")).is_one_of(["queued", "running", "waiting"]);
    Ok(())
}
