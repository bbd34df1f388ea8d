//! The two wall limits: one ends a wake, and the other a task.

use chrono::TimeDelta;

use crate::checks::prelude::*;
use crate::checks::scenarios::RunningTask;

/// Far more than a check takes, so that only the moved clock reaches it.
const WALL_MS: i64 = 600_000;

pub fn checks() -> Vec<Check> {
    let checks = [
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
    checks.map(|check| check.needs(Need::Control).needs(Need::SimulatedModel).model_tasks(1)).into()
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
    let [_, after] = around(&cx, "taskWallMs", WALL_MS + 1_000).await?;

    cx.expect(after.at("status")).to_be("a terminal status", has_ended(&after));
    Ok(())
}

async fn task_not_reached(cx: Cx) -> Checked {
    let [_, after] = around(&cx, "taskWallMs", WALL_MS * 3 / 4).await?;

    cx.expect(after.at("status")).is_one_of(["queued", "running", "waiting"]);
    Ok(())
}
