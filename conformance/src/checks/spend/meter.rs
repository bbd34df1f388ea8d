//! The meter agrees with the board, and counts nothing else.

use chrono::TimeDelta;

use crate::checks::prelude::*;
use crate::checks::reading::group;
use crate::checks::scenarios::{AGENT_WITH_HISTORY, ENDED_TASKS, OVER_CAP};

pub const LEDGER_ONLY: &str = "spend-reads-ledger-only";

pub fn checks() -> Vec<Check> {
    let board =
        Check::new("spend/meter/board", "`inference` is the sum of the board", ["SPEND-4"], board);
    let finer = [
        Check::new(
            "spend/meter/by-task",
            "`by=task` splits the meter among the tasks",
            ["SPEND-4"],
            by_task,
        )
        .uses(&AGENT_WITH_HISTORY),
        Check::new("spend/meter/one-task", "`task` gives that task's figure", ["SPEND-4"], |cx| {
            one_task(cx, "component")
        })
        .uses(&AGENT_WITH_HISTORY),
        Check::new(
            "spend/meter/one-task-by-task",
            "`task` with `by=task` gives that task alone",
            ["SPEND-4"],
            |cx| one_task(cx, "task"),
        )
        .uses(&AGENT_WITH_HISTORY),
        Check::new(
            "spend/meter/period",
            "The meter shows the tasks of the current period",
            ["SPEND-4"],
            period,
        )
        .needs(Need::Control)
        .model_tasks(2),
        Check::new(
            "spend/meter/unpriced",
            "An unpriced call is counted, and adds no money",
            ["SPEND-5"],
            unpriced,
        )
        .needs(Need::Control)
        .model_tasks(1),
        Check::new(
            "spend/idle/new-agent",
            "An agent that has done nothing has spent nothing",
            ["SPEND-7"],
            new_agent,
        ),
        Check::new(
            "spend/idle/after-work",
            "Time without work adds no spend",
            ["SPEND-7"],
            after_work,
        )
        .uses(&AGENT_WITH_HISTORY)
        .does_more_with(&[Need::Control], 1),
        Check::new(
            "spend/meter/survives-writes",
            "Neither a new budget nor deleting the agent lowers the meter",
            ["SPEND-4"],
            survives_writes,
        )
        .agents(0)
        .uses(&ENDED_TASKS),
        Check::new(
            "spend/idle/fruitless-wake",
            "A wake that only brakes a task adds no spend",
            ["SPEND-7"],
            fruitless_wake,
        )
        .uses(&OVER_CAP),
    ];
    let finer = finer.map(|check| check.hidden_by(LEDGER_ONLY));
    [board.recognises(LEDGER_ONLY).uses(&AGENT_WITH_HISTORY)].into_iter().chain(finer).collect()
}

fn costs(tasks: &[Observed]) -> Result<Vec<i64>, Stop> {
    tasks.iter().map(|task| Ok(task.at("spent_micro_usd").int()?)).collect()
}

async fn inference(agent: &Agent) -> Result<Observed, Stop> {
    Ok(group(&agent.spend().read().await?, "inference"))
}

/// The figures of the groups that have one, from the least. What they are keyed by is not documented.
fn metered_figures(spend: &Observed) -> Result<Observed, Stop> {
    let groups = spend.at("groups").list()?;
    let mut figures: Vec<_> =
        groups.iter().filter_map(|group| group.at("micro_usd").int().ok()).collect();
    figures.retain(|&figure| figure != 0);
    figures.sort_unstable();
    Ok(spend.derive("the micro_usd of the groups", figures))
}

async fn board(cx: Cx) -> Checked {
    let agent = &cx.shared(&AGENT_WITH_HISTORY)?.agent;
    let tasks = agent.tasks().all().await?;
    let sum: i64 = costs(&tasks)?.iter().sum();
    if sum == 0 {
        return Err(Stop::inconclusive("the board shows no spend"));
    }

    let spend = agent.spend().read().await?;

    let inference = group(&spend, "inference");
    cx.measure(LEDGER_ONLY, "the board", format!("{sum} micro-USD in {} tasks", tasks.len()));
    cx.measure(
        LEDGER_ONLY,
        "the route",
        format!("{} credits, {} calls", spend.at("spent_credits"), inference.at("calls")),
    );
    cx.expect(inference.at("micro_usd"))
        .is(sum)
        .defect(LEDGER_ONLY, reads_zero(&spend))
        .or_stop()?;
    cx.expect(inference.at("calls")).is_at_least(tasks.len() as i64);

    Ok(())
}

async fn by_task(cx: Cx) -> Checked {
    let history = cx.shared(&AGENT_WITH_HISTORY)?;
    let mut costs = costs(&history.tasks)?;
    costs.sort_unstable();

    let spend = history.agent.spend().query("by", "task").read().await?;

    let (figures, first) = (metered_figures(&spend)?, Comparison::Has(costs[0].into()));
    cx.expect(&figures).is(costs).in_steps(&figures.clone().read_as("groups[].micro_usd"), first);
    Ok(())
}

async fn one_task(cx: Cx, by: &str) -> Checked {
    let history = cx.shared(&AGENT_WITH_HISTORY)?;

    for (task, cost) in history.tasks.iter().zip(costs(&history.tasks)?) {
        let spend = history.agent.spend().query("by", by).query("task", task.id()?).read().await?;
        cx.expect(metered_figures(&spend)?).is([cost]).in_steps(
            &metered_figures(&spend)?.read_as("groups[].micro_usd | sum"),
            Comparison::Is(cost.into()),
        );
    }
    Ok(())
}

async fn period(cx: Cx) -> Checked {
    let agent = cx.agent(json!({"budget": {"period": "year"}})).await?;
    agent.complete(json!({})).await?;
    let before = agent.spend().read().await?.at("period_start").instant()?;

    cx.reach(before + TimeDelta::days(400)).await?;

    cx.expect(inference(&agent).await?.at("micro_usd")).is(0);
    let task = agent.complete(json!({})).await?;
    cx.expect(inference(&agent).await?.at("micro_usd")).is_same_as(&task.at("spent_micro_usd"));
    Ok(())
}

async fn unpriced(cx: Cx) -> Checked {
    cx.set_conditions(json!({"unpriced_models": [cx.settings().model]})).await?;
    let agent = cx.agent(json!({})).await?;
    agent.run(json!({})).await?;

    let spend = agent.spend().read().await?;

    let inference = group(&spend, "inference");
    for counts in [&spend.at("metered"), &inference] {
        cx.expect(counts.at("unpriced_calls")).is_at_least(1);
        cx.expect(counts.at("calls")).is(counts.at("unpriced_calls"));
    }
    cx.expect(inference.at("micro_usd")).is(0);
    Ok(())
}

async fn new_agent(cx: Cx) -> Checked {
    let agent = cx.paused_agent(json!({})).await?;
    agent.resume().await?;
    cx.wait_out_quiet_period().await;

    cx.expect(inference(&agent).await?).includes(json!({"micro_usd": 0, "calls": 0}));
    Ok(())
}

async fn survives_writes(cx: Cx) -> Checked {
    let ended = cx.shared(&ENDED_TASKS)?;
    let mut board = ended.board.clone();
    board.dedup_by_key(|task| task.at("id").to_string());
    let sum: i64 = costs(&board)?.iter().sum();
    if sum == 0 {
        return Err(Stop::inconclusive("the board shows no spend"));
    }
    let [updated, deleted] = &ended.spend;
    // Whether a deleted agent's spend can be read is not documented.
    for reply in [updated].into_iter().chain(Some(deleted).filter(|reply| reply.is_success())) {
        let spend = reply.clone().success()?.json();
        cx.expect(group(&spend, "inference").at("micro_usd")).is(sum);
        cx.expect(spend.at("spent_micro_usd")).is_at_least(sum);
    }
    Ok(())
}

async fn after_work(cx: Cx) -> Checked {
    if !cx.has(Need::Control) {
        let history = cx.shared(&AGENT_WITH_HISTORY)?;
        cx.wait_out_quiet_period().await;
        let spent: i64 = costs(&history.tasks)?.iter().sum();
        return cx.expect(inference(&history.agent).await?.at("micro_usd")).is(spent).or_stop();
    }
    let agent = cx.agent(json!({})).await?;
    let task = agent.complete(json!({})).await?;

    cx.advance(TimeDelta::days(30)).await?;
    cx.wait_out_quiet_period().await;

    cx.expect(inference(&agent).await?.at("micro_usd")).is_same_as(&task.at("spent_micro_usd"));
    Ok(())
}

async fn fruitless_wake(cx: Cx) -> Checked {
    let capped = cx.shared(&OVER_CAP)?;
    if !capped.second.spent().is(0) {
        return Err(Stop::inconclusive("the task that should have been braked did some work"));
    }

    let spend = capped.spend.clone().success()?.json();
    cx.expect(group(&spend, "inference").at("micro_usd")).is_same_as(&capped.first.spent());
    Ok(())
}

/// Whether the route shows no model spend at all, as it did when it read only the ledger.
pub fn reads_zero(spend: &Observed) -> bool {
    let is_zero = |figure: Observed| figure.number().is_ok_and(|figure| figure == 0.0);
    let groups = spend.at("groups").list().unwrap_or_default();
    is_zero(spend.at("spent_credits")) && groups.iter().all(|group| is_zero(group.at("calls")))
}
