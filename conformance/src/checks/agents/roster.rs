//! The list of agents, its filters and its pages, and the pages of a board.

use crate::checks::listing::{expect_listed, expect_paged};
use crate::checks::prelude::*;
use crate::checks::scenarios::{MIXED_BOARD, MixedBoard, ROSTER, Roster};

pub fn checks() -> Vec<Check> {
    let checks = [
        Check::new(
            "agents/list/pages",
            "The list of agents keeps to `limit`, and its cursor leads on",
            ["AGENT-18"],
            |cx| async move {
                let (listing, agents) = roster(&cx, None)?;
                expect_paged(&cx, listing, &agents).await
            },
        ),
        Check::new(
            "agents/list/paused",
            "`paused=true` lists the paused agents",
            ["AGENT-18"],
            |cx| by_pause(cx, true),
        ),
        Check::new(
            "agents/list/not-paused",
            "`paused=false` lists the other agents",
            ["AGENT-18"],
            |cx| by_pause(cx, false),
        ),
        Check::new(
            "agents/list/filters-and-pages",
            "`status`, `paused`, `limit` and `cursor` work together",
            ["AGENT-18"],
            combined,
        ),
    ];
    let title = "A board keeps to `limit`, and its cursor leads on";
    let board = Check::new("agents/list/board-pages", title, ["AGENT-18"], board_pages)
        .agents(0)
        .uses(&MIXED_BOARD)
        .requests(3);
    checks.map(|check| check.agents(0).uses(&ROSTER)).into_iter().chain([board]).collect()
}

/// The listing, with the filter `paused` if there is one, and the agents that it should hold.
fn roster(cx: &Cx, paused: Option<bool>) -> Result<(Call, Vec<Observed>), Stop> {
    let Roster { records: agents, neighbour } = &*cx.shared(&ROSTER)?;
    let listing = cx.client_for(neighbour).list_agents();
    let Some(wanted) = paused else { return Ok((listing, agents.clone())) };
    let kept = agents.iter().zip(Roster::PAUSED).filter(|(_, paused)| *paused == wanted);
    Ok((listing.query("paused", wanted), kept.map(|(agent, _)| agent.clone()).collect()))
}

async fn by_pause(cx: Cx, paused: bool) -> Checked {
    let (listing, agents) = roster(&cx, Some(paused))?;
    expect_listed(&cx, listing, &agents).await
}

async fn combined(cx: Cx) -> Checked {
    let (listing, agents) = roster(&cx, Some(true))?;
    cx.expect(listing.clone().query("status", "running").read().await?.at("items")).is(json!([]));
    expect_paged(&cx, listing.query("status", agents[0].at("status").text()?), &agents).await
}

async fn board_pages(cx: Cx) -> Checked {
    let MixedBoard { agent, tasks, .. } = &*cx.shared(&MIXED_BOARD)?;
    expect_paged(&cx, agent.used_by(&cx).tasks(), tasks).await
}
