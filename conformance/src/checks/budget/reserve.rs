//! The reserve: it bounds every call, and shrinks to fit the money that is left.

use crate::checks::prelude::*;
use crate::checks::scenarios::{TASK_PER_WINDOW, TaskWithEvents, budget, delegate, idle_turns};

/// One of the two limits that the reserve is held to.
#[derive(Clone, Copy)]
struct BudgetLimit {
    name: &'static str,
    field: &'static str,
    clause: &'static str,
    /// The status of a task that it stops.
    stops_as: &'static str,
    broken_by: &'static str,
}

const CAP: BudgetLimit = BudgetLimit {
    name: "cap",
    field: "cap_micro_usd",
    clause: "BUDGET-1",
    stops_as: "braked",
    broken_by: "cap-admission-only",
};
const CEILING: BudgetLimit = BudgetLimit {
    name: "ceiling",
    field: "max_task_micro_usd",
    clause: "BUDGET-6",
    stops_as: "failed",
    broken_by: "task-ceiling-unenforced",
};

/// From a brief task's cost, tenth by tenth, these reach about 70 times that cost.
const MAX_RAISES: usize = 45;
/// As many brief tasks' worth of money as lets a task begin, and not finish.
const TIGHT: i64 = 5;

pub fn checks() -> Vec<Check> {
    let mut checks = Vec::new();
    for limit @ BudgetLimit { name, clause, .. } in [CAP, CEILING] {
        let shrinks = Check::new(
            format!("budget/reserve/shrinks-to-{name}"),
            format!("The output ceiling shrinks to fit the {name}, to no less than a quarter"),
            ["BUDGET-8"],
            move |cx| shrinks(cx, limit),
        )
        .requests(20);
        let shrinks = if name == CAP.name { shrinks } else { shrinks.extended() };
        let long = idle_turns(5, json!({"text": "word ".repeat(1_000), "deltas": 10}));
        let overruns = [
            ("long-answers", "long answers", long),
            ("many-turns", "many turns", idle_turns(20, json!({}))),
            ("sub-agent", "a sub-agent", json!([{"calls": [delegate(idle_turns(20, json!({})))]}])),
        ];
        let bounded = overruns.map(|(id, words, script)| {
            Check::new(
                format!("budget/reserve/{name}-bounds-{id}"),
                format!("A task with {words} stops short of the {name}"),
                [clause],
                move |cx| bounds(cx, limit, script.clone()),
            )
            .needs(Need::SimulatedModel)
        });
        let largest = Check::new(
            format!("budget/reserve/fills-{name}"),
            format!("A shrunken output ceiling is the largest that fits the {name}"),
            ["BUDGET-8"],
            move |cx| fills(cx, limit),
        );
        let all = [shrinks, largest.needs(Need::SimulatedModel)].into_iter().chain(bounded);
        checks.extend(
            all.map(|check| check.hidden_by(limit.broken_by).uses(&TASK_PER_WINDOW).model_tasks(1)),
        );
    }
    checks
}

/// No rate is published, but a task that is stopped is free. So the limit is raised until a call is just admitted.
async fn shrinks(cx: Cx, limit: BudgetLimit) -> Checked {
    let windowed = cx.shared(&TASK_PER_WINDOW)?;
    let ample = &windowed.tasks[0].job;
    let full = ample.first("budget")?.at("maxOutputTokens").int()?;
    let agent = cx.agent(json!({"model": cx.settings().window_model})).await?;

    let mut money = ample.spent().int()?;
    for _ in 0..MAX_RAISES {
        money += money / 10 + 1;
        agent.update(budget(&cx, json!({limit.field: money}))).read().await?;
        let task = agent.rested(&agent.start_keyed(json!({})).await?).await?;
        if task.at("spent_micro_usd").int()? > 0 {
            let asked =
                TaskWithEvents::of(&agent, task).await?.first("budget")?.at("maxOutputTokens");
            cx.expect(&asked).is_at_least(full / 4);
            cx.expect(&asked).is_at_most(full - 1);
            return Ok(());
        }
    }
    Err(Stop::inconclusive(format!("no call was admitted, even with {money} micro-USD")))
}

async fn bounds(cx: Cx, limit: BudgetLimit, script: Value) -> Checked {
    let money = TIGHT * cx.shared(&TASK_PER_WINDOW)?.tasks[0].job.spent().int()?;
    let model = &cx.settings().window_model;
    let agent = cx
        .agent(json!({
            "model": model,
            "delegate_models": [model],
            "budget": {limit.field: money},
            "limits": {"maxTurnsPerTask": 30},
        }))
        .await?;

    let task = agent.run(scripted("Keep working.", script)).await?;

    cx.expect(task.at("status")).is(limit.stops_as);
    cx.expect(task.at("spent_micro_usd")).is_at_least(1);
    cx.expect(task.at("spent_micro_usd")).is_at_most(money);
    Ok(())
}

/// An answer that would go on for ever is cut at the output ceiling, so its cost shows how much that ceiling allowed.
async fn fills(cx: Cx, limit: BudgetLimit) -> Checked {
    let money = cx.shared(&TASK_PER_WINDOW)?.tasks[0].job.spent().int()? * 5 / 2;
    let changes = json!({"model": cx.settings().window_model, "budget": {limit.field: money}});
    let agent = cx.agent(changes).await?;

    let endless = json!([{"text": "word ".repeat(100), "deltas": 100}]);
    let task = agent.run(scripted("Write without end.", endless)).await?;

    cx.expect(task.at("spent_micro_usd")).is_at_least(money * 95 / 100);
    cx.expect(task.at("spent_micro_usd")).is_at_most(money);
    Ok(())
}
