//! An ordinary agent with an ordinary past.

use crate::checks::prelude::*;

/// An agent that has run two brief tasks to `done`, one after the other, and is idle.
pub struct AgentWithHistory {
    pub agent: Agent,
    /// Their final records.
    pub tasks: [Observed; 2],
    /// The agent's whole log.
    pub log: Vec<Observed>,
}

pub static AGENT_WITH_HISTORY: Scenario<AgentWithHistory> =
    Scenario::new("agent-with-history", Requirements::LIGHT.agents(1).model_tasks(2), |project| {
        Box::pin(async move {
            let agent = project.agent(json!({})).await?;
            let tasks = [agent.complete(json!({})).await?, agent.complete(json!({})).await?];
            agent.log_of(&tasks[1]).await?;
            Ok(AgentWithHistory { log: agent.log().await?, agent, tasks })
        })
    });
