//! Sub-agents.

use super::offered::{AGENT_WITH_TOOLS, expect_offer, offered};
use crate::checks::prelude::*;
use crate::checks::reading::{group, of_kind};
use crate::checks::scenarios::{
    AGENT_WITH_HISTORY, DELEGATION, FAN_OUTS, FLEX_AGENT, FOLLOWED_AGENT, TaskWithEvents, delegate,
};
use crate::checks::windows::windowless_model;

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
            toggle_alone,
        )
        .uses(&FOLLOWED_AGENT),
        Check::new(
            "tools/delegate/toggle-off",
            "With a delegate model, `delegate` is offered though `tools.delegation` is off",
            ["TASK-17"],
            toggle_off,
        )
        .uses(&AGENT_WITH_TOOLS),
        Check::new(
            "tools/delegate/standard",
            "A `standard` agent is offered `delegate`",
            ["TASK-17"],
            standard,
        )
        .uses(&FAN_OUTS)
        .does_more_with(&[Need::SimulatedModel], 1),
        Check::new(
            "tools/delegate/flex",
            "A `flex` agent is not offered `delegate`",
            ["TASK-17"],
            flex,
        )
        .uses(&FLEX_AGENT),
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
        .uses(&FAN_OUTS)
        .does_more_with(&[Need::SimulatedModel], 1),
        Check::new(
            "tools/delegate/depth",
            "At `maxDepth` 1 a sub-agent cannot delegate",
            ["TASK-17"],
            depth,
        )
        .uses(&DELEGATION)
        .does_more_with(&[Need::SimulatedModel], 1),
    ]
}

async fn standard(cx: Cx) -> Checked {
    expect_offer(&cx, &offered(&cx.shared(&FAN_OUTS)?.standard.log)?, "delegate", true);
    if cx.has(Need::SimulatedModel) {
        // With a task that is `standard` too.
        let model = &cx.settings().window_model;
        let agent = cx.agent(json!({"model": model, "delegate_models": [model], "completion_window": "standard"})).await?;
        expect_offer(
            &cx,
            &offered(&TaskWithEvents::on(&agent, json!({})).await?.log)?,
            "delegate",
            true,
        );
    }
    Ok(())
}

async fn flex(cx: Cx) -> Checked {
    expect_offer(&cx, &offered(&cx.shared(&FLEX_AGENT)?.flex.log)?, "delegate", false);
    Ok(())
}

async fn toggle_alone(cx: Cx) -> Checked {
    expect_offer(&cx, &offered(&cx.shared(&FOLLOWED_AGENT)?.logs[0])?, "delegate", false);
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

/// A real model cannot be made to ask for another. Its sub-agents must run the listed one, and not the agent's own.
fn expect_the_listed_model(cx: &Cx) -> Checked {
    let (own, listed) = (windowless_model(cx)?, &cx.settings().window_model);
    let job = &cx.shared(&FAN_OUTS)?.asap;
    job.first("subagent_started")?;
    let mut started = job.events("subagent_started");
    started.retain(|event| event.mentions(own) || event.mentions(listed));
    if started.is_empty() {
        return Err(Stop::lacks(
            Capability::SimulatedModel,
            "needs a simulated model, since no subagent_started event names a model",
        ));
    }
    started.iter().for_each(|event| _ = cx.expect(event.at("data")).mentions(listed));
    Ok(())
}

async fn listed_model(cx: Cx) -> Checked {
    if !cx.has(Need::SimulatedModel) {
        return expect_the_listed_model(&cx);
    }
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

/// The task's one sub-agent was told to start another if it could.
fn expect_no_deeper(cx: &Cx, job: &TaskWithEvents) -> Checked {
    job.first("subagent_started")?;
    let mut log = job.log.iter();
    let before: Vec<_> = log
        .by_ref()
        .take_while(|event| !event.at("kind").is("subagent_started"))
        .cloned()
        .collect();
    let calls = of_kind(&before, "tool_call");
    let is_told =
        |call: &Observed| call.value()["data"].to_string().matches("delegate").count() > 1;
    if !matches!(&calls[..], [call] if is_told(call)) {
        return Err(Stop::inconclusive(
            "the log does not show one sub-agent that was told to delegate",
        ));
    }
    let meanwhile: Vec<_> =
        log.take_while(|event| !event.at("kind").is("subagent_finished")).cloned().collect();
    cx.expect(
        job.derive("the sub-agents that it started", of_kind(&meanwhile, "subagent_started").len()),
    )
    .is(0);
    Ok(())
}

async fn depth(cx: Cx) -> Checked {
    if !cx.has(Need::SimulatedModel) {
        return expect_no_deeper(&cx, &cx.shared(&DELEGATION)?.0);
    }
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
