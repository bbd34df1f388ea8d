//! Work that is queued on a paused agent, and what becomes of it on resume.

use crate::checks::prelude::*;
use crate::checks::timing::witness;

pub struct ResumedQueue {
    /// The answer to the first send, and that task once the runtime had shown that it was at work.
    pub sent: Reply,
    pub while_paused: Observed,
    /// At rest: a `low` task, a later `normal` one, and one that was cancelled in the queue.
    pub tasks: [Observed; 3],
    /// The position at which each of the first two started, if its events show it.
    pub starts: Vec<Observed>,
}

pub static RESUMED_QUEUE: Scenario<ResumedQueue> = Scenario::recording(
    "resumed-queue",
    Requirements::LIGHT.agents(2).model_tasks(2).risky_tasks(2).at_once(4, 2),
    |project| Box::pin(resume(project)),
);

async fn resume(project: Project) -> Result<ResumedQueue, Stop> {
    let agent = project.paused_agent(json!({})).await?;
    let sent = agent.send_job(brief(json!({"priority": "low"}))).await?;
    let low = sent.clone().success()?.record("task");
    let (normal, doomed) = (
        agent.start_keyed(json!({"priority": "normal"})).await?,
        agent.start_keyed(json!({})).await?,
    );
    agent.cancel_task(doomed.id()?).read().await?;
    witness(&project, json!({})).await?.run(json!({})).await?;
    project.wait_out_quiet_period().await;
    let while_paused = agent.reread(&low).await?;

    agent.resume().await?;
    // In the order in which they should end.
    let (doomed, normal) = (agent.rested(&doomed).await?, agent.rested(&normal).await?);
    let (tasks, mut starts) = ([agent.rested(&low).await?, normal, doomed], Vec::new());
    for task in &tasks[..2] {
        let log = agent.log_of(task).await?;
        starts.extend(
            log.iter()
                .find(|event| event.at("kind").is("task_started"))
                .map(|event| event.at("seq")),
        );
    }
    Ok(ResumedQueue { sent, while_paused, tasks, starts })
}
