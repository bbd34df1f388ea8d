//! A task that is caught while it runs.

use std::time::{Duration, Instant};

use super::idle_turns;
use crate::checks::prelude::*;
use crate::checks::reading::{ids, of_kind};
use crate::client::{Awaited, TimedStep};

pub const MANY_TURNS: &str = "Call the deliver tool four times, one call in each turn and never two at once. \
    Give each call another title, a paragraph about the sea as its text, and final set to false.";
/// How many turns a script has, and the milliseconds of each. Checks end the task long before its 20 seconds are up.
const SIMULATED_SCRIPT: (usize, u64) = (200, 100);
/// Within the turn limit, for a deployment that plays scripts without saying so. A real model is paid to read this.
const PAID_SCRIPT: (usize, u64) = (5, 3_000);
/// If several turns began in less than this, it is the model that was quick, and another try would fare no better.
const PROMPT_PAUSE: Duration = Duration::from_secs(3);

pub struct RunningTask {
    pub agent: Agent,
    pub task: Observed,
    /// How many turns it takes if it is left alone.
    pub turns_in_all: i64,
    sent_at: Instant,
    _step: TimedStep,
}

impl RunningTask {
    /// Makes an agent with these `limits`, and returns once its task has begun a turn. That is one model task.
    pub async fn start(project: &Project, limits: Value) -> Result<Self, Stop> {
        let (mut changes, mut script) = (json!({"limits": limits}), PAID_SCRIPT);
        if project.capabilities().simulated_model {
            script = SIMULATED_SCRIPT;
            let turns = script.0 + 1;
            let room = json!({
                "budget": {"cap_micro_usd": 10_000_000, "max_task_micro_usd": 10_000_000},
                "limits": {"maxTurnsPerTask": turns, "maxTurnsPerSlice": turns},
            });
            changes = merged(room, changes);
        }
        let agent = project.agent(changes).await?;
        let turns_in_all = script.0 as i64;
        let script = idle_turns(script.0, json!({"delay_ms": script.1}));
        let _step = project.timed_step().await?;
        let task = agent.start(scripted(MANY_TURNS, script)).await?;
        let busy = Self { agent, task, turns_in_all, sent_at: Instant::now(), _step };
        running(busy.reach_turn(project, 1).await?)?;
        Ok(busy)
    }

    /// For after a reading that only counts if it was taken while the task ran.
    pub async fn still_running(&self) -> Result<Observed, Stop> {
        running(self.agent.reread(&self.task).await?)
    }

    /// How many turns the log shows to have begun.
    pub async fn turns(&self) -> Result<usize, Stop> {
        // A log that grows while it is read has no last page. One that is shorter than the one before has caught up.
        let mut previous = 0;
        let has_caught_up =
            |page: &[Observed]| std::mem::replace(&mut previous, page.len()) > page.len();
        Ok(of_kind(&self.agent.events().pages_until(has_caught_up).await?, "turn_started").len())
    }

    /// The task's record, once it has begun so many turns or has come to rest.
    pub async fn reach_turn(&self, project: &Project, turn: usize) -> Result<Observed, Stop> {
        let mut wait = project.wait("a task to take a turn");
        let followed = self.agent.await_turns(turn).await;
        loop {
            let turns = if followed >= turn { followed } else { self.turns().await? };
            let task = self.agent.reread(&self.task).await?;
            if turns >= turn || is_at_rest(&task) {
                project.client().note_awaited(&task, Awaited::Turn);
                return Ok(task);
            }
            wait.tick().await?;
        }
    }
}

fn running(task: Observed) -> Result<Observed, Stop> {
    let status = task.at("status");
    status
        .is("running")
        .then_some(task)
        .ok_or_else(|| Stop::inconclusive(format!("the task was {status} too soon")))
}

/// What was seen of a task while it ran, and after its agent was then paused.
pub struct PausedAtWork {
    /// The ids on the board under `status=running`, and the answer to a reply.
    pub listed: Observed,
    pub reply: Reply,
    /// The task after those two, still running.
    pub task: Observed,
    /// Whether two more turns began, so that neither the turn under way nor the slice was cut short.
    pub went_on: bool,
    pub after_the_pause: Observed,
}

pub static PAUSED_AT_WORK: Scenario<PausedAtWork> = Scenario::recording(
    "paused-at-work",
    Requirements::LIGHT.agents(1).model_tasks(1),
    |project| Box::pin(pause_at_work(project)),
);

async fn pause_at_work(project: Project) -> Result<PausedAtWork, Stop> {
    let busy = RunningTask::start(&project, json!({})).await?;
    let agent = &busy.agent;
    let page = agent.tasks().query("status", "running").read().await?;
    let listed = page.derive("the tasks under the filter", ids(&page.at("items").list()?));
    let reply = agent.reply_task(busy.task.id()?, "Go on.").repeatable().await?;
    let task = busy.still_running().await?;

    agent.pause().await?;
    let (turn, mut wait) = (busy.turns().await? + 2, project.wait("a task to take a turn"));
    // Whatever held it up: a lost stream and a slow answer leave no mark on the lane.
    let came_late = turn as i64 > busy.turns_in_all && busy.sent_at.elapsed() > PROMPT_PAUSE;
    let followed = agent.await_turns(turn).await;
    loop {
        let went_on = followed >= turn || busy.turns().await? >= turn;
        let after_the_pause = agent.reread(&task).await?;
        if went_on || !after_the_pause.at("status").is("running") {
            let is_done = after_the_pause.at("status").is("done");
            if !went_on && is_done && (came_late || project.client().lane().was_late()) {
                return Err(Stop::error("the pause may have come in the task's last turns"));
            }
            return Ok(PausedAtWork { listed, reply, task, went_on, after_the_pause });
        }
        wait.tick().await?;
    }
}
