//! The filters of the event log, together.

use super::filters::IGNORED;
use crate::checks::prelude::*;
use crate::checks::reading::{filtered_log, frames_through, of_kind, positions, seqs};
use crate::checks::scenarios::{AGENT_WITH_HISTORY, task_of_history};

/// Every way of putting two or more parameters together.
const ON_PAGES: [&str; 11] = [
    "task-after",
    "task-limit",
    "after-limit",
    "task-after-limit",
    "kind-task",
    "kind-after",
    "kind-limit",
    "kind-task-after",
    "kind-task-limit",
    "kind-after-limit",
    "kind-task-after-limit",
];
/// What `limit` does to a stream is not documented, and `after` alone has a check among the streams'.
const ON_STREAMS: [&str; 5] = ["task", "task-after", "kind-task", "kind-after", "kind-task-after"];

pub fn checks() -> Vec<Check> {
    let mut checks = Vec::new();
    for (form, combinations) in [("page", &ON_PAGES[..]), ("stream", &ON_STREAMS)] {
        checks.extend(combinations.iter().map(|&names| {
            let check = Check::new(
                format!("events/filtered-{form}/{names}"),
                format!("A {form} honours `{}`", names.replace('-', "` with `")),
                ["EVENT-4"],
                move |cx| combined(cx, names, form == "stream"),
            );
            (if names.contains("kind") { check.hidden_by(IGNORED) } else { check })
                .uses(&AGENT_WITH_HISTORY)
        }));
    }
    checks
}

/// Each parameter is tried where it changes the answer: on either task, and from before or after the kind's first event.
async fn combined(cx: Cx, names: &str, streams: bool) -> Checked {
    let history = cx.shared(&AGENT_WITH_HISTORY)?;
    let kind = "task_started";
    let starts = of_kind(&history.log, kind);
    let first_start = starts.first().ok_or(Stop::inconclusive("the log lacks a task_started"))?;
    let after = first_start.at("seq").int()?;

    for (index, task) in
        history.tasks.iter().enumerate().take(if names.contains("task") { 2 } else { 1 })
    {
        let (mut call, mut wanted) = (history.agent.events(), history.log.clone());
        if names.contains("task") {
            call = call.query("task", task.id()?);
            wanted = task_of_history(&cx, index).await?.log;
        }
        if names.contains("kind") {
            (call, wanted) = (call.query("kind", kind), of_kind(&wanted, kind));
        }
        if names.contains("after") {
            call = call.query("after", after);
            wanted.retain(|event| event.at("seq").int().is_ok_and(|seq| seq > after));
        }
        let subject = "the positions under the filters";
        if streams {
            let mut stream = call.stream().await?;
            let frames = frames_through(&cx, &mut stream, &wanted).await?;
            cx.expect(stream.reply().derive(subject, positions(&frames, &history.log)))
                .is(seqs(&wanted));
        } else if names.contains("limit") {
            expect_limited(&cx, call, &wanted, history.log.len()).await?;
        } else {
            let (page, events) = filtered_log(call, wanted.len()).await?;
            cx.expect(page.derive(subject, seqs(&events))).is(seqs(&wanted));
        }
    }
    Ok(())
}

/// Follows the cursor under a limit that the `wanted` events do not fit in, if they are more than one.
async fn expect_limited(cx: &Cx, call: Call, wanted: &[Observed], most_pages: usize) -> Checked {
    let limit = wanted.len().div_ceil(2).max(1);
    let call = call.query("limit", limit);
    let first_page = call.clone().await?.success()?;
    let (mut reply, mut events, mut cursors) = (first_page.clone(), Vec::new(), Vec::new());
    loop {
        let page = reply.rows("items")?;
        cx.expect(reply.derive("the number of events on a page", page.len()))
            .is_at_most(limit as i64);
        events.extend(page);
        // The limit may be applied before the filters, so even an empty page leads on if its cursor has moved.
        let goes_on = events.len() < wanted.len() && cursors.len() < most_pages;
        let Some(cursor) =
            reply.next_cursor().filter(|cursor| goes_on && !cursors.contains(cursor))
        else {
            break;
        };
        reply = call.clone().query("after", &cursor).await?.success()?;
        cursors.push(cursor);
    }
    cx.expect(first_page.derive("the positions on the pages", seqs(&events))).is(seqs(wanted));
    Ok(())
}
