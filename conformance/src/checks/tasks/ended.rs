//! The four statuses that a task never leaves.

use super::parking::not_replyable;
use crate::checks::prelude::*;
use crate::checks::reading::ids;
use crate::checks::scenarios::{AGENT_WITH_HISTORY, ENDED_TASKS};
use crate::checks::windows::windowless_model;
use crate::oracle::TASK_STATUSES;

pub fn checks() -> Vec<Check> {
    let terminal = |status: &'static str| {
        Check::new(
            format!("tasks/ended/{status}"),
            format!("A `{status}` task stays so, takes no reply, and is found by its status"),
            ["TASK-9", "TASK-13", "TASK-11"],
            move |cx| terminal(cx, status),
        )
        .agents(0)
        .uses(&ENDED_TASKS)
        .requests(3)
    };
    vec![
        Check::new(
            "tasks/ended/known-status",
            "A task that has run has a documented status and an end",
            ["TASK-9"],
            known_status,
        )
        .uses(&AGENT_WITH_HISTORY),
        terminal("done"),
        terminal("failed").hidden_by("window-gate-bypassed"),
        terminal("cancelled"),
        terminal("braked"),
    ]
}

async fn known_status(cx: Cx) -> Checked {
    for task in cx.shared(&AGENT_WITH_HISTORY)?.agent.tasks().all().await? {
        cx.expect(task.at("status")).is_one_of(TASK_STATUSES);
        cx.expect(task.at("ended_at")).is_set();
    }
    Ok(())
}

async fn terminal(cx: Cx, status: &str) -> Checked {
    if status == "failed" {
        windowless_model(&cx)?;
    }
    let all = cx.shared(&ENDED_TASKS)?;
    let ended = all.meant_to_be(status)?;

    cx.under("TASK-13").expect_reply(&ended.reply).is_refused(not_replyable());
    for field in ["status", "turns", "spent_micro_usd", "ended_at"] {
        cx.expect(ended.later.at(field)).is_same_as(&ended.task.at(field));
    }
    let mut listed = ids(&ended.page.at("items").list()?);
    // That a row comes only once is not documented.
    listed.dedup();
    // Another of the tasks may have ended in this way too.
    let mut wanted =
        ids(all.board.iter().filter(|task| task.at("status").is(status)).chain([&ended.task]));
    wanted.dedup();
    cx.under("TASK-11").expect(ended.page.derive("the tasks under the filter", listed)).is(wanted);
    Ok(())
}
