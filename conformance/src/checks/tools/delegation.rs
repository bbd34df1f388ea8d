//! Sub-agents.

use super::offered::{AGENT_WITH_TOOLS, expect_offer, offered};
use crate::checks::prelude::*;
use crate::checks::reading::group;
use crate::checks::scenarios::{AGENT_WITH_HISTORY, DELEGATION, TaskWithEvents, delegate};

pub fn checks() -> Vec<Check> {
    vec![
        Check::new(
            "tools/delegate/no-models",
            "With no delegate model, `delegate` is not offered",
            ["TASK-17"],
            no_models,
        )
        .uses(&AGENT_WITH_HISTORY),
        Check::new(
            "tools/delegate/toggle-alone",
            "`tools.delegation` does not switch `delegate` on",
            ["TASK-17"],
            |cx| offer_to(cx, json!({"tools": {"delegation": true}}), false),
        )
        .model_tasks(1),
        Check::new(
            "tools/delegate/toggle-off",
            "With a delegate model, `delegate` is offered though `tools.delegation` is off",
            ["TASK-17"],
            toggle_off,
        )
        .uses(&AGENT_WITH_TOOLS),
        in_window("standard", "A `standard` agent is offered `delegate`", true).extended(),
        in_window("flex", "A `flex` agent is not offered `delegate`", false),
        Check::new(
            "tools/delegate/events",
            "A sub-agent shows as `subagent_started` and `subagent_finished`",
            ["TASK-17"],
            events,
        )
        .uses(&DELEGATION),
        Check::new(
            "tools/delegate/spend",
            "A sub-agent spends on its root task",
            ["TASK-17"],
            spend,
        )
        .hidden_by("spend-reads-ledger-only")
        .uses(&DELEGATION),
        Check::new(
            "tools/delegate/listed-model",
            "A sub-agent runs only a listed model",
            ["TASK-17"],
            listed_model,
        )
        .needs(Need::SimulatedModel)
        .model_tasks(1),
        Check::new(
            "tools/delegate/depth",
            "At `maxDepth` 1 a sub-agent cannot delegate",
            ["TASK-17"],
            depth,
        )
        .needs(Need::SimulatedModel)
        .model_tasks(1),
    ]
}

fn in_window(window: &'static str, title: &str, is_due: bool) -> Check {
    let check = Check::new(format!("tools/delegate/{window}"), title, ["TASK-17"], move |cx| {
        let model = &cx.settings().window_model;
        let changes =
            json!({"model": model, "delegate_models": [model], "completion_window": window});
        offer_to(cx, changes, is_due)
    });
    check.needs(Need::WindowModel).model_tasks(1)
}

async fn offer_to(cx: Cx, changes: Value, is_due: bool) -> Checked {
    let agent = cx.agent(changes).await?;

    let job = TaskWithEvents::on(&agent, json!({})).await?;

    expect_offer(&cx, &offered(&job.log)?, "delegate", is_due);
    Ok(())
}

async fn no_models(cx: Cx) -> Checked {
    expect_offer(&cx, &offered(&cx.shared(&AGENT_WITH_HISTORY)?.log)?, "delegate", false);
    Ok(())
}

async fn toggle_off(cx: Cx) -> Checked {
    expect_offer(&cx, &offered(&cx.shared(&AGENT_WITH_TOOLS)?.act.log)?, "delegate", true);
    Ok(())
}

async fn events(cx: Cx) -> Checked {
    let (job, _) = &*cx.shared(&DELEGATION)?;
    let started = job.events("subagent_started").len();
    if started == 0
        && job.events("subagent_finished").is_empty()
        && !cx.capabilities().simulated_model
    {
        return Err(Stop::inconclusive(
            "no sub-agent shows, and the model may have botched its call",
        ));
    }

    cx.expect(job.count("subagent_started")).is_at_least(1);
    cx.expect(job.count("subagent_finished")).is(started);
    Ok(())
}

async fn spend(cx: Cx) -> Checked {
    let (job, spend) = &*cx.shared(&DELEGATION)?;
    job.first("subagent_finished")?;

    let metered = group(&spend.clone().success()?.json(), "inference").at("micro_usd");
    cx.expect(job.spent()).is(metered.int()?);
    Ok(())
}

async fn listed_model(cx: Cx) -> Checked {
    let (listed, unlisted) = ("conformance/listed-1", "conformance/stranger-1");
    let agent = cx.agent(json!({"delegate_models": [listed]})).await?;
    let calls = [listed, unlisted]
        .map(|model| merged(delegate(json!([])), json!({"arguments": {"model": model}})));

    let job =
        TaskWithEvents::on(&agent, scripted("Delegate to two models.", json!([{"calls": calls}])))
            .await?;

    let started = job.derive("the subagent_started events", job.events("subagent_started"));
    cx.expect(&started)
        .to_be(format!("none for {unlisted}"), !started.mentions(unlisted))
        .or_stop()?;
    if !started.mentions(listed) {
        return Err(Stop::inconclusive("no subagent_started event names a model"));
    }
    Ok(())
}

async fn depth(cx: Cx) -> Checked {
    let changes = json!({"delegate_models": [cx.settings().model], "limits": {"maxDepth": 1}});
    let agent = cx.agent(changes).await?;
    let child = delegate(json!([{"calls": [delegate(json!([]))]}]));

    let job = TaskWithEvents::on(
        &agent,
        scripted("Delegate, and have that delegate.", json!([{"calls": [child]}])),
    )
    .await?;

    job.first("subagent_started")?;
    cx.expect(job.count("subagent_started")).is(1);
    Ok(())
}
