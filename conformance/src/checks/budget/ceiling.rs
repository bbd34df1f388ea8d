//! When `max_task_micro_usd` stops a task, and what that leaves.

use super::braking::expect_named;
use crate::checks::prelude::*;
use crate::checks::scenarios::TaskWithEvents;

const DEFECT: &str = "task-ceiling-unenforced";

/// The vendor's measurement: three tasks in a row under a ceiling of 1 micro-USD, and an ample cap.
struct TasksOverCeiling {
    tasks: Vec<TaskWithEvents>,
    /// The agent and the first task, after all three.
    agent: Observed,
    first_later: TaskWithEvents,
}

static OVER_CEILING: Scenario<TasksOverCeiling> = Scenario::recording(
    "over-ceiling",
    Requirements::LIGHT.agents(1).model_tasks(1).risky_tasks(2),
    |project| {
        Box::pin(async move {
            let agent = project.agent(json!({"budget": {"max_task_micro_usd": 1}})).await?;
            let mut tasks = Vec::new();
            for _ in 0..3 {
                tasks.push(TaskWithEvents::on(&agent, json!({})).await?);
            }
            let first_later =
                TaskWithEvents::of(&agent, agent.reread(&tasks[0].task).await?).await?;
            Ok(TasksOverCeiling { tasks, agent: agent.get().read().await?, first_later })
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
    checks.map(|check| check.uses(&OVER_CEILING)).collect()
}

async fn enforced(cx: Cx) -> Checked {
    for (index, job) in cx.shared(&OVER_CEILING)?.tasks.iter().enumerate() {
        cx.measure(DEFECT, &format!("task {}", index + 1), job.outcome());
        let untroubled = json!({"status": "done", "error": null, "blocked_reason": null});
        let overran = job.task.includes(untroubled) && job.spent().int()? > 1;
        cx.expect(job.status()).is("failed").defect(DEFECT, overran);
    }
    Ok(())
}

async fn no_call(cx: Cx) -> Checked {
    let ceilinged = cx.shared(&OVER_CEILING)?;

    cx.expect(ceilinged.tasks[0].count("usage")).is_at_most(1);
    for later in &ceilinged.tasks[1..] {
        cx.expect(later.spent()).is(0);
    }
    Ok(())
}

async fn error(cx: Cx) -> Checked {
    for job in cx.shared(&OVER_CEILING)?.tasks.iter().filter(|job| job.status().is("failed")) {
        let spend = (&["spend", "spent"][..], job.spent().int()?);
        expect_named(
            &cx,
            &job.task.at("error"),
            &[spend, (&["ceiling", "max_task", "maxTask"], 1)],
        );
    }
    Ok(())
}

async fn not_retried(cx: Cx) -> Checked {
    let ceilinged = cx.shared(&OVER_CEILING)?;
    let later = &ceilinged.first_later;

    cx.expect(later.task.at("error.retryable")).is_not(true);
    cx.expect(later.task.at("ended_at")).is(ceilinged.tasks[0].task.at("ended_at"));
    cx.expect(later.count("task_started")).is_at_most(1);
    Ok(())
}

async fn agent_unharmed(cx: Cx) -> Checked {
    let agent = &cx.shared(&OVER_CEILING)?.agent;

    cx.expect(agent.at("status")).is_not("braked");
    cx.expect(agent.at("blocked_reason")).is_not("budget");
    Ok(())
}
