//! The board's filters, alone and together, and the source that they filter by.

use crate::checks::hooks::{UNROUTABLE, hook_task};
use crate::checks::prelude::*;
use crate::checks::reading::ids;
use crate::checks::scenarios::{
    AGENT_WITH_HISTORY, ANSWERED_QUESTION, MIXED_BOARD, MixedBoard, PAUSED_AGENT, PAUSED_AT_WORK,
    SHORT_BOARD,
};
use crate::oracle::{SOURCES, TASK_STATUSES};

const ALWAYS_API: &str = "source-always-api";

pub fn checks() -> Vec<Check> {
    let mut checks = Vec::new();
    for (name, values) in [("status", &TASK_STATUSES[..]), ("source", &SOURCES)] {
        checks.extend(values.iter().map(|&value| {
            let (id, title) = (
                format!("tasks/board/{name}/{value}"),
                format!("`{name}={value}` lists just the tasks that have it"),
            );
            let check = Check::new(id, title, ["TASK-11"], move |cx| alone(cx, name, value))
                .agents(0)
                .requests(1)
                .uses(&MIXED_BOARD);
            if value == "done" { check.uses(&AGENT_WITH_HISTORY) } else { check }
        }));
    }
    checks.extend([
        Check::new(
            "tasks/board/finds-running",
            "`status=running` finds a task at work",
            ["TASK-11"],
            finds_running,
        )
        .agents(0)
        .uses(&PAUSED_AT_WORK),
        Check::new(
            "tasks/board/finds-waiting",
            "`status=waiting` finds a parked task",
            ["TASK-11"],
            finds_waiting,
        )
        .uses(&ANSWERED_QUESTION),
        Check::new(
            "tasks/board/finds-webhook",
            "`source` tells a hook's task from a caller's",
            ["TASK-11"],
            finds_webhook,
        )
        .hidden_by(ALWAYS_API)
        .hidden_by(UNROUTABLE)
        .risky_tasks(1)
        .at_once(1, 1)
        .agents(0)
        .uses(&SHORT_BOARD),
        Check::new(
            "tasks/board/unknown-source",
            "An unknown `source` is refused",
            ["TASK-11"],
            unknown_source,
        )
        .agents(0)
        .uses(&PAUSED_AGENT),
        Check::new("tasks/board/since", "`since` lists just the later tasks", ["TASK-11"], since)
            .agents(0)
            .uses(&MIXED_BOARD),
        Check::new(
            "tasks/board/combined",
            "`status`, `source` and `since` apply together",
            ["TASK-11"],
            combined,
        )
        .agents(0)
        .uses(&MIXED_BOARD)
        .requests(7),
        Check::new(
            "tasks/board/filtered-pages",
            "A filter holds on every page",
            ["TASK-11"],
            filtered_pages,
        )
        .agents(0)
        .uses(&MIXED_BOARD),
        Check::new(
            "tasks/source/set-by-platform",
            "A hook's task reads `webhook`, whatever its body says",
            ["TASK-6"],
            set_by_platform,
        )
        .recognises(ALWAYS_API)
        .hidden_by(UNROUTABLE)
        .risky_tasks(1)
        .at_once(1, 1)
        .agents(0)
        .uses(&SHORT_BOARD),
    ]);
    checks
}

/// Expects the board, under these parameters, to list the tasks that the unfiltered one says it should.
///
/// The board must have stopped changing: it is read unfiltered only once.
async fn expect_filter(cx: &Cx, agent: &Agent, filter: &[(&str, &str)]) -> Checked {
    let unfiltered = async { Ok(agent.tasks().all().await?) };
    let mut wanted = cx.once(&format!("the board of {}", agent.id()), unfiltered).await?;
    let mut call = agent.used_by(cx).tasks();
    for &(name, value) in filter {
        call = call.query(name, value);
        wanted.retain(|task| match name {
            "since" => task.at("created_at").instant().ok() > value.parse().ok(),
            "limit" => true,
            field => task.at(field).is(value),
        });
    }
    let reply = call.clone().await?;
    cx.expect_reply(&reply).succeeds().or_stop()?;
    if let Some((_, limit)) = filter.iter().find(|(name, _)| *name == "limit") {
        let rows = reply.derive("the number of tasks on a page", reply.rows("items")?.len());
        cx.expect(rows).is_at_most(limit.parse().unwrap_or_default());
    }
    // That a row comes only once is not documented.
    let mut listed = ids(&call.all_from(reply.clone()).await?);
    listed.dedup();
    cx.expect(reply.derive("the tasks under the filter", listed)).is(ids(&wanted));
    Ok(())
}

async fn alone(cx: Cx, name: &str, value: &str) -> Checked {
    let MixedBoard { agent, .. } = &*cx.shared(&MIXED_BOARD)?;

    expect_filter(&cx, agent, &[(name, value)]).await?;
    if value == "done" {
        expect_filter(&cx, &cx.shared(&AGENT_WITH_HISTORY)?.agent, &[(name, value)]).await?;
    }
    Ok(())
}

async fn finds_running(cx: Cx) -> Checked {
    let busy = cx.shared(&PAUSED_AT_WORK)?;
    cx.expect(&busy.listed).is([busy.task.id()?]);
    Ok(())
}

async fn finds_waiting(cx: Cx) -> Checked {
    let asked = cx.shared(&ANSWERED_QUESTION)?;

    if asked.parked[1].at("status").is("waiting") {
        cx.expect(&asked.waiting).is([asked.parked[1].id()?]);
    }
    Ok(())
}

async fn finds_webhook(cx: Cx) -> Checked {
    let agent = cx.shared_agent(&SHORT_BOARD)?;
    let tasks = [hook_task(&cx).await?, agent.hold(json!({})).await?];

    for (source, task) in ["webhook", "api"].into_iter().zip(&tasks) {
        let filter = agent.tasks().query("source", source);
        let page = filter.clone().await?;
        let mut listed = filter.all_from(page.clone()).await?;
        listed.retain(|row| tasks.iter().any(|ours| ours.at("id").is(row.at("id"))));
        let mut found = ids(&listed);
        found.dedup();
        cx.expect(page.derive("the tasks under the filter", found)).is([task.id()?]);
    }
    Ok(())
}

async fn set_by_platform(cx: Cx) -> Checked {
    let source = hook_task(&cx).await?.at("source");
    cx.expect(&source).is("webhook").defect(ALWAYS_API, source.is("api"));
    Ok(())
}

async fn unknown_source(cx: Cx) -> Checked {
    let agent = cx.shared_agent(&PAUSED_AGENT)?;

    let reply = agent.tasks().query("source", "carrier-pigeon").await?;

    cx.expect_reply(&reply)
        .is_refused(Refusal::status(400).code("invalid_input").mentioning("source"));
    Ok(())
}

async fn since(cx: Cx) -> Checked {
    let MixedBoard { agent, between, .. } = &*cx.shared(&MIXED_BOARD)?;

    for instant in ["2001-01-01T00:00:00.000Z", between, "2098-01-01T00:00:00.000Z"] {
        expect_filter(&cx, agent, &[("since", instant)]).await?;
    }
    Ok(())
}

async fn combined(cx: Cx) -> Checked {
    let MixedBoard { agent, between, .. } = &*cx.shared(&MIXED_BOARD)?;
    let (queued, since) = (("status", "queued"), ("since", between.as_str()));

    expect_filter(&cx, agent, &[queued, since]).await?;
    for source in [("source", "api"), ("source", "schedule")] {
        for filter in [&[source, queued][..], &[source, since], &[source, queued, since]] {
            expect_filter(&cx, agent, filter).await?;
        }
    }
    Ok(())
}

/// Each limit is short of what its filter leaves.
async fn filtered_pages(cx: Cx) -> Checked {
    let MixedBoard { agent, between, .. } = &*cx.shared(&MIXED_BOARD)?;
    for (filter, limit) in
        [(("status", "queued"), "2"), (("source", "api"), "4"), (("since", between), "3")]
    {
        expect_filter(&cx, agent, &[filter, ("limit", limit)]).await?;
    }
    Ok(())
}
