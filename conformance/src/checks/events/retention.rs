//! The log keeps its newest 20,000 events, and says when a reader has fallen below them.

use chrono::TimeDelta;

use crate::checks::prelude::*;
use crate::checks::reading::seqs;
use crate::checks::scenarios::{AGENT_WITH_HISTORY, TaskWithEvents, idle_turns};

const KEPT: usize = 20_000;

/// An agent whose one task has written more events than are kept, and a page from before its first.
static FULL_LOG: Scenario<(Agent, Observed)> = Scenario::new(
    "full-log",
    Requirements::LIGHT.agents(1).model_tasks(1).needing(Need::SimulatedModel),
    |project| {
        Box::pin(async move {
            let agent = project.agent(json!({})).await?;
            let script = idle_turns(3, json!({"text": ".", "deltas": KEPT / 3 + 100}));
            agent.complete(scripted("Write many dots.", script)).await?;
            let page = agent.events().query("after", 0).query("limit", 2).read().await?;
            Ok((agent, page))
        })
    },
);

pub fn checks() -> Vec<Check> {
    let overflowed = [
        Check::new(
            "events/retention/count",
            "A full log has kept 20,000 events",
            ["EVENT-5"],
            count,
        ),
        Check::new(
            "events/retention/below-floor",
            "A page from below the floor begins at `earliest_seq`, and is `truncated`",
            ["EVENT-5"],
            below_floor,
        ),
        Check::new(
            "events/retention/above-floor",
            "A page from above the floor is not `truncated`",
            ["EVENT-5"],
            above_floor,
        ),
        Check::new(
            "events/retention/stream",
            "A stream from below the floor says so, and begins at `earliest_seq`",
            ["EVENT-5"],
            stream,
        ),
    ];
    let others = [
        Check::new(
            "events/retention/short-log",
            "A short log is not `truncated`",
            ["EVENT-5"],
            short_log,
        )
        .uses(&AGENT_WITH_HISTORY),
        Check::new(
            "events/retention/no-expiry",
            "Events are kept however old they are",
            ["EVENT-5"],
            no_expiry,
        )
        .needs(Need::Control)
        .model_tasks(2),
    ];
    overflowed.map(|check| check.uses(&FULL_LOG).extended()).into_iter().chain(others).collect()
}

async fn count(cx: Cx) -> Checked {
    let (agent, page) = &*cx.shared(&FULL_LOG)?;

    let log = agent.events().query("limit", 1_000).all().await?;

    cx.expect(page.derive("the number of events in the log", log.len())).is_at_least(KEPT as i64);
    Ok(())
}

async fn below_floor(cx: Cx) -> Checked {
    let (_, page) = &*cx.shared(&FULL_LOG)?;

    cx.expect(page.at("truncated")).is(true);
    cx.expect(page.at("items.0.seq")).is(page.at("earliest_seq").int()?);
    Ok(())
}

async fn above_floor(cx: Cx) -> Checked {
    let (agent, oldest) = &*cx.shared(&FULL_LOG)?;

    let page = agent
        .events()
        .query("after", oldest.at("items.0.seq").int()?)
        .query("limit", 1)
        .read()
        .await?;

    cx.expect(page.at("truncated")).is(false);
    cx.expect(page.at("items.0.seq")).is(oldest.at("items.1.seq"));
    Ok(())
}

async fn stream(cx: Cx) -> Checked {
    let (agent, oldest) = &*cx.shared(&FULL_LOG)?;
    let kind = oldest.at("items.0.kind");
    let kind = kind.text()?;

    let mut stream = agent.watch().query("after", 0).stream().await?;
    let frames = stream.until(|frame| frame.kind() == kind).await?;

    // How it says so is not documented: any frame before the first event, or that event, may.
    let opening: Vec<_> =
        frames.iter().map(|frame| json!([frame.event, frame.data.value()])).collect();
    cx.expect(stream.reply().derive("the opening frames", opening)).mentions("truncated");
    let first = frames.last().and_then(|frame| frame.seq());
    cx.expect(stream.reply().derive("the position of the first event", first))
        .is(oldest.at("earliest_seq"));
    Ok(())
}

async fn short_log(cx: Cx) -> Checked {
    let page = cx.shared(&AGENT_WITH_HISTORY)?.agent.events().read().await?;

    cx.expect(page.at("truncated")).is(false);
    cx.expect(page.at("earliest_seq")).is_at_most(page.at("items.0.seq").int()?);
    Ok(())
}

async fn no_expiry(cx: Cx) -> Checked {
    let agent = cx.agent(json!({})).await?;
    let old = TaskWithEvents::to_the_end(&agent, json!({})).await?;

    cx.advance(TimeDelta::days(3_653)).await?;
    // A log may be trimmed only when it is written to.
    agent.complete(json!({})).await?;

    let kept = TaskWithEvents::of(&agent, old.task).await?;
    cx.expect(kept.derive("the positions of a task's events, ten years on", seqs(&kept.log)))
        .is(seqs(&old.log));
    Ok(())
}
