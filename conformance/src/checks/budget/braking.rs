//! What a braked task looks like, and that it stays so.

use super::figures::expect_named;
use crate::checks::prelude::*;
use crate::checks::scenarios::{OVER_CAP, RAISED_CAP};

pub fn checks() -> Vec<Check> {
    vec![
        Check::new(
            "budget/braked/record",
            "A braked task has ended, for the reason `budget`",
            ["BUDGET-2"],
            record,
        )
        .uses(&OVER_CAP),
        Check::new(
            "budget/braked/error",
            "A braked task's error names the cap and the reserve",
            ["BUDGET-2"],
            error,
        )
        .uses(&RAISED_CAP),
        Check::new(
            "budget/braked/log",
            "A braked task's log closes with `error`, then `task_finished`",
            ["BUDGET-2"],
            log,
        )
        .uses(&OVER_CAP),
        Check::new(
            "budget/raised/no-revival",
            "Raising the cap does not revive a braked task",
            ["BUDGET-5"],
            no_revival,
        )
        .uses(&RAISED_CAP),
        Check::new(
            "budget/raised/next-task",
            "Raising the cap lets the next task run",
            ["BUDGET-5"],
            next_task,
        )
        .uses(&RAISED_CAP),
    ]
}

/// The task, if it was braked. Whether it should have been is for another check to say.
fn braked(task: &Observed) -> Result<&Observed, Stop> {
    let status = task.at("status");
    let doubt = || Stop::inconclusive(format!("a task that should have been braked is {status}"));
    status.is("braked").then_some(task).ok_or_else(doubt)
}

async fn record(cx: Cx) -> Checked {
    let capped = cx.shared(&OVER_CAP)?;
    let task = braked(&capped.second.task)?;

    cx.expect(task.at("blocked_reason")).is("budget");
    cx.expect(task.at("ended_at")).is_set();
    Ok(())
}

async fn error(cx: Cx) -> Checked {
    let raised = cx.shared(&RAISED_CAP)?;
    let error = braked(&raised.stopped.task)?.at("error");

    let cap = raised.first.spent().int()?;
    expect_named(&cx, &error, &[("cap", cap)], cap / raised.first.task.at("turns").int()?.max(1));
    Ok(())
}

async fn log(cx: Cx) -> Checked {
    let job = &cx.shared(&OVER_CAP)?.second;
    braked(&job.task)?;

    let kinds = job.log.iter().map(|event| event.at("kind"));
    // The set of kinds is open, so only those that mark progress are placed.
    let marks = ["task_started", "turn_started", "budget", "error", "task_finished"];
    let mut kinds: Vec<_> = kinds.filter(|kind| marks.iter().any(|mark| kind.is(*mark))).collect();
    let closing = kinds.split_off(kinds.len().saturating_sub(2));
    cx.expect(job.derive("the last two events", closing))
        .is(["error", "task_finished"])
        .or_stop()?;
    cx.expect(job.first("task_finished")?.at("status")).is("braked");
    Ok(())
}

async fn no_revival(cx: Cx) -> Checked {
    let raised = cx.shared(&RAISED_CAP)?;
    let before = braked(&raised.stopped.task)?;

    for field in ["status", "ended_at", "spent_micro_usd"] {
        cx.expect(raised.stopped_later.at(field)).is_same_as(&before.at(field));
    }
    Ok(())
}

async fn next_task(cx: Cx) -> Checked {
    let raised = cx.shared(&RAISED_CAP)?;
    braked(&raised.stopped.task)?;

    cx.expect(raised.next.status()).is_not("braked");
    cx.expect(raised.next.spent()).is_at_least(1);
    Ok(())
}
