//! Agents that their cap has stopped.

use super::TaskWithEvents;
use crate::checks::prelude::*;
use crate::checks::reading::is_listed;

/// The vendor's measurement of the cap: two tasks under a hard, total cap of 1 micro-USD.
pub struct TasksOverCap {
    pub first: TaskWithEvents,
    /// Starts with no money left, so it is braked even where the cap only guards admission.
    pub second: TaskWithEvents,
    /// The spend route, after both.
    pub spend: Reply,
}

pub static OVER_CAP: Scenario<TasksOverCap> = Scenario::recording(
    "over-cap",
    Requirements::LIGHT.agents(1).model_tasks(1).risky_tasks(1),
    |project| {
        Box::pin(async move {
            let agent =
                project.agent(json!({"budget": {"cap_micro_usd": 1, "hard": true}})).await?;
            let first = TaskWithEvents::on(&agent, json!({})).await?;
            let second = TaskWithEvents::on(&agent, json!({})).await?;
            Ok(TasksOverCap { first, second, spend: agent.spend().await? })
        })
    },
);

/// An agent with `hard: false` and a low `alert_at`. It works, meets a cap of just what it has spent, and is given more.
pub struct RaisedCap {
    /// The agent as it was made.
    pub created: Observed,
    /// Spends past `alert_at`, and sets the cap.
    pub first: TaskWithEvents,
    pub stopped: TaskWithEvents,
    /// The agent after that, and whether the list for `status=braked` had it.
    pub while_braked: (Observed, Observed),
    /// The same, once the cap was raised.
    pub once_raised: (Observed, Observed),
    pub next: TaskWithEvents,
    /// The stopped task, at the very end.
    pub stopped_later: Observed,
}

pub static RAISED_CAP: Scenario<RaisedCap> = Scenario::recording(
    "raised-cap",
    Requirements::LIGHT.agents(1).model_tasks(2).risky_tasks(1),
    |project| Box::pin(raise(project)),
);

async fn raise(project: Project) -> Result<RaisedCap, Stop> {
    let soft = json!({"hard": false, "alert_at": 0.000_001});
    let agent = project.agent(json!({"budget": soft})).await?;
    let first = TaskWithEvents::to_the_end(&agent, json!({})).await?;
    let spent = first.spent().int()?;
    if spent == 0 {
        return Err(Stop::inconclusive("a task cost nothing, so no cap can be met"));
    }
    let reading = async |is_braked: bool| {
        let is_current = |agent: &Observed| agent.at("status").is("braked") == is_braked;
        let record = project.read_eventually(agent.get(), is_current).await?;
        Ok::<_, Stop>((record, is_listed(&project, &agent, "braked").await?))
    };

    agent
        .update(budget(&project, merged(soft.clone(), json!({"cap_micro_usd": spent}))))
        .read()
        .await?;
    let stopped = TaskWithEvents::on(&agent, json!({})).await?;
    let while_braked = reading(true).await?;

    agent.update(budget(&project, soft)).read().await?;
    let once_raised = reading(false).await?;
    let next = TaskWithEvents::on(&agent, json!({})).await?;
    let stopped_later = agent.reread(&stopped.task).await?;
    let created = agent.created;
    Ok(RaisedCap { created, first, stopped, while_braked, once_raised, next, stopped_later })
}

/// The body of a `PATCH` that sets the run's usual budget, merged with `changes`.
pub fn budget(project: &Project, changes: Value) -> Value {
    json!({"budget": project.agent_body(json!({"budget": changes}))["budget"]})
}
