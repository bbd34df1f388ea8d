//! A question parks a task, and only a parked task takes a reply.

use crate::checks::prelude::*;
use crate::checks::scenarios::{ANSWERED_QUESTION, PAUSED_AGENT, PAUSED_AT_WORK};

pub fn checks() -> Vec<Check> {
    vec![
        Check::new(
            "tasks/question/parks",
            "`message_user` parks the task until it is answered",
            ["TASK-13"],
            parks,
        )
        .uses(&ANSWERED_QUESTION),
        Check::new("tasks/question/resumes", "A reply resumes a parked task", ["TASK-13"], resumes)
            .uses(&ANSWERED_QUESTION),
        Check::new(
            "tasks/question/not-queued",
            "A queued task takes no reply",
            ["TASK-13"],
            not_queued,
        )
        .agents(0)
        .uses(&PAUSED_AGENT),
        Check::new(
            "tasks/question/not-running",
            "A running task takes no reply",
            ["TASK-13"],
            not_running,
        )
        .agents(0)
        .uses(&PAUSED_AT_WORK),
    ]
}

async fn parks(cx: Cx) -> Checked {
    for task in &cx.shared(&ANSWERED_QUESTION)?.parked {
        cx.expect(task.at("status")).is("waiting");
        cx.expect(task.at("blocked_reason")).is("needs_input");
    }
    Ok(())
}

async fn resumes(cx: Cx) -> Checked {
    let asked = cx.shared(&ANSWERED_QUESTION)?;
    let (parked, resumed) = (&asked.parked[1], &asked.resumed);
    if !parked.at("status").is("waiting") {
        return Err(Stop::inconclusive("the question did not park its task"));
    }

    cx.expect_reply(&asked.reply).succeeds().or_stop()?;

    cx.expect(resumed.at("turns")).is_at_least(parked.at("turns").int()? + 1);
    if resumed.at("status").is("done") {
        cx.expect(resumed.at("blocked_reason")).is_null();
    }
    Ok(())
}

async fn not_queued(cx: Cx) -> Checked {
    let agent = cx.shared_agent(&PAUSED_AGENT)?;
    let task = agent.hold(json!({})).await?;

    cx.expect_reply(&agent.reply_task(task.id()?, "Go on.").await?).is_refused(not_replyable());
    Ok(())
}

async fn not_running(cx: Cx) -> Checked {
    let busy = cx.shared(&PAUSED_AT_WORK)?;
    cx.expect_reply(&busy.reply).is_refused(not_replyable());
    Ok(())
}

pub fn not_replyable() -> Refusal {
    Refusal::status(409).code("task_not_replyable")
}
