//! When `max_task_micro_usd` stops a task, and what that leaves.

use super::figures::expect_named;
use crate::checks::prelude::*;
use crate::checks::scenarios::{TaskWithEvents, outcome};

const DEFECT: &str = "task-ceiling-unenforced";

/// The vendor's measurement: three tasks in a row under a ceiling of 1 micro-USD, and an ample cap.
struct TasksOverCeiling {
    agent: Agent,
    /// Their records as they ended.
    tasks: Vec<Observed>,
}

static OVER_CEILING: Scenario<TasksOverCeiling> = Scenario::new(
    "over-ceiling",
    Requirements::LIGHT.agents(1).model_tasks(1).risky_tasks(2),
    |project| {
        Box::pin(async move {
            let agent = project.agent(json!({"budget": {"max_task_micro_usd": 1}})).await?;
            let mut tasks = Vec::new();
            for _ in 0..3 {
                tasks.push(agent.run(json!({})).await?);
            }
            Ok(TasksOverCeiling { agent, tasks })
        })
    },
);

pub fn checks() -> Vec<Check> {
    let aftermath = [
        Check::new(
            "budget/ceiling/no-call",
            "Once a price is known, a call that would pass the ceiling is not made",
            ["BUDGET-6"],
            no_call,
        ),
        Check::new(
            "budget/ceiling/error",
            "The error names the spend, the reserve and the ceiling",
            ["BUDGET-6"],
            error,
        ),
        Check::new(
            "budget/ceiling/not-retried",
            "A task that its ceiling stopped is not retried",
            ["BUDGET-6"],
            not_retried,
        ),
        Check::new(
            "budget/ceiling/agent-unharmed",
            "The ceiling does not brake the agent",
            ["BUDGET-6"],
            agent_unharmed,
        ),
    ];
    let enforced = Check::new(
        "budget/ceiling/enforced",
        "A task that exceeds its ceiling fails",
        ["BUDGET-6"],
        enforced,
    );
    let checks = [enforced.recognises(DEFECT)]
        .into_iter()
        .chain(aftermath.map(|check| check.hidden_by(DEFECT)));
    checks.map(|check| check.agents(0).uses(&OVER_CEILING)).collect()
}

async fn enforced(cx: Cx) -> Checked {
    for (index, task) in cx.shared(&OVER_CEILING)?.tasks.iter().enumerate() {
        cx.measure(DEFECT, &format!("task {}", index + 1), outcome(task));
        let untroubled = json!({"status": "done", "error": null, "blocked_reason": null});
        let overran = task.includes(untroubled) && task.at("spent_micro_usd").int()? > 1;
        cx.expect(task.at("status")).is("failed").defect(DEFECT, overran);
    }
    Ok(())
}

/// The first task as it is after all three, with its events.
async fn first_task(cx: &Cx) -> Result<TaskWithEvents, Stop> {
    let TasksOverCeiling { agent, tasks } = &*cx.shared(&OVER_CEILING)?;
    let reading = async { TaskWithEvents::of(agent, agent.reread(&tasks[0]).await?).await };
    cx.once("the first task over the ceiling", reading).await
}

async fn no_call(cx: Cx) -> Checked {
    cx.expect(first_task(&cx).await?.count("usage")).is_at_most(1);
    for later in &cx.shared(&OVER_CEILING)?.tasks[1..] {
        cx.expect(later.at("spent_micro_usd")).is(0);
    }
    Ok(())
}

async fn error(cx: Cx) -> Checked {
    let tasks = &cx.shared(&OVER_CEILING)?.tasks;
    let call = tasks[0].at("spent_micro_usd").int()?;
    for task in tasks.iter().filter(|task| task.at("status").is("failed")) {
        let figures = [("spend", task.at("spent_micro_usd").int()?), ("ceiling", 1)];
        expect_named(&cx, &task.at("error"), &figures, call);
    }
    Ok(())
}

async fn not_retried(cx: Cx) -> Checked {
    let later = first_task(&cx).await?;

    cx.expect(later.task.at("error.retryable")).is_not(true);
    cx.expect(later.task.at("ended_at"))
        .is_same_as(&cx.shared(&OVER_CEILING)?.tasks[0].at("ended_at"));
    cx.expect(later.count("task_started")).is_at_most(1);
    Ok(())
}

async fn agent_unharmed(cx: Cx) -> Checked {
    let agent = cx.shared(&OVER_CEILING)?.agent.used_by(&cx).get().read().await?;

    cx.expect(agent.at("status")).is_not("braked");
    cx.expect(agent.at("blocked_reason")).is_not("budget");
    Ok(())
}
