//! One log for each agent, which only grows, and its pages.

use crate::checks::prelude::*;
use crate::checks::reading::{count_of, essence, group, of_kind, seqs};
use crate::checks::scenarios::{AGENT_WITH_HISTORY, FOLLOWED_AGENT, PAUSED_AGENT};

pub fn checks() -> Vec<Check> {
    let of_history = [
        Check::new("events/log/rising", "`seq` strictly rises", ["EVENT-1"], rising),
        Check::new(
            "events/log/per-agent",
            "An agent's log has nothing of another's",
            ["EVENT-1"],
            per_agent,
        )
        .agents(0)
        .uses(&PAUSED_AGENT),
        Check::new(
            "events/cursor",
            "`next_cursor` is the last position, as a string",
            ["EVENT-2"],
            cursor,
        ),
        Check::new("events/limit", "`limit` bounds a page", ["EVENT-4"], limit),
        Check::new(
            "events/paging",
            "Small pages add up to the log, with nothing lost or repeated",
            ["EVENT-2"],
            paging,
        ),
    ];
    let others = [
        Check::new(
            "events/log/unwatched",
            "Events accumulate over tasks that nobody watches",
            ["EVENT-1"],
            unwatched,
        )
        .uses(&FOLLOWED_AGENT),
        Check::new(
            "events/log/unchanged",
            "Later work leaves the earlier events as they were",
            ["EVENT-1"],
            unchanged,
        )
        .uses(&FOLLOWED_AGENT),
        Check::new(
            "events/watching-is-free",
            "Watching neither wakes an agent nor costs anything",
            ["EVENT-9"],
            watching,
        ),
    ];
    of_history.map(|check| check.uses(&AGENT_WITH_HISTORY)).into_iter().chain(others).collect()
}

async fn rising(cx: Cx) -> Checked {
    for pair in cx.shared(&AGENT_WITH_HISTORY)?.log.windows(2) {
        cx.expect(pair[1].at("seq")).is_at_least(pair[0].at("seq").int()? + 1);
    }
    Ok(())
}

async fn unwatched(cx: Cx) -> Checked {
    let followed = cx.shared(&FOLLOWED_AGENT)?;
    for (tasks, log) in (1..).zip(&followed.logs) {
        for kind in ["task_started", "task_finished"] {
            cx.expect(count_of(log, kind, &followed.streamed.job.task)).is(tasks);
        }
    }
    Ok(())
}

async fn per_agent(cx: Cx) -> Checked {
    let sibling = cx.shared_agent(&PAUSED_AGENT)?;

    let page = sibling.events().read().await?;

    let starts = of_kind(&page.at("items").list()?, "task_started");
    cx.expect(
        page.derive("the task_started events of an agent that has run no task", starts.clone()),
    )
    .is(json!([]))
    .in_steps(&count_of(&starts, "task_started", &page), Comparison::Is(0.into()));
    Ok(())
}

async fn unchanged(cx: Cx) -> Checked {
    let [before, after] = &cx.shared(&FOLLOWED_AGENT)?.logs;

    for (index, event) in before.iter().enumerate() {
        let later = after.get(index);
        cx.expect(later.unwrap_or(event).derive("the event, read again", later.map(essence)))
            .is(essence(event));
    }
    Ok(())
}

async fn cursor(cx: Cx) -> Checked {
    let page = cx.shared(&AGENT_WITH_HISTORY)?.agent.events().query("limit", 3).read().await?;

    let last = page.at("items").list()?.pop().ok_or(Stop::inconclusive("the log is empty"))?;
    cx.expect(page.at("next_cursor")).is(last.at("seq").int()?.to_string());
    Ok(())
}

async fn limit(cx: Cx) -> Checked {
    let history = cx.shared(&AGENT_WITH_HISTORY)?;

    for limit in [1, 2] {
        let page = history.agent.events().query("limit", limit).read().await?;
        let returned = seqs(&page.at("items").list()?);
        cx.expect(page.derive(&format!("the positions under limit={limit}"), returned))
            .is(seqs(history.log.iter().take(limit)));
    }
    Ok(())
}

async fn paging(cx: Cx) -> Checked {
    let history = cx.shared(&AGENT_WITH_HISTORY)?;

    let limit = history.log.len().div_ceil(4).max(1);
    let paged = history.agent.events().query("limit", limit).with_repeats().all().await?;

    cx.expect(
        paged
            .last()
            .unwrap_or(&history.tasks[0])
            .derive("the positions on all pages", seqs(&paged)),
    )
    .is(seqs(&history.log));
    Ok(())
}

async fn watching(cx: Cx) -> Checked {
    let agent = cx.agent(json!({})).await?;
    let (before, log) = (&agent.created, agent.log().await?);

    let _stream = agent.watch().stream().await?;
    cx.wait_out_quiet_period().await;

    let after = agent.get().read().await?;
    cx.expect(after.at("wakes")).is(before.at("wakes"));
    cx.expect(after.at("status")).is("idle");
    let page = agent.events().read().await?;
    cx.expect(page.derive("the positions in the log", seqs(&page.at("items").list()?)))
        .is(seqs(&log));
    let spend = agent.spend().read().await?;
    for credits in [spend.at("billed_credits"), group(&spend, "inference").at("credits")] {
        cx.expect(credits).is_at_most(0);
    }
    Ok(())
}
