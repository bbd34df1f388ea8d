//! One slice of a task: turns, until the task ends or parks, or the slice is used up.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use serde_json::{Value, json};
use tokio::time::Instant;
use uuid::Uuid;

use super::Runtime;
use super::turn::Outcome;
use crate::domain::agent::{Agent, BUILD, HARNESS_SHA256};
use crate::domain::config::Config;
use crate::domain::desk::Desk;
use crate::domain::event::Kind;
use crate::domain::meter::{Component, Tally};
use crate::domain::refusal::{Refusal, Result};
use crate::domain::secret::hex_digest;
use crate::domain::task::{Ending, Order, Task, TaskError, TaskStatus};
use crate::domain::tools::{Grants, Tool};
use crate::domain::window::Strategy;
use crate::log::Lease;
use crate::model::Prompt;

/// What stays the same through one slice.
pub(super) struct Run<'a> {
    pub runtime: &'a Runtime,
    pub lease: &'a Lease,
    pub task_id: Uuid,
    pub order: Arc<Order>,
    pub config: Arc<Config>,
    pub grants: Grants,
    pub strategy: Strategy,
    /// Model calls and tool calls.
    pub subrequests: AtomicI64,
}

/// One conversation with a model: the task's own, or a sub-agent's.
pub(super) struct Thread {
    pub prompt: Prompt,
    pub tools: Vec<Tool>,
    pub lineage: Lineage,
    /// When the call that delegated to it runs out of time.
    pub deadline: Option<Instant>,
}

/// The sub-agents from the task down to a thread; empty for the task's own.
#[derive(Clone, Default)]
pub(super) struct Lineage(pub Vec<Uuid>);

/// Why a slice cannot go on.
pub(super) enum Halt {
    /// The task has ended or parked, and that is committed.
    Settled,
    Abandoned(Refusal),
}

impl From<Refusal> for Halt {
    fn from(refusal: Refusal) -> Self {
        Self::Abandoned(refusal)
    }
}

impl Lineage {
    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    /// Ends the task from any depth, with each open sub-agent closed first.
    pub fn end(&self, desk: &mut Desk, task: &mut Task, ending: Ending) -> Halt {
        for subagent_id in self.0.iter().rev() {
            desk.emit(
                task,
                Kind::SubagentFinished,
                json!({"subagentId": subagent_id, "status": ending.status()}),
            );
        }
        desk.end(task, ending);
        Halt::Settled
    }
}

impl<'a> Run<'a> {
    pub async fn slice(
        runtime: &'a Runtime,
        lease: &'a Lease,
        agent: &Agent,
        task_id: Uuid,
    ) -> Result<()> {
        let user = runtime.store.user(agent.user_id).await?;
        let Some(user) = user.filter(|_| !agent.state.deleted) else {
            let cancel = |desk: &mut Desk, task: &mut Task| {
                if !task.status.is_terminal() {
                    desk.end(task, Ending::Cancelled);
                }
                Ok(())
            };
            runtime.writer.change_task(lease, task_id, cancel).await?;
            runtime.discard_workspace(task_id).await;
            return Ok(());
        };

        let (task, order) = runtime.store.task(agent.id, task_id).await?;
        let is_first = task.progress.wakes == 0;
        let window = if is_first { agent.config.completion_window } else { task.progress.strategy };
        let (config, grants, strategy) =
            (agent.config.clone(), runtime.grants(&user), window.strategy());
        let run = Self {
            runtime,
            lease,
            task_id,
            order,
            config,
            grants,
            strategy,
            subrequests: 0.into(),
        };
        let thread = run.thread(
            &run.config.model,
            run.order.text.clone(),
            run.order.payload.clone(),
            Lineage::default(),
        );

        let outcome = run.play(thread, is_first).await;
        if runtime.sandbox.is_some()
            && runtime.store.task(agent.id, task_id).await?.0.status.is_terminal()
        {
            runtime.discard_workspace(task_id).await;
        }
        match outcome {
            Ok(()) | Err(Halt::Settled) => Ok(()),
            Err(Halt::Abandoned(refusal)) => Err(refusal),
        }
    }

    pub fn thread(&self, model: &str, text: String, payload: Value, lineage: Lineage) -> Thread {
        let tools = self.grants.offered(
            &self.config,
            self.order.mode,
            self.strategy,
            lineage.0.len(),
            self.runtime.defects,
        );
        let own = format!(
            "You are an agent working on one task. Your last message is your answer. Make up to {} independent tool calls in a turn.",
            self.strategy.batch_hint
        );
        let system = self
            .config
            .instructions
            .as_ref()
            .map_or(own.clone(), |first| format!("{first}\n\n{own}"));
        let schemas = tools.iter().map(|&tool| super::tools::schema(tool)).collect();
        let prompt = Prompt {
            model: model.to_owned(),
            system,
            text,
            payload,
            transcript: Vec::new(),
            tools: schemas,
        };
        Thread { prompt, tools, lineage, deadline: None }
    }

    /// Commits a change to the task. The change can halt the slice.
    pub async fn commit<T: Send + 'static>(
        &self,
        change: impl FnOnce(&mut Desk, &mut Task) -> Result<T, Halt> + Send + 'static,
    ) -> Result<T, Halt> {
        let change = |desk: &mut Desk, task: &mut Task| {
            // A request can cancel a task between the reading of the board and its start.
            Ok(if task.status.is_terminal() { Err(Halt::Settled) } else { change(desk, task) })
        };
        self.runtime.writer.change_task(self.lease, self.task_id, change).await?
    }

    async fn play(&self, mut thread: Thread, is_first: bool) -> Result<(), Halt> {
        let (declaration, strategy) = (is_first.then(|| self.declaration(&thread)), self.strategy);
        let began_at = self
            .commit(move |desk, task| begin(desk, task, declaration, strategy).map(|()| desk.now))
            .await?;
        if !is_first {
            thread.prompt.transcript = self.runtime.store.transcript(self.task_id).await?;
            self.run_tools(&mut thread).await?;
        }

        let limits = self.config.limits;
        for _ in 0..limits.max_turns_per_slice {
            let Outcome::Continues { at } = self.turn(&mut thread).await? else {
                unreachable!("the turn that concludes a task's own thread settles the task")
            };
            let now = self.run_tools(&mut thread).await?.unwrap_or(at);
            if now.ms_since(began_at) >= limits.slice_wall_ms
                || self.subrequests.load(Relaxed) >= limits.max_subrequests_per_slice
                || self.runtime.stopping.is_cancelled()
            {
                break;
            }
        }
        Ok(())
    }

    fn declaration(&self, thread: &Thread) -> Value {
        json!({
            "harness": {"build": BUILD, "sha256": *HARNESS_SHA256},
            "transport": self.runtime.model.transport(),
            "model": self.config.model,
            "strategy": self.strategy,
            "limits": self.config.limits,
            "grants": thread.tools,
            "toolSchemaDigest": hex_digest(json!(thread.prompt.tools).to_string()),
        })
    }
}

fn begin(
    desk: &mut Desk,
    task: &mut Task,
    declaration: Option<Value>,
    strategy: Strategy,
) -> Result<(), Halt> {
    if task.status == TaskStatus::Queued && !desk.agent.may_wake() {
        return Err(Halt::Settled);
    }
    desk.start(task);
    if let Some(declaration) = declaration {
        task.progress.strategy = strategy.window;
        task.progress.wall_start = Some(desk.now);
        desk.emit(task, Kind::Declared, declaration);
        desk.emit(task, Kind::TaskStarted, json!({"source": task.source}));
    }
    if std::mem::take(&mut task.progress.call_in_flight) {
        // Its cost was lost with the node that made it. It was not free, so it is counted.
        desk.charge(task, Component::Inference, Tally::call(None));
        let error = TaskError::new(
            "call_interrupted",
            "A model call was interrupted, and is made again",
            Value::Null,
        );
        desk.emit(task, Kind::Error, TaskError { retryable: true, ..*error });
    }
    Ok(())
}
