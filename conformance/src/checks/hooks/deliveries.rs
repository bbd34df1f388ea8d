//! The task that a verified delivery makes.

use super::hook::{Hook, delivering};
use crate::checks::listing::expect_source;
use crate::checks::prelude::*;

const BODY: &str = r#"{"action":"opened","number":412}"#;
/// On an agent of the check's own, every task counts.
const ANY: &str = "";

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
            ),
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

/// Delivers to a new hook, and returns the task.
async fn delivered(cx: &Cx, hook: &Hook, body: &'static str) -> Result<Observed, Stop> {
    cx.expect_reply(&hook.deliver(cx, body).await?).succeeds().or_stop()?;
    hook.agent.reread(&hook.expect_tasks(cx, ANY, 1).await?[0]).await
}

async fn source(cx: Cx) -> Checked {
    let hook = Hook::new(&cx).await?;

    // The body claims a source of its own, which must count for nothing.
    let task = delivered(&cx, &hook, r#"{"action":"opened","source":"schedule"}"#).await?;

    expect_source(&cx, &hook.agent, &task, "webhook").await
}

async fn content(cx: Cx) -> Checked {
    let hook = Hook::new(&cx).await?;

    let task =
        delivered(&cx, &hook, r#"{"action":"ready_for_review","head":{"number":412}}"#).await?;

    cx.expect(task.at("payload"))
        .includes(json!({"action": "ready_for_review", "head": {"number": 412}}));
    cx.expect(task.at("text")).mentions("ready_for_review");
    cx.expect(task.at("metadata.event_type")).is("webhook.received");
    cx.expect(task.at("metadata.trigger_subscription_id"))
        .is(hook.minted.record("webhook").at("subscription_id"));
    Ok(())
}

async fn one_agent(cx: Cx) -> Checked {
    let (hook, sibling) = (Hook::new(&cx).await?, Hook::new(&cx).await?);

    delivered(&cx, &hook, BODY).await?;

    sibling.expect_tasks(&cx, ANY, 0).await.map(drop)
}

async fn two_hooks(cx: Cx) -> Checked {
    let first = Hook::new(&cx).await?;
    let second = Hook::on(first.agent.clone()).await?;

    delivered(&cx, &first, BODY).await?;
    cx.expect_reply(&second.deliver(&cx, r#"{"action":"closed"}"#).await?).succeeds().or_stop()?;

    first.expect_tasks(&cx, ANY, 2).await.map(drop)
}
