//! The agent's window, and not the task's, sets how a run is carried out.

use crate::checks::prelude::*;
use crate::checks::reading::{of_kind, parts};
use crate::checks::scenarios::{AGENT_WITH_HISTORY, TASK_PER_WINDOW, TaskWithEvents, delegate};

/// An agent's window, the window of the task that tries to widen it, and how many sub-agents it may have at once.
const WIDTHS: [(&str, &str, i64); 3] =
    [("asap", "flex", 4), ("standard", "asap", 2), ("flex", "asap", 0)];

pub fn checks() -> Vec<Check> {
    let mut checks = vec![
        Check::new(
            "windows/strategy/declared-first",
            "One strategy is declared for a run, before its first turn",
            ["WINDOW-6"],
            declared_first,
        )
        .uses(&AGENT_WITH_HISTORY),
        Check::new(
            "windows/strategy/not-the-tasks",
            "A task's window does not change the strategy",
            ["WINDOW-6"],
            not_the_tasks,
        )
        .uses(&TASK_PER_WINDOW),
    ];
    checks.extend(["standard", "flex"].map(|window| {
        Check::new(
            format!("windows/strategy/{window}"),
            format!("A `{window}` agent declares another strategy than an `asap` one"),
            ["WINDOW-6"],
            move |cx| follows_the_agent(cx, window),
        )
        .uses(&TASK_PER_WINDOW)
        .model_tasks(1)
    }));
    checks.extend(WIDTHS.map(|(default, sent, width)| {
        Check::new(
            format!("windows/width/{default}"),
            format!("An agent with `{default}` has at most {width} sub-agents at once"),
            ["WINDOW-6"],
            move |cx| sub_agents(cx, default, sent, width),
        )
        .needs(Need::SimulatedModel)
        .needs(Need::WindowModel)
        .model_tasks(1)
    }));
    checks
}

/// The strategy in each `declared` event of a log. Its shape is not documented, so it is only ever compared.
fn strategies(log: &[Observed]) -> Result<Vec<Observed>, Stop> {
    let strategy = |event: &Observed| {
        let parts = parts(event.value());
        let (_, found) = parts.into_iter().find(|(path, _)| path.ends_with("strategy"))?;
        Some(event.derive("the declared strategy", found.clone()))
    };
    let strategies: Vec<_> = of_kind(log, "declared").iter().filter_map(strategy).collect();
    if strategies.is_empty() {
        return Err(Stop::inconclusive("found no strategy in a declared event"));
    }
    Ok(strategies)
}

async fn declared_first(cx: Cx) -> Checked {
    let history = cx.shared(&AGENT_WITH_HISTORY)?;
    let first_turn = history.log.iter().position(|event| event.at("kind").is("turn_started"));
    let first_turn = first_turn.ok_or(Stop::inconclusive("the log has no turn_started event"))?;

    let declared = of_kind(&history.log[..first_turn], "declared").len();
    cx.expect(history.log[first_turn].derive("the declared events before turn 1", declared)).is(1);
    Ok(())
}

async fn not_the_tasks(cx: Cx) -> Checked {
    let strategies = strategies(&cx.shared(&TASK_PER_WINDOW)?.log)?;

    for later in &strategies[1..] {
        cx.expect(later).is(&strategies[0]);
    }
    Ok(())
}

async fn follows_the_agent(cx: Cx, window: &str) -> Checked {
    let of_asap = strategies(&cx.shared(&TASK_PER_WINDOW)?.log)?;
    let agent =
        cx.agent(json!({"model": cx.settings().window_model, "completion_window": window})).await?;

    agent.run(json!({"window": "asap"})).await?;

    let log = agent.events().pages_until(|page| !of_kind(page, "declared").is_empty()).await?;
    cx.expect(&strategies(&log)?[0]).is_not(&of_asap[0]);
    Ok(())
}

async fn sub_agents(cx: Cx, default: &str, sent: &str, width: i64) -> Checked {
    let model = &cx.settings().window_model;
    let changes = json!({"model": model, "delegate_models": [model], "completion_window": default, "limits": {"maxTurnsPerTask": 20}});
    let agent = cx.agent(changes).await?;
    let calls = vec![delegate(json!([{"text": "ok", "delay_ms": 30}])); 6];

    let task = scripted("Start six sub-agents at once.", json!([{"calls": calls}]));
    let job = TaskWithEvents::on(&agent, merged(task, json!({"window": sent}))).await?;

    if width > 0 {
        job.first("subagent_started")?;
    }
    let live = job.log.iter().scan(0, |live, event| {
        let kind = event.at("kind");
        *live += i64::from(kind.is("subagent_started")) - i64::from(kind.is("subagent_finished"));
        Some(*live)
    });
    cx.expect(job.derive("the most sub-agents at once", live.max())).is_at_most(width);
    Ok(())
}
