//! Which window a task is stored with: the nine cells, and inheritance.

use std::collections::BTreeMap;

use crate::checks::prelude::*;
use crate::checks::scenarios::PAUSED_AGENT;
use crate::outcome::WINDOWS;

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

/// The window that each task reads back with, by its agent's window and the one that it was sent with.
type Matrix = BTreeMap<(&'static str, &'static str), Observed>;

async fn takes_window(agent: &Agent, window: &str) -> Result<bool, Stop> {
    let record = agent.update(json!({"completion_window": window})).read().await?;
    Ok(record.at("completion_window").is(window))
}

/// The window of each task as it reads back: on the board, which shows all in one request, or else by itself.
async fn stored_windows(agent: &Agent, tasks: &[Observed]) -> Result<Vec<Observed>, Stop> {
    let (board, mut windows) = (agent.tasks().all().await?, Vec::new());
    for task in tasks {
        let stored = match board.iter().find(|row| row.at("id").is(task.at("id"))) {
            Some(row) if row.at("window").exists() => row.clone(),
            _ => agent.reread(task).await?,
        };
        windows.push(stored.at("window").called("window"));
    }
    Ok(windows)
}

/// One agent takes each window in turn.
async fn measure(agent: &Agent) -> Result<Matrix, Stop> {
    let (mut cells, mut tasks) = (Vec::new(), Vec::new());
    for default in WINDOWS {
        if !takes_window(agent, default).await? {
            return Err(Stop::error(format!(
                "set-up failed: an agent did not take the window {default}"
            )));
        }
        for sent in WINDOWS {
            cells.push((default, sent));
            tasks.push(agent.hold(json!({"window": sent})).await?);
        }
    }
    Ok(cells.into_iter().zip(stored_windows(agent, &tasks).await?).collect())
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
        // Under either, the other two windows are kept.
        let spares_others =
            matrix.iter().all(|((_, other), stored)| *other == sent || stored.is(*other));
        let replaced = spares_others && window.is(default) && on_flex.is("flex");
        let narrowed = spares_others && window.is("asap") && on_flex.is("asap");
        judged.defect(REPLACED, replaced).defect(NARROWED, narrowed);

        let defect = if narrowed { NARROWED } else { REPLACED };
        let control = async { Ok(agent.send_job(held(json!({"window": "bogus"}))).await?.status) };
        cx.measure(defect, &format!("standard, on an agent with {default}"), window);
        cx.measure(defect, "bogus", cx.once("a bogus window", control).await?);
    }
    Ok(())
}

/// What tasks with no window read back with: on an agent that is made `flex`, and is then given each window in turn.
#[derive(Clone)]
struct Inheritance {
    windows: Vec<Observed>,
    /// Whether the agent showed each window that it was given.
    took_updates: bool,
    /// Whether it still showed `flex` once it was paused.
    stayed_flex: bool,
    /// Whether a task that names `flex` loses it too. That is tried only if none has inherited it.
    loses_flex: bool,
}

impl Inheritance {
    /// The defect's signature: an agent that shows `flex` gives `asap`, from its creation and after an update alike.
    fn is_never_inherited(&self) -> bool {
        self.stayed_flex
            && !self.loses_flex
            && self.windows[0].is("asap")
            && self.windows[3].is("asap")
    }
}

async fn agent_with(cx: &Cx, window: &str) -> Result<Agent, Stop> {
    cx.agent(json!({"model": cx.settings().window_model, "completion_window": window})).await
}

async fn inheritance(cx: &Cx) -> Result<Inheritance, Stop> {
    let measuring = async {
        let agent = agent_with(cx, "flex").await?;
        let stayed_flex = agent.pause().await?.at("completion_window").is("flex");
        let (mut tasks, mut took_updates) = (vec![agent.hold(json!({})).await?], true);
        for window in WINDOWS {
            took_updates &= takes_window(&agent, window).await?;
            tasks.push(agent.hold(json!({})).await?);
        }
        let windows = stored_windows(&agent, &tasks).await?;
        let loses_flex = windows[3].is("asap")
            && agent
                .reread(&agent.hold(json!({"window": "flex"})).await?)
                .await?
                .at("window")
                .is("asap");
        Ok(Inheritance { windows, took_updates, stayed_flex, loses_flex })
    };
    cx.once("the inherited windows", measuring).await
}

async fn inherited(cx: Cx, default: &str) -> Checked {
    let found = inheritance(&cx).await?;
    let (windows, took_updates) = (&found.windows, found.took_updates);
    let window = match default {
        "flex" if !found.stayed_flex && took_updates => &windows[3],
        "flex" => &windows[0],
        "asap" if took_updates => &windows[1],
        _ if took_updates => &windows[2],
        _ => {
            let agent = agent_with(&cx, default).await?;
            agent.pause().await?;
            &agent.reread(&agent.hold(json!({})).await?).await?.at("window").called("window")
        }
    };

    cx.measure(NOT_INHERITED, &format!("no window, on an agent with {default}"), window);
    cx.expect(window)
        .is(default)
        .defect(NOT_INHERITED, window.is("asap") && found.is_never_inherited());
    Ok(())
}

async fn after_update(cx: Cx) -> Checked {
    let found = inheritance(&cx).await?;
    cx.expect(&found.windows[3]).is("flex").defect(NOT_INHERITED, found.is_never_inherited());
    cx.expect(&found.windows[1]).is("asap");
    Ok(())
}

/// For a check that sends this window to an `asap` agent, and needs it to be kept.
pub fn relying_on(window: &str, check: Check) -> Check {
    if window == "standard" { check.hidden_by(REPLACED).hidden_by(NARROWED) } else { check }
}
