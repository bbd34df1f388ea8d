//! The four statuses that a task never leaves.

use super::board::STATUSES;
use super::parking::not_replyable;
use crate::checks::prelude::*;
use crate::checks::reading::ids;
use crate::checks::scenarios::AGENT_WITH_HISTORY;
use crate::checks::windows::windowless_model;

pub fn checks() -> Vec<Check> {
    let terminal = |status: &'static str| {
        Check::new(
            format!("tasks/ended/{status}"),
            format!("A `{status}` task stays so, takes no reply, and is found by its status"),
            ["TASK-9", "TASK-13", "TASK-11"],
            move |cx| terminal(cx, status),
        )
        .risky_tasks(1)
    };
    vec![
        Check::new(
            "tasks/ended/known-status",
            "A task that has run has a documented status and an end",
            ["TASK-9"],
            known_status,
        )
        .uses(&AGENT_WITH_HISTORY),
        terminal("done").model_tasks(1),
        terminal("failed").hidden_by("window-gate-bypassed"),
        terminal("cancelled"),
        terminal("braked").model_tasks(1),
    ]
}

async fn known_status(cx: Cx) -> Checked {
    for task in cx.shared(&AGENT_WITH_HISTORY)?.agent.tasks().all().await? {
        cx.expect(task.at("status")).is_one_of(STATUSES);
        cx.expect(task.at("ended_at")).is_set();
    }
    Ok(())
}

/// The cheapest way to each status.
async fn end_as(cx: &Cx, status: &str) -> Result<(Agent, Observed), Stop> {
    let agent = match status {
        "failed" => cx.agent(json!({"model": windowless_model(cx)?})).await?,
        "cancelled" => cx.paused_agent(json!({})).await?,
        "braked" => cx.agent(json!({"budget": {"cap_micro_usd": 1}})).await?,
        _ => cx.agent(json!({})).await?,
    };
    let task =
        agent.start(if status == "failed" { json!({"window": "flex"}) } else { json!({}) }).await?;
    if status == "cancelled" {
        agent.cancel_task(task.id()?).read().await?;
        agent.resume().await?;
    }
    let mut task = agent.rested(&task).await?;
    // Where the cap only guards admission, it takes a second task.
    if status == "braked" && task.at("status").is("done") {
        task = agent.run(json!({})).await?;
    }
    if !task.at("status").is(status) {
        return Err(Stop::inconclusive(format!(
            "a task that should have ended {status} is {}",
            task.at("status")
        )));
    }
    Ok((agent, task))
}

async fn terminal(cx: Cx, status: &str) -> Checked {
    let (agent, task) = end_as(&cx, status).await?;

    let reply = agent.reply_task(task.id()?, "Go on.").await?;
    agent.cancel_task(task.id()?).await?;
    cx.wait_out_quiet_period().await;

    cx.under("TASK-13").expect_reply(&reply).is_refused(not_replyable());
    let later = agent.reread(&task).await?;
    for field in ["status", "turns", "spent_micro_usd"] {
        cx.expect(later.at(field)).is(task.at(field));
    }
    let page = agent.tasks().query("status", status).read().await?;
    let mut listed = ids(&page.at("items").list()?);
    // That a row comes only once is not documented.
    listed.dedup();
    cx.under("TASK-11").expect(page.derive("the tasks under the filter", listed)).is([task.id()?]);
    Ok(())
}
