//! A task that is caught while it runs.

use super::idle_turns;
use crate::checks::prelude::*;
use crate::checks::reading::of_kind;

const WORDS: &str = "Call the deliver tool four times, one call in each turn and never two at once. \
    Give each call another title, a paragraph about the sea as its text, and final set to false.";
/// With the pause, 20 seconds: enough for a busy machine. Checks end the task long before that.
const SCRIPTED_TURNS: usize = 200;
/// More than an agent of the run may take. A real model is paid to read the script at each turn.
const PAID_SCRIPTED_TURNS: usize = 8;
const PAUSE_MS: u64 = 100;

pub struct RunningTask {
    pub agent: Agent,
    pub task: Observed,
}

impl RunningTask {
    /// Makes an agent with these `limits`, and returns once its task has begun a turn. That is one model task.
    pub async fn start(cx: &Cx, limits: Value) -> Result<Self, Stop> {
        let (mut changes, mut script_len) = (json!({"limits": limits}), PAID_SCRIPTED_TURNS);
        if cx.capabilities().simulated_model {
            script_len = SCRIPTED_TURNS;
            let turns = SCRIPTED_TURNS + 1;
            let room = json!({
                "budget": {"cap_micro_usd": 10_000_000, "max_task_micro_usd": 10_000_000},
                "limits": {"maxTurnsPerTask": turns, "maxTurnsPerSlice": turns},
            });
            changes = merged(room, changes);
        }
        let agent = cx.agent(changes).await?;
        let script = idle_turns(script_len, json!({"delay_ms": PAUSE_MS}));
        let task = agent.start(scripted(WORDS, script)).await?;
        let busy = Self { agent, task };
        busy.reach_turn(cx, 1).await?;
        busy.still_running().await?;
        Ok(busy)
    }

    /// For after a reading that only counts if it was taken while the task ran.
    pub async fn still_running(&self) -> Result<Observed, Stop> {
        let task = self.agent.reread(&self.task).await?;
        if task.at("status").is("running") {
            return Ok(task);
        }
        Err(Stop::inconclusive(format!("the task was {} too soon", task.at("status"))))
    }

    /// How many turns the log shows to have begun.
    pub async fn turns(&self) -> Result<usize, Stop> {
        Ok(of_kind(&self.agent.log().await?, "turn_started").len())
    }

    /// The task's record, once it has begun so many turns or has come to rest.
    pub async fn reach_turn(&self, cx: &Cx, turn: usize) -> Result<Observed, Stop> {
        let mut wait = cx.wait("a task to take a turn");
        loop {
            let turns = self.turns().await?;
            let task = self.agent.reread(&self.task).await?;
            if turns >= turn || is_at_rest(&task) {
                return Ok(task);
            }
            wait.tick().await?;
        }
    }
}
