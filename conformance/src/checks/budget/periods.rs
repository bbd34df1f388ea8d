//! Spend against the cap restarts with each period.

use chrono::{NaiveTime, TimeDelta};

use crate::checks::prelude::*;
use crate::checks::scenarios::{TaskWithEvents, budget};

/// Each period that ends, with its fewest and its most days.
const PERIODS: [(&str, i64, i64); 4] =
    [("day", 1, 1), ("week", 7, 7), ("month", 28, 31), ("year", 365, 366)];
/// A cap of so many brief tasks admits the first of them.
const TASKS_IN_A_CAP: i64 = 5;

pub fn checks() -> Vec<Check> {
    let restarts = PERIODS.map(|(period, fewest, most)| {
        Check::new(
            format!("budget/period/{period}"),
            format!("Spend against the cap lasts a {period}, and then restarts"),
            ["BUDGET-11"],
            move |cx| restarts(cx, period, fewest, most),
        )
        .model_tasks(3)
    });
    let others = [
        Check::new(
            "budget/period/total",
            "Spend against a `total` cap never restarts",
            ["BUDGET-11"],
            total,
        )
        .model_tasks(2),
        Check::new(
            "budget/period/after-braking",
            "A new period lets the next task run, and revives none",
            ["BUDGET-5"],
            after_braking,
        )
        .needs(Need::SimulatedModel)
        .model_tasks(TASKS_IN_A_CAP as u64 + 2),
        Check::new(
            "budget/period/first-task",
            "The cap binds the first task of a later period too",
            ["BUDGET-3"],
            first_task,
        )
        .recognises("cap-admission-only")
        .model_tasks(2),
    ];
    restarts.into_iter().chain(others).map(|check| check.needs(Need::Control)).collect()
}

/// An agent that has run one task, and what that cost. It starts early in a day, so that no period ends by itself.
async fn spender(cx: &Cx, period: &str) -> Result<(Agent, i64), Stop> {
    let midnight = cx.now().await?.date_naive().and_time(NaiveTime::MIN).and_utc();
    cx.reach(midnight + TimeDelta::hours(25)).await?;
    let agent = cx.agent(json!({"budget": {"period": period}})).await?;
    let spent = agent.complete(json!({})).await?.at("spent_micro_usd").int()?;
    Ok((agent, spent))
}

/// What the gate holds against the cap when a task starts.
async fn counted(agent: &Agent, when: &str) -> Result<Observed, Stop> {
    let gate = TaskWithEvents::on(agent, json!({})).await?.first("budget")?;
    Ok(gate.at("spentMicroUsd").called(&format!("spentMicroUsd {when}")))
}

async fn restarts(cx: Cx, period: &str, fewest_days: i64, most_days: i64) -> Checked {
    let (agent, spent) = spender(&cx, period).await?;
    let start = agent.created.at("budget.period_start").instant()?;

    cx.reach(start + TimeDelta::days(fewest_days) - TimeDelta::hours(2)).await?;
    cx.expect(counted(&agent, "late in the period").await?).is(spent);

    cx.reach(start + TimeDelta::days(most_days) + TimeDelta::hours(2)).await?;
    cx.expect(counted(&agent, "in the next period").await?).is(0);
    Ok(())
}

async fn total(cx: Cx) -> Checked {
    let (agent, spent) = spender(&cx, "total").await?;

    cx.advance(TimeDelta::days(800)).await?;

    cx.expect(counted(&agent, "two years on").await?).is(spent);
    Ok(())
}

async fn after_braking(cx: Cx) -> Checked {
    let (agent, spent) = spender(&cx, "day").await?;
    let cap = json!({"period": "day", "cap_micro_usd": spent * TASKS_IN_A_CAP});
    agent.update(budget(&cx, cap)).read().await?;
    let mut braked = None;
    for _ in 0..=TASKS_IN_A_CAP {
        braked = Some(agent.run(json!({})).await?).filter(|task| task.at("status").is("braked"));
        if braked.is_some() {
            break;
        }
    }
    let braked = braked.ok_or(Stop::inconclusive("the cap braked no task"))?;

    cx.advance(TimeDelta::days(1)).await?;

    cx.expect(agent.run(json!({})).await?.at("status")).is("done");
    cx.expect(agent.reread(&braked).await?.at("status")).is("braked");
    Ok(())
}

async fn first_task(cx: Cx) -> Checked {
    let (agent, _) = spender(&cx, "day").await?;
    agent.update(budget(&cx, json!({"period": "day", "cap_micro_usd": 1}))).read().await?;
    let late = agent.run(json!({})).await?;

    cx.advance(TimeDelta::days(1)).await?;

    let status = agent.run(json!({})).await?.at("status");
    cx.expect(&status)
        .is("braked")
        .defect("cap-admission-only", status.is("done") && late.at("status").is("braked"));
    Ok(())
}
