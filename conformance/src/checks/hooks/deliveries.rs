//! The task that a verified delivery makes.

use super::hook::{Board, Hook, delivering, hook_task};
use crate::checks::listing::expect_source;
use crate::checks::prelude::*;
use crate::checks::scenarios::POPULATED_AGENT;

pub fn checks() -> Vec<Check> {
    vec![
        delivering(
            Check::new(
                "hooks/task/source",
                "A delivery's task has the source `webhook`",
                ["HOOK-5"],
                source,
            ),
            1,
        )
        .recognises("source-always-api"),
        delivering(
            Check::new(
                "hooks/task/content",
                "A delivery's task holds its body and names its subscription",
                ["HOOK-5"],
                content,
            ),
            1,
        ),
        delivering(
            Check::new(
                "hooks/task/one-agent",
                "A delivery reaches its own agent and no other",
                ["HOOK-5"],
                one_agent,
            )
            .uses(&POPULATED_AGENT),
            2,
        ),
        delivering(
            Check::new(
                "hooks/task/two-hooks",
                "Two hooks of one agent each make one task",
                ["HOOK-5"],
                two_hooks,
            ),
            2,
        ),
    ]
}

async fn source(cx: Cx) -> Checked {
    expect_source(&cx, &Hook::shared(&cx).await?.agent, &hook_task(&cx).await?, "webhook").await
}

async fn content(cx: Cx) -> Checked {
    let (hook, task) = (Hook::shared(&cx).await?, hook_task(&cx).await?);

    cx.expect(task.at("payload")).includes(json!({"action": "opened", "head": {"draft": false}}));
    cx.expect(task.at("text")).mentions("opened");
    cx.expect(task.at("metadata.event_type")).is("webhook.received");
    cx.expect(task.at("metadata.trigger_subscription_id"))
        .is(hook.minted.record("webhook").at("subscription_id"));
    Ok(())
}

/// The sibling has a hook too.
async fn one_agent(cx: Cx) -> Checked {
    let (hook, sibling) = (Hook::shared(&cx).await?, cx.shared(&POPULATED_AGENT)?.routes(&cx));

    let number = hook.expect_delivery(&cx).await?;

    Board::of(&hook.agent).await?.expect_tasks(&cx, &number, 1);
    Board::of(&sibling).await?.expect_tasks(&cx, &number, 0);
    Ok(())
}

async fn two_hooks(cx: Cx) -> Checked {
    let first = Hook::shared(&cx).await?;
    let second = Hook::on(first.agent.clone()).await?;

    let numbers = [first.expect_delivery(&cx).await?, second.expect_delivery(&cx).await?];

    let board = Board::of(&first.agent).await?;
    numbers.iter().for_each(|number| board.expect_tasks(&cx, number, 1));
    Ok(())
}
