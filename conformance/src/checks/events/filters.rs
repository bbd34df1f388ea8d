//! The filters of the event log, one at a time.

use std::collections::BTreeSet;

use crate::checks::prelude::*;
use crate::checks::reading::{count_of, filtered_log, frames_through, of_kind, positions, seqs};
use crate::checks::scenarios::{AGENT_WITH_HISTORY, task_of_history};

pub const IGNORED: &str = "kind-filter-ignored";

pub fn checks() -> Vec<Check> {
    vec![
        Check::new(
            "events/kind-filter",
            "`kind` keeps only the events of that kind",
            ["EVENT-3"],
            kind_filter,
        )
        .recognises(IGNORED)
        .uses(&AGENT_WITH_HISTORY),
        Check::new("events/after", "`after` returns exactly the later events", ["EVENT-2"], after)
            .uses(&AGENT_WITH_HISTORY),
        Check::new(
            "events/task-filter",
            "`task` keeps only that task's events",
            ["EVENT-4"],
            task_filter,
        )
        .uses(&AGENT_WITH_HISTORY),
        Check::new(
            "events/each-kind",
            "Each kind in the log can be asked for",
            ["EVENT-3"],
            each_kind,
        )
        .requests(10)
        .recognises(IGNORED)
        .uses(&AGENT_WITH_HISTORY),
        Check::new("events/kind-on-stream", "`kind` filters a stream", ["EVENT-3"], kind_on_stream)
            .recognises(IGNORED)
            .uses(&AGENT_WITH_HISTORY),
    ]
}

async fn kind_filter(cx: Cx) -> Checked {
    let history = cx.shared(&AGENT_WITH_HISTORY)?;
    let kinds: BTreeSet<_> = history.log.iter().map(|event| event.at("kind").to_string()).collect();
    if kinds.len() < 2 {
        return Err(Stop::inconclusive("the log does not have events of two kinds"));
    }
    let whole = format!("{} events of {} kinds", history.log.len(), kinds.len());
    cx.measure(IGNORED, "the log", whole);

    let mut is_ignored = false;
    for kind in ["declared", "no_such_kind_at_all"] {
        let returned = expect_kind(&cx, kind).await?;
        is_ignored |= returned == history.log.len();
        cx.measure(IGNORED, &format!("?kind={kind}"), format!("{returned} events"));
    }
    if !is_ignored {
        return Ok(());
    }
    // The vendor's controls, which other checks judge.
    let middle = history.log[history.log.len() / 2].at("seq").int()?.to_string();
    for (name, value) in [("task", history.tasks[0].id()?), ("limit", "2"), ("after", &middle)] {
        let returned = history.agent.events().query(name, value).page().await?.len();
        cx.measure(IGNORED, &format!("the control ?{name}"), format!("{returned} events"));
    }
    Ok(())
}

/// Returns how many events came.
async fn expect_kind(cx: &Cx, kind: &str) -> Result<usize, Stop> {
    let history = cx.shared(&AGENT_WITH_HISTORY)?;
    let call = history.agent.events().query("kind", kind);
    let (page, returned) = filtered_log(call, of_kind(&history.log, kind).len()).await?;
    let returned = seqs(&returned);
    let count = returned.len();
    expect_only(cx, &history.log, kind, page.derive("", returned));
    Ok(count)
}

fn expect_only(cx: &Cx, log: &[Observed], kind: &str, returned: Observed) {
    let (wanted, positions) = (seqs(&of_kind(log, kind)), returned.value().as_array());
    let unfiltered = positions.is_some_and(|positions| {
        positions.len() > wanted.len() && seqs(log).starts_with(positions)
    });
    cx.expect(returned.called(&format!("the positions under kind={kind}")))
        .is(wanted)
        .defect(IGNORED, unfiltered);
}

async fn each_kind(cx: Cx) -> Checked {
    let history = cx.shared(&AGENT_WITH_HISTORY)?;
    let kinds: BTreeSet<_> =
        history.log.iter().filter_map(|event| event.value()["kind"].as_str()).collect();

    // The last is the start of several kinds, and the whole of none.
    for kind in kinds.into_iter().chain(["task"]) {
        expect_kind(&cx, kind).await?;
    }
    Ok(())
}

async fn kind_on_stream(cx: Cx) -> Checked {
    let history = cx.shared(&AGENT_WITH_HISTORY)?;

    for kind in ["task_finished", "no_such_kind_at_all"] {
        let mut stream = history.agent.watch().query("kind", kind).stream().await?;
        let frames = frames_through(&cx, &mut stream, &of_kind(&history.log, kind)).await?;
        expect_only(
            &cx,
            &history.log,
            kind,
            stream.reply().derive("", positions(&frames, &history.log)),
        );
    }
    Ok(())
}

async fn after(cx: Cx) -> Checked {
    let history = cx.shared(&AGENT_WITH_HISTORY)?;
    let last = history.log.len().checked_sub(1).ok_or(Stop::inconclusive("the log is empty"))?;

    for index in [0, last / 2, last] {
        let position = history.log[index].at("seq");
        let (page, later) =
            filtered_log(history.agent.events().query("after", position.int()?), last - index)
                .await?;
        cx.expect(page.derive(&format!("the positions after {position}"), seqs(&later)))
            .is(seqs(&history.log[index + 1..]));
    }
    Ok(())
}

/// An event need not name its task, so the filter is judged by how it splits the log of two tasks in a row.
async fn task_filter(cx: Cx) -> Checked {
    let history = cx.shared(&AGENT_WITH_HISTORY)?;
    let of_kind = |events: &[Observed], kind| seqs(&of_kind(events, kind));

    for (index, task) in history.tasks.iter().enumerate() {
        let events = task_of_history(&cx, index).await?.log;
        for kind in ["task_started", "task_finished"] {
            let wanted = of_kind(&history.log, kind).into_iter().nth(index);
            let wanted =
                wanted.ok_or_else(|| Stop::inconclusive(format!("the log lacks a {kind}")))?;
            let subject = format!("the positions of {kind} under the filter");
            cx.expect(events.first().unwrap_or(task).derive(&subject, of_kind(&events, kind)))
                .is([wanted])
                .in_steps(&count_of(&events, kind, task), Comparison::Is(1.into()));
        }
    }
    Ok(())
}
