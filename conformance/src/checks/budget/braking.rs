//! What a braked task looks like, and that it stays so.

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

    expect_named(&cx, &error, &[(&["cap"], raised.first.spent().int()?)]);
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
        cx.expect(raised.stopped_later.at(field)).is(before.at(field));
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

/// Expects a task's `error` to name each figure and a reserve. Neither its shape nor its unit is documented, so one
/// of a figure's words will do in its place, and any further number counts as the reserve.
pub fn expect_named(cx: &Cx, error: &Observed, figures: &[(&[&str], i64)]) {
    let text = error.value().to_string();
    let mut numbers: Vec<i64> = (text.replace(',', "").split(|c: char| !c.is_ascii_digit()))
        .chain(text.split(|c: char| !c.is_ascii_digit()))
        .filter_map(|digits| digits.parse().ok())
        .collect();
    for (words, figure) in figures {
        let is_named = numbers.contains(figure) || words.iter().any(|word| error.mentions(word));
        cx.expect(error).to_be(format!("a mention of the {}, {figure}", words[0]), is_named);
    }
    numbers.retain(|number| figures.iter().all(|(_, figure)| figure != number));
    cx.expect(error)
        .to_be("a mention of the reserve", error.mentions("reserve") || !numbers.is_empty());
}
