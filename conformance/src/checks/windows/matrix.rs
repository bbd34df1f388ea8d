//! Which window a task is stored with: the nine cells, and inheritance.

use std::collections::BTreeMap;

use crate::checks::prelude::*;
use crate::checks::scenarios::{PAUSED_AGENT, WINDOWS};

const REPLACED: &str = "standard-window-replaced";
pub const NARROWED: &str = "standard-window-narrowed";
const NOT_INHERITED: &str = "window-not-inherited";

pub fn checks() -> Vec<Check> {
    let mut checks = Vec::new();
    for default in WINDOWS {
        checks.extend(WINDOWS.map(|sent| {
            let check = Check::new(
                format!("windows/matrix/{sent}-on-{default}"),
                format!("A task keeps `{sent}` when its agent's window is `{default}`"),
                ["WINDOW-2"],
                move |cx| cell(cx, default, sent),
            )
            .agents(0)
            .uses(&PAUSED_AGENT)
            .requests(1);
            if sent == "standard" { check.recognises(REPLACED).recognises(NARROWED) } else { check }
        }));
    }
    checks.extend(WINDOWS.map(|default| {
        let check = Check::new(
            format!("windows/inherited/{default}"),
            format!("A task with no window inherits `{default}`"),
            ["WINDOW-3"],
            move |cx| inherited(cx, default),
        )
        .recognises(NOT_INHERITED);
        if default == "standard" { check.hidden_by(NARROWED) } else { check }
    }));
    checks.push(
        Check::new(
            "windows/inherited/after-update",
            "A task inherits the window that its agent has when it is sent",
            ["WINDOW-3"],
            after_update,
        )
        .recognises(NOT_INHERITED),
    );
    checks
}

async fn agent_with(cx: &Cx, window: &str) -> Result<Agent, Stop> {
    cx.paused_agent(json!({"model": cx.settings().window_model, "completion_window": window})).await
}

/// The window of a new task, as it reads back.
async fn stored(agent: &Agent, task: Value) -> Result<Observed, Stop> {
    Ok(agent.reread(&agent.hold(task).await?).await?.at("window"))
}

/// The window that each task reads back with, by its agent's window and the one that it was sent with.
type Matrix = BTreeMap<(&'static str, &'static str), Observed>;

/// One agent takes each window in turn, and one reading of its board shows all nine tasks.
async fn measure(agent: &Agent) -> Result<Matrix, Stop> {
    let mut tasks = Vec::new();
    for default in WINDOWS {
        let record = agent.update(json!({"completion_window": default})).read().await?;
        if !record.at("completion_window").is(default) {
            return Err(Stop::error(format!(
                "set-up failed: an agent did not take the window {default}"
            )));
        }
        for sent in WINDOWS {
            tasks.push(((default, sent), agent.hold(json!({"window": sent})).await?));
        }
    }
    let board = agent.tasks().all().await?;
    let mut matrix = Matrix::new();
    for (cell, task) in tasks {
        let stored = match board.iter().find(|row| row.at("id").is(task.at("id"))) {
            Some(row) if row.at("window").exists() => row.clone(),
            _ => agent.reread(&task).await?,
        };
        matrix.insert(cell, stored.at("window").called("window"));
    }
    Ok(matrix)
}

async fn cell(cx: Cx, default: &'static str, sent: &'static str) -> Checked {
    let agent = cx.shared_agent(&PAUSED_AGENT)?;
    let matrix = cx.once("the window matrix", measure(&agent)).await?;
    let window = &matrix[&(default, sent)];

    cx.measure_window(default, sent, window);
    let judged = cx.expect(window).is(sent);
    if sent == "standard" && !judged.held() {
        // On an `asap` agent the two defects look alike, and on a `flex` one they do not.
        let on_flex = &matrix[&("flex", sent)];
        let replaced = window.is(default) && on_flex.is("flex");
        let narrowed = window.is("asap") && on_flex.is("asap");
        judged.defect(REPLACED, replaced).defect(NARROWED, narrowed);

        let defect = if narrowed { NARROWED } else { REPLACED };
        let control = async { Ok(agent.send_job(held(json!({"window": "bogus"}))).await?.status) };
        cx.measure(defect, &format!("standard, on an agent with {default}"), window);
        cx.measure(defect, "bogus", cx.once("a bogus window", control).await?);
    }
    Ok(())
}

async fn inherited(cx: Cx, default: &str) -> Checked {
    let agent = agent_with(&cx, default).await?;

    let window = stored(&agent, json!({})).await?;

    cx.measure(NOT_INHERITED, &format!("no window, on an agent with {default}"), &window);
    cx.expect(&window).is(default).defect(NOT_INHERITED, window.is("asap"));
    Ok(())
}

async fn after_update(cx: Cx) -> Checked {
    let agent = agent_with(&cx, "asap").await?;
    agent.update(json!({"completion_window": "flex"})).read().await?;

    let window = stored(&agent, json!({})).await?;

    // A stale `asap` is this defect only if an agent that was `flex` from the start gives it too.
    let never =
        window.is("asap") && stored(&agent_with(&cx, "flex").await?, json!({})).await?.is("asap");
    cx.expect(&window).is("flex").defect(NOT_INHERITED, never);
    Ok(())
}

/// For a check that sends this window to an `asap` agent, and needs it to be kept.
pub fn relying_on(window: &str, check: Check) -> Check {
    if window == "standard" { check.hidden_by(REPLACED).hidden_by(NARROWED) } else { check }
}
