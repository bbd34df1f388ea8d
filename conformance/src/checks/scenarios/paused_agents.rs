//! Paused agents that checks share, since an agent of one's own takes three requests.

use crate::checks::prelude::*;

/// Checks add tasks, deliverables and hooks to it, and change its window. None may rely on what its listings hold.
pub static PAUSED_AGENT: Scenario<Agent> =
    Scenario::cheap("paused-agent", Requirements::LIGHT.agents(1), |project| {
        Box::pin(penniless(project))
    });

/// For checks that look for their task on the board, which stays short enough for a page or two.
pub static SHORT_BOARD: Scenario<Agent> =
    Scenario::cheap("short-board", Requirements::LIGHT.agents(1), |project| {
        Box::pin(penniless(project))
    });

/// Some of its tasks have no `not_before` to hold them. If the pause fails, a cap of 1 micro-USD on a model with a
/// published price still does.
async fn penniless(project: Project) -> Result<Agent, Stop> {
    let model = &project.settings().window_model;
    project.paused_agent(json!({"model": model, "budget": {"cap_micro_usd": 1}})).await
}

/// Five idle agents, alone in a second child project.
pub struct Roster {
    pub records: Vec<Observed>,
    /// One of the paused ones.
    pub neighbour: Agent,
}

impl Roster {
    pub const PAUSED: [bool; 5] = [true, false, true, false, true];
}

pub static ROSTER: Scenario<Roster> =
    Scenario::new("roster", Requirements::LIGHT.agents(0).needing(Need::OwnProject), |project| {
        Box::pin(async move {
            let mut records = Vec::new();
            for paused in Roster::PAUSED {
                let agent = project.agent(json!({})).await?;
                records.push(if paused { agent.pause().await? } else { agent.created });
            }
            Ok(Roster { neighbour: Agent::new(&project, records[0].clone())?, records })
        })
    });
