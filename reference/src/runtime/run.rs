//! One slice of a task: turns, until the task ends or parks, or the slice is used up.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use serde_json::{Value, json};
use tokio::time::Instant;
use uuid::Uuid;

use super::Runtime;
use super::turn::TurnOutcome;
use crate::commit::Lease;
use crate::domain::agent::{Agent, BUILD, HARNESS_SHA256};
use crate::domain::change::AgentChange;
use crate::domain::config::AgentConfig;
use crate::domain::event::EventKind;
use crate::domain::meter::{Component, SpendTally};
use crate::domain::refusal::{Refusal, Result};
use crate::domain::secret::hex_digest;
use crate::domain::task::{Task, TaskEnding, TaskError, TaskInput, TaskStatus};
use crate::domain::tools::{Tool, ToolGrants};
use crate::domain::window::Strategy;
use crate::model::Prompt;

/// What stays the same through one slice.
pub(super) struct SliceContext<'a> {
    pub runtime: &'a Runtime,
    pub lease: &'a Lease,
    pub task_id: Uuid,
    pub input: Arc<TaskInput>,
    pub config: Arc<AgentConfig>,
    pub grants: ToolGrants,
    pub strategy: Strategy,
    /// Model calls and tool calls.
    pub subrequests: AtomicI64,
}

/// One conversation with a model: the task's own, or a sub-agent's.
pub(super) struct Conversation {
    pub prompt: Prompt,
    pub tools: Vec<Tool>,
    pub subagents: SubagentPath,
    /// When the call that delegated to it runs out of time.
    pub deadline: Option<Instant>,
}

/// The sub-agents from the task down to a conversation; empty for the task's own.
#[derive(Clone, Default)]
pub(super) struct SubagentPath(pub Vec<Uuid>);

/// Why a slice cannot go on.
pub(super) enum SliceExit {
    /// The task has ended or parked, and that is committed.
    TaskStopped,
    Abandoned(Refusal),
}

impl From<Refusal> for SliceExit {
    fn from(refusal: Refusal) -> Self {
        Self::Abandoned(refusal)
    }
}

impl SubagentPath {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Ends the task from any depth, with each open sub-agent closed first.
    pub fn end(&self, change: &mut AgentChange, task: &mut Task, ending: TaskEnding) -> SliceExit {
        for subagent_id in self.0.iter().rev() {
            change.emit(
                task,
                EventKind::SubagentFinished,
                json!({"subagentId": subagent_id, "status": ending.status()}),
            );
        }
        change.end(task, ending);
        SliceExit::TaskStopped
    }
}

impl<'a> SliceContext<'a> {
    pub async fn slice(
        runtime: &'a Runtime,
        lease: &'a Lease,
        agent: &Agent,
        task_id: Uuid,
    ) -> Result<()> {
        let user = runtime.store.user(agent.user_id).await?;
        let Some(user) = user.filter(|_| !agent.state.deleted) else {
            let cancel = |change: &mut AgentChange, task: &mut Task| {
                if !task.status.is_terminal() {
                    change.end(task, TaskEnding::Cancelled);
                }
                Ok(())
            };
            runtime.writer.change_task(lease, task_id, cancel).await?;
            runtime.discard_workspace(task_id).await;
            return Ok(());
        };

        let (task, input) = runtime.store.task(agent.id, task_id).await?;
        let is_first = task.progress.wakes == 0;
        let window = if is_first { agent.config.completion_window } else { task.progress.strategy };
        let (config, grants, strategy) =
            (agent.config.clone(), runtime.grants(&user), window.strategy());
        let run = Self {
            runtime,
            lease,
            task_id,
            input,
            config,
            grants,
            strategy,
            subrequests: 0.into(),
        };
        let conversation = run.conversation(
            &run.config.model,
            run.input.text.clone(),
            run.input.payload.clone(),
            SubagentPath::default(),
        );

        let outcome = run.play(conversation, is_first).await;
        if runtime.sandbox.is_some()
            && runtime.store.task(agent.id, task_id).await?.0.status.is_terminal()
        {
            runtime.discard_workspace(task_id).await;
        }
        match outcome {
            Ok(()) | Err(SliceExit::TaskStopped) => Ok(()),
            Err(SliceExit::Abandoned(refusal)) => Err(refusal),
        }
    }

    pub fn conversation(
        &self,
        model: &str,
        text: String,
        payload: Value,
        subagents: SubagentPath,
    ) -> Conversation {
        let tools = self.grants.offered(
            &self.config,
            self.input.mode,
            self.strategy,
            subagents.0.len(),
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
        Conversation { prompt, tools, subagents, deadline: None }
    }

    /// Commits a change to the task. The change can halt the slice.
    pub async fn commit<T: Send + 'static>(
        &self,
        apply: impl FnOnce(&mut AgentChange, &mut Task) -> Result<T, SliceExit> + Send + 'static,
    ) -> Result<T, SliceExit> {
        let apply = |change: &mut AgentChange, task: &mut Task| {
            // A request can cancel a task between the reading of the board and its start.
            Ok(if task.status.is_terminal() {
                Err(SliceExit::TaskStopped)
            } else {
                apply(change, task)
            })
        };
        self.runtime.writer.change_task(self.lease, self.task_id, apply).await?
    }

    async fn play(&self, mut conversation: Conversation, is_first: bool) -> Result<(), SliceExit> {
        let (declaration, strategy) =
            (is_first.then(|| self.declaration(&conversation)), self.strategy);
        let began_at = self
            .commit(move |change, task| {
                begin(change, task, declaration, strategy).map(|()| change.now)
            })
            .await?;
        if !is_first {
            conversation.prompt.transcript = self.runtime.store.transcript(self.task_id).await?;
            self.run_tools(&mut conversation).await?;
        }

        let limits = self.config.limits;
        for _ in 0..limits.max_turns_per_slice {
            let TurnOutcome::Continues { at } = self.turn(&mut conversation).await? else {
                unreachable!("the turn that concludes a task's own conversation settles the task")
            };
            let now = self.run_tools(&mut conversation).await?.unwrap_or(at);
            if now.ms_since(began_at) >= limits.slice_wall_ms
                || self.subrequests.load(Relaxed) >= limits.max_subrequests_per_slice
                || self.runtime.stopping.is_cancelled()
            {
                break;
            }
        }
        Ok(())
    }

    fn declaration(&self, conversation: &Conversation) -> Value {
        json!({
            "harness": {"build": BUILD, "sha256": *HARNESS_SHA256},
            "transport": self.runtime.model.transport(),
            "model": self.config.model,
            "strategy": self.strategy,
            "limits": self.config.limits,
            "grants": conversation.tools,
            "toolSchemaDigest": hex_digest(json!(conversation.prompt.tools).to_string()),
        })
    }
}

fn begin(
    change: &mut AgentChange,
    task: &mut Task,
    declaration: Option<Value>,
    strategy: Strategy,
) -> Result<(), SliceExit> {
    if task.status == TaskStatus::Queued && !change.agent.may_wake() {
        return Err(SliceExit::TaskStopped);
    }
    change.start(task);
    if let Some(declaration) = declaration {
        task.progress.strategy = strategy.window;
        task.progress.wall_start = Some(change.now);
        change.emit(task, EventKind::Declared, declaration);
        change.emit(task, EventKind::TaskStarted, json!({"source": task.source}));
    }
    if std::mem::take(&mut task.progress.call_in_flight) {
        // Its cost was lost with the node that made it. It was not free, so it is counted.
        change.charge(task, Component::Inference, SpendTally::call(None));
        let error = TaskError::new(
            "call_interrupted",
            "A model call was interrupted, and is made again",
            Value::Null,
        );
        change.emit(task, EventKind::Error, TaskError { retryable: true, ..*error });
    }
    Ok(())
}
