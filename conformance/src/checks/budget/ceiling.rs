//! When `max_task_micro_usd` stops a task, and what that leaves.

use super::expect_named;
use crate::checks::prelude::*;
use crate::checks::scenarios::Ran;

const DEFECT: &str = "task-ceiling-unenforced";

/// The vendor's measurement: three tasks in a row under a ceiling of 1 micro-USD, and an ample cap.
struct Ceilinged {
    tasks: Vec<Ran>,
    /// The agent and the first task, after all three.
    agent: Seen,
    first_later: Ran,
}

static CEILINGED: Scenario<Ceilinged> = Scenario::recording(
    "ceilinged",
    Demand::LIGHT.agents(1).model_tasks(1).risky_tasks(2),
    |project| {
        Box::pin(async move {
            let agent = project.agent(json!({"budget": {"max_task_micro_usd": 1}})).await?;
            let mut tasks = Vec::new();
            for _ in 0..3 {
                tasks.push(Ran::on(&agent, json!({})).await?);
            }
            let first_later = Ran::of(&agent, agent.reread(&tasks[0].task).await?).await?;
            Ok(Ceilinged { tasks, agent: agent.get().read().await?, first_later })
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
    checks.map(|check| check.uses(&CEILINGED)).collect()
}

async fn enforced(cx: Cx) -> Checked {
    for (index, ran) in cx.shared(&CEILINGED)?.tasks.iter().enumerate() {
        cx.measure(DEFECT, &format!("task {}", index + 1), ran.outcome());
        let untroubled = json!({"status": "done", "error": null, "blocked_reason": null});
        let overran = ran.task.includes(untroubled) && ran.spent().int()? > 1;
        cx.expect(ran.status()).is("failed").defect(DEFECT, overran);
    }
    Ok(())
}

async fn no_call(cx: Cx) -> Checked {
    let ceilinged = cx.shared(&CEILINGED)?;

    cx.expect(ceilinged.tasks[0].count("usage")).is_at_most(1);
    for later in &ceilinged.tasks[1..] {
        cx.expect(later.spent()).is(0);
    }
    Ok(())
}

async fn error(cx: Cx) -> Checked {
    for ran in cx.shared(&CEILINGED)?.tasks.iter().filter(|ran| ran.status().is("failed")) {
        let spend = (&["spend", "spent"][..], ran.spent().int()?);
        expect_named(
            &cx,
            &ran.task.at("error"),
            &[spend, (&["ceiling", "max_task", "maxTask"], 1)],
        );
    }
    Ok(())
}

async fn not_retried(cx: Cx) -> Checked {
    let ceilinged = cx.shared(&CEILINGED)?;
    let later = &ceilinged.first_later;

    cx.expect(later.task.at("error.retryable")).is_not(true);
    cx.expect(later.task.at("ended_at")).is(ceilinged.tasks[0].task.at("ended_at"));
    cx.expect(later.count("task_started")).is_at_most(1);
    Ok(())
}

async fn agent_unharmed(cx: Cx) -> Checked {
    let agent = &cx.shared(&CEILINGED)?.agent;

    cx.expect(agent.at("status")).is_not("braked");
    cx.expect(agent.at("blocked_reason")).is_not("budget");
    Ok(())
}
