//! An ordinary agent with an ordinary past.

use super::TaskWithEvents;
use crate::checks::prelude::*;
use crate::checks::reading::of_kind;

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
            // The log may trail the records.
            let (mut wait, mut log) = (project.wait("").at_most(project.lag()), agent.log().await?);
            while of_kind(&log, "task_finished").len() < tasks.len() && wait.tick().await.is_ok() {
                log = agent.log().await?;
            }
            Ok(AgentWithHistory { agent, tasks, log })
        })
    });

/// One of its tasks, with the events that `task` gives for it.
pub async fn task_of_history(cx: &Cx, index: usize) -> Result<TaskWithEvents, Stop> {
    let history = cx.shared(&AGENT_WITH_HISTORY)?;
    let task = history.tasks[index].clone();
    let reading = async {
        Ok(TaskWithEvents {
            log: history.agent.events().query("task", task.id()?).all().await?,
            task,
        })
    };
    cx.once(&format!("the events of past task {index}"), reading).await
}
