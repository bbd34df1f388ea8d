//! Tasks that were sent with `Accept: text/event-stream`.

use super::TaskWithEvents;
use crate::checks::prelude::*;
use crate::checks::reading::{frames_through, ids, of_kind};
use crate::client::Frame;
use crate::outcome::WINDOWS;

pub struct StreamedTask {
    /// The status and the headers of the answer to the `POST`.
    pub reply: Reply,
    pub frames: Vec<Frame>,
    pub job: TaskWithEvents,
}

impl StreamedTask {
    /// The task is the one on the board that is not `earlier`, so that a fault of the stream is left for a check to judge.
    async fn send(
        project: &Project,
        agent: &Agent,
        changes: Value,
        earlier: &[Value],
    ) -> Result<Self, Stop> {
        let mut stream = agent.send_message(brief(changes)).stream().await?;
        let mut frames =
            stream.during(project.lag() * 5, |frame| frame.kind() == "task_finished").await?;
        let is_new = |task: &Observed| !earlier.contains(task.at("id").value());
        let task = agent.tasks().all().await?.into_iter().find(is_new);
        let task = task.ok_or(Stop::inconclusive("the streamed task is not on the board"))?;
        let job = TaskWithEvents::of(agent, agent.rested(&task).await?).await?;
        if frames.last().is_none_or(|frame| frame.kind() != "task_finished") {
            frames.extend(frames_through(project, &mut stream, &job.log).await?);
        }
        Ok(Self { reply: stream.reply().clone(), frames, job })
    }
}

/// An agent that runs one task unwatched, and then streams another while its log is followed. It has
/// `tools.delegation` on, and no delegate model.
pub struct FollowedAgent {
    /// The whole log after the first task, and after the second.
    pub logs: [Vec<Observed>; 2],
    pub streamed: StreamedTask,
    /// The answer to the follower, and all that it was sent.
    pub follower: (Reply, Vec<Frame>),
}

pub static FOLLOWED_AGENT: Scenario<FollowedAgent> = Scenario::recording(
    "followed-agent",
    Requirements::LIGHT.agents(1).model_tasks(2),
    |project| {
        Box::pin(async move {
            let agent = project.agent(json!({"tools": {"delegation": true}})).await?;
            // Polled, since waiting in the usual way would watch it.
            let first = agent.start(json!({})).await?;
            project.wait_out_quiet_period().await;
            let first = project.poll("a task to end", agent.task(first.id()?), has_ended).await?;
            let mut before = agent.log().await?;
            if of_kind(&before, "task_finished").is_empty() {
                // The log trails the record.
                agent.log_of(&first).await?;
                before = agent.log().await?;
            }
            let mut follower = agent.watch().stream().await?;
            let streamed = StreamedTask::send(&project, &agent, json!({}), &ids([&first])).await?;
            let after = agent.log().await?;
            let frames = frames_through(&project, &mut follower, &after).await?;
            let follower = (follower.reply().clone(), frames);
            Ok(FollowedAgent { logs: [before, after], streamed, follower })
        })
    },
);

/// An `asap` agent on the window model, which has streamed one task in each of the [`WINDOWS`].
pub struct TaskPerWindow {
    pub tasks: Vec<StreamedTask>,
    /// The agent's whole log.
    pub log: Vec<Observed>,
}

pub static TASK_PER_WINDOW: Scenario<TaskPerWindow> = Scenario::recording(
    "task-per-window",
    Requirements::LIGHT.agents(1).model_tasks(3).needing(Need::WindowModel),
    |project| {
        Box::pin(async move {
            let agent = project.agent(json!({"model": project.settings().window_model})).await?;
            let mut tasks: Vec<StreamedTask> = Vec::new();
            for window in WINDOWS {
                let earlier = ids(tasks.iter().map(|streamed| &streamed.job.task));
                tasks.push(
                    StreamedTask::send(&project, &agent, json!({"window": window}), &earlier)
                        .await?,
                );
            }
            Ok(TaskPerWindow { tasks, log: agent.log().await? })
        })
    },
);
