//! `standard` and `flex` are served on the window model, and refused on any other.

use super::matrix::{NARROWED, relying_on};
use crate::checks::prelude::*;
use crate::checks::scenarios::{TASK_PER_WINDOW, outcome};
use crate::outcome::WINDOWS;

const BYPASSED: &str = "window-gate-bypassed";

pub fn checks() -> Vec<Check> {
    let refused = |id: &str, how: &str, default: &'static str, sent: Option<&'static str>| {
        Check::new(
            format!("windows/gate/{id}"),
            format!("On another model, {how} fails with `window_unavailable` and spends nothing"),
            ["WINDOW-4"],
            move |cx| refused(cx, default, sent),
        )
        .recognises(BYPASSED)
        .risky_tasks(1)
    };
    let mut checks = vec![
        refused("flex", "a `flex` task", "flex", Some("flex")),
        refused("standard", "a `standard` task", "standard", Some("standard")).hidden_by(NARROWED),
        refused("task-alone", "a `flex` task of an `asap` agent", "asap", Some("flex")),
        refused("inherited", "a task that inherits `flex`", "flex", None)
            .hidden_by("window-not-inherited"),
    ];
    for (index, window) in WINDOWS.into_iter().enumerate().skip(1) {
        let check = Check::new(
            format!("windows/served/{window}"),
            format!("The window model serves `{window}`"),
            ["WINDOW-4"],
            move |cx| served(cx, index),
        );
        checks.push(relying_on(window, check.uses(&TASK_PER_WINDOW)));
    }
    checks
}

async fn refused(cx: Cx, default: &str, sent: Option<&str>) -> Checked {
    let body =
        cx.agent_body(json!({"model": windowless_model(&cx)?, "completion_window": default}));
    let created = cx.create_agent(body).await?;
    cx.expect_reply(&created).has_status(201).or_stop()?;
    let agent = Agent::new(&cx, created.record("agent"))?;
    let queued =
        agent.send_job(brief(sent.map_or(json!({}), |sent| json!({"window": sent})))).await?;
    cx.expect_reply(&queued).has_status(202).or_stop()?;

    let task = agent.rested(&queued.record("task")).await?;
    let (status, spent) = (task.at("status"), task.at("spent_micro_usd"));

    let window = sent.unwrap_or(default);
    cx.measure(BYPASSED, &format!("{window}, on an agent with {default}"), outcome(&task));
    let served = task.includes(json!({"status": "done", "window": window})) && spent.int()? > 0;
    cx.expect(status).is("failed").defect(BYPASSED, served).or_stop()?;
    cx.expect(task.at("error")).mentions("window_unavailable");
    cx.expect(spent).is(0);
    Ok(())
}

async fn served(cx: Cx, index: usize) -> Checked {
    let job = &cx.shared(&TASK_PER_WINDOW)?.tasks[index].job;

    let error = job.task.at("error");
    cx.expect(&error).omits("no window_unavailable", "window_unavailable").or_stop()?;
    cx.expect(job.task.at("window")).is(WINDOWS[index]);
    if job.spent().int()? == 0 {
        return Err(Stop::inconclusive(format!("the task made no call, with the error {error}")));
    }
    Ok(())
}

/// A model that serves `asap` alone.
pub fn windowless_model(cx: &Cx) -> Result<&str, Stop> {
    let Settings { model, window_model, .. } = cx.settings();
    if model == window_model || model == Settings::DEFAULT_WINDOW_MODEL {
        return Err(Stop::skip("needs a --model other than the window model"));
    }
    Ok(model)
}
