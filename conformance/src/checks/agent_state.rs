//! The fields of an agent that follow what it does.

use super::prelude::*;
use super::reading::is_listed;
use super::scenarios::{
    AGENT_WITH_HISTORY, ANSWERED_QUESTION, DELIVERIES, POPULATED_AGENT, RAISED_CAP, RunningTask,
};

const FROZEN: &str = "agent-status-frozen";

pub fn checks() -> Vec<Check> {
    vec![
        Check::new(
            "agents/state/idle",
            "An agent whose work is done reads `idle`, and is listed so",
            ["AGENT-11"],
            idle,
        )
        .uses(&AGENT_WITH_HISTORY),
        Check::new(
            "agents/state/running",
            "An agent at work reads `running`, and is listed so",
            ["AGENT-11"],
            running,
        )
        .recognises(FROZEN)
        .model_tasks(1),
        Check::new(
            "agents/state/braked",
            "A braked task marks its agent `braked`, `budget` and in need of attention",
            ["AGENT-11"],
            braked,
        )
        .recognises(FROZEN)
        .uses(&RAISED_CAP),
        Check::new(
            "agents/state/braked-listed",
            "A braked agent is listed under `status=braked`",
            ["AGENT-11"],
            braked_listed,
        )
        .recognises(FROZEN)
        .uses(&RAISED_CAP),
        Check::new(
            "agents/state/cleared",
            "Raising the cap clears the marks of braking",
            ["AGENT-11"],
            cleared,
        )
        .hidden_by(FROZEN)
        .uses(&RAISED_CAP),
        Check::new(
            "agents/state/parked",
            "A parked question shows on its agent",
            ["AGENT-11"],
            parked,
        )
        .recognises(FROZEN)
        .uses(&ANSWERED_QUESTION),
        Check::new(
            "agents/build/null-after-work",
            "`harness_sha256` stays null while nothing is delivered",
            ["AGENT-17"],
            null_after_work,
        )
        .uses(&AGENT_WITH_HISTORY),
        Check::new(
            "agents/build/null-after-manifest",
            "A manifest that a caller posts does not set `harness_sha256`",
            ["AGENT-17"],
            null_after_manifest,
        )
        .agents(0)
        .uses(&POPULATED_AGENT),
        Check::new(
            "agents/build/stamped",
            "The runtime's first deliverable sets `harness_sha256`",
            ["AGENT-17"],
            stamped,
        )
        .hidden_by("inline-delivery-unrecorded")
        .uses(&DELIVERIES),
    ]
}

/// Records what an agent read, and tells whether that is what a frozen one always does.
fn is_frozen(cx: &Cx, doing: &str, agent: &Observed) -> bool {
    let [status, reason, attention] =
        ["status", "blocked_reason", "attention"].map(|field| agent.at(field));
    cx.measure(
        FROZEN,
        &format!("an agent that is {doing}"),
        format!("{status}, {reason}, {attention}"),
    );
    status.is("idle") && reason.is(Value::Null) && attention.is(false)
}

async fn idle(cx: Cx) -> Checked {
    let agent = &cx.shared(&AGENT_WITH_HISTORY)?.agent;

    let record = cx.read_eventually(agent.get(), |agent| agent.at("status").is("idle")).await?;

    cx.expect(record)
        .includes(json!({"status": "idle", "blocked_reason": null, "attention": false}));
    for status in ["idle", "running", "blocked", "braked", "stopped"] {
        cx.expect(is_listed(&cx, agent, status).await?).is(status == "idle");
    }
    Ok(())
}

async fn running(cx: Cx) -> Checked {
    let busy = RunningTask::start(&cx, json!({})).await?;

    let record =
        cx.read_eventually(busy.agent.get(), |agent| agent.at("status").is("running")).await?;
    let listed = is_listed(&cx, &busy.agent, "running").await?;

    if !listed.is(true) || !record.at("status").is("running") {
        busy.still_running().await?;
    }
    let frozen = is_frozen(&cx, "running", &record);
    cx.expect(record.at("status")).is("running").defect(FROZEN, frozen);
    cx.expect(listed).is(true).defect(FROZEN, frozen);
    Ok(())
}

/// The braked agent, and whether it was listed as such.
fn while_braked(cx: &Cx) -> Result<(Observed, Observed), Stop> {
    let raised = cx.shared(&RAISED_CAP)?;
    if !raised.stopped.status().is("braked") {
        return Err(Stop::inconclusive("the cap braked no task"));
    }
    Ok(raised.while_braked.clone())
}

async fn braked(cx: Cx) -> Checked {
    let (agent, _) = while_braked(&cx)?;

    let frozen = is_frozen(&cx, "braked", &agent);
    cx.expect(agent.at("status")).is("braked").defect(FROZEN, frozen);
    cx.expect(agent.at("blocked_reason")).is("budget").defect(FROZEN, frozen);
    cx.expect(agent.at("attention")).is(true).defect(FROZEN, frozen);
    Ok(())
}

async fn braked_listed(cx: Cx) -> Checked {
    let (agent, listed) = while_braked(&cx)?;

    cx.expect(listed).is(true).defect(FROZEN, agent.at("status").is("idle"));
    Ok(())
}

async fn cleared(cx: Cx) -> Checked {
    while_braked(&cx)?;
    let (agent, listed) = &cx.shared(&RAISED_CAP)?.once_raised;

    cx.expect(agent.at("status")).is_not("braked");
    cx.expect(agent.at("blocked_reason")).is_null();
    cx.expect(agent.at("attention")).is(false);
    cx.expect(listed).is(false);
    Ok(())
}

async fn parked(cx: Cx) -> Checked {
    let asked = cx.shared(&ANSWERED_QUESTION)?;
    if !asked.parked[1].at("status").is("waiting") {
        return Err(Stop::inconclusive("the question did not park its task"));
    }
    let (agent, status) = (&asked.agent, asked.agent.at("status"));

    cx.expect(&status)
        .to_be(
            "\"blocked\", or else attention: true",
            status.is("blocked") || agent.at("attention").is(true),
        )
        .defect(FROZEN, is_frozen(&cx, "waiting for an answer", agent));
    if status.is("blocked") {
        cx.expect(agent.at("blocked_reason")).is("needs_input");
    }
    Ok(())
}

async fn null_after_work(cx: Cx) -> Checked {
    let history = cx.shared(&AGENT_WITH_HISTORY)?;
    if history.log.iter().any(|event| event.at("kind").is("delivered")) {
        return Err(Stop::inconclusive("the model delivered something unasked"));
    }

    cx.expect(history.agent.created.at("harness_sha256")).is_null();
    cx.expect(history.agent.get().read().await?.at("harness_sha256")).is_null();
    Ok(())
}

async fn null_after_manifest(cx: Cx) -> Checked {
    let agent = cx.shared(&POPULATED_AGENT)?.routes(&cx);
    cx.expect(agent.get().read().await?.at("harness_sha256")).is_null();
    Ok(())
}

async fn stamped(cx: Cx) -> Checked {
    let delivered = cx.shared(&DELIVERIES)?;
    if delivered.manifests.is_empty() {
        return Err(Stop::inconclusive("the runtime recorded no deliverable"));
    }

    cx.expect(delivered.agent.at("harness_sha256")).is_set();
    Ok(())
}
