//! The filters of the event log.

use std::collections::BTreeSet;

use super::seqs;
use crate::checks::prelude::*;
use crate::checks::scenarios::WORKED;

pub fn checks() -> Vec<Check> {
    vec![
        Check::new(
            "events/kind-filter",
            "`kind` keeps only the events of that kind",
            ["EVENT-3"],
            kind_filter,
        )
        .recognises("kind-filter-ignored")
        .uses(&WORKED),
        Check::new("events/after", "`after` returns exactly the later events", ["EVENT-2"], after)
            .uses(&WORKED),
        Check::new(
            "events/task-filter",
            "`task` keeps only that task's events",
            ["EVENT-4"],
            task_filter,
        )
        .uses(&WORKED),
    ]
}

async fn kind_filter(cx: Cx) -> Checked {
    let worked = cx.shared(&WORKED)?;
    let kinds: BTreeSet<_> = worked.log.iter().map(|event| event.at("kind").to_string()).collect();
    if kinds.len() < 2 {
        return Err(Stop::inconclusive("the log does not have events of two kinds"));
    }
    let whole = format!("{} events of {} kinds", worked.log.len(), kinds.len());
    cx.measure("kind-filter-ignored", "the log", whole);

    for kind in ["declared", "no_such_kind_at_all"] {
        let page = worked.agent.events().query("kind", kind).read().await?;
        let returned = seqs(&page.at("items").list()?);
        let wanted = seqs(worked.log.iter().filter(|event| event.at("kind").is(kind)));
        let unfiltered = returned.len() > wanted.len() && seqs(&worked.log).starts_with(&returned);
        cx.measure(
            "kind-filter-ignored",
            &format!("?kind={kind}"),
            format!("{} events", returned.len()),
        );
        cx.expect(page.derive(&format!("the positions under kind={kind}"), returned))
            .is(wanted)
            .defect("kind-filter-ignored", unfiltered);
    }
    Ok(())
}

async fn after(cx: Cx) -> Checked {
    let worked = cx.shared(&WORKED)?;
    let last = worked.log.len().checked_sub(1).ok_or(Stop::inconclusive("the log is empty"))?;

    for index in [0, last / 2, last] {
        let position = worked.log[index].at("seq");
        let later = worked.agent.events().query("after", position.int()?).all().await?;
        let shown_by = later.first().unwrap_or(&position);
        cx.expect(shown_by.derive(&format!("the positions after {position}"), seqs(&later)))
            .is(seqs(&worked.log[index + 1..]));
    }
    Ok(())
}

/// An event need not name its task, so the filter is judged by how it splits the log of two tasks in a row.
async fn task_filter(cx: Cx) -> Checked {
    let worked = cx.shared(&WORKED)?;
    let of_kind =
        |events: &[Seen], kind| seqs(events.iter().filter(|event| event.at("kind").is(kind)));

    for (index, task) in worked.tasks.iter().enumerate() {
        let events = worked.agent.events().query("task", task.id()?).all().await?;
        for kind in ["task_started", "task_finished"] {
            let wanted = of_kind(&worked.log, kind).into_iter().nth(index);
            let wanted =
                wanted.ok_or_else(|| Stop::inconclusive(format!("the log lacks a {kind}")))?;
            let subject = format!("the positions of {kind} under the filter");
            cx.expect(events.first().unwrap_or(task).derive(&subject, of_kind(&events, kind)))
                .is([wanted]);
        }
    }
    Ok(())
}
