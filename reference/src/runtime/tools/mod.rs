//! Runs a turn's tool calls, in waves.
//!
//! A wave is a stretch of neighbouring calls that cannot see each other's effects, no wider than the
//! window's fan-out. Results are recorded in the order of the calls, so the transcript is that of a serial run.

mod delegate;
mod deliver;
mod schemas;
mod workspace;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use futures_util::future::try_join_all;
use serde::Deserialize;
use serde_json::json;

use self::deliver::PendingDeliverable;
use self::schemas::MessageUser;
pub(super) use self::schemas::schema;
use super::run::{Conversation, SliceContext, SliceExit, SubagentPath};
use crate::domain::KB;
use crate::domain::change::AgentChange;
use crate::domain::event::EventKind;
use crate::domain::meter::{Component, SpendTally};
use crate::domain::task::{Task, TaskEnding};
use crate::domain::time::Timestamp;
use crate::domain::tools::Tool;
use crate::domain::transcript::{Message, ToolCall, last_calls};

/// How much of a result its event repeats. The model reads all of it.
const RESULT_PREVIEW_BYTES: usize = 4 * KB;
const QUESTION_SENT: &str = "The question was sent. The next message is the reply.";

/// What a call came to. Nothing of it is recorded yet.
enum ToolOutput {
    Text(String),
    Error(String),
    PendingDeliverable(Box<PendingDeliverable>),
    /// Used the sandbox, which the ledger charges for.
    Sandboxed(Box<ToolOutput>, SpendTally),
}

impl SliceContext<'_> {
    /// Runs those calls of the conversation's last turn that have no result yet. Returns the child project's
    /// time afterwards, if there were any.
    pub(super) async fn run_tools(
        &self,
        conversation: &mut Conversation,
    ) -> Result<Option<Timestamp>, SliceExit> {
        let (calls, answered) = last_calls(&conversation.prompt.transcript);
        let calls = calls.to_vec();
        let most = self.config.limits.max_tool_calls_per_turn;
        let asks_user = calls.iter().take(most).any(|call| {
            offered(conversation, call) == Some(Tool::MessageUser)
                && MessageUser::deserialize(&call.arguments).is_ok()
        });
        let waves = self.plan(conversation, &calls[answered..]);

        let mut finished_at = None;
        let mut position = answered;
        for (number, &width) in waves.iter().enumerate() {
            let wave = calls[position..position + width].to_vec();
            let plan = (number == 0 && calls.len() > 1)
                .then(|| json!({"calls": calls.len() - answered, "waves": waves}));
            let announced = wave.clone();
            self.commit(move |change, task| {
                announce(change, task, plan, &announced);
                Ok(())
            })
            .await?;

            let asked = &*conversation;
            let effects =
                try_join_all(wave.iter().zip(position..).map(|(call, index)| async move {
                    if index >= most {
                        return Ok(ToolOutput::Error(format!(
                            "Not run: maxToolCallsPerTurn is {most}."
                        )));
                    }
                    self.execute(asked, call).await
                }));
            let results: Vec<_> = wave.iter().cloned().zip(effects.await?).collect();
            position += width;

            let (subagents, parks) =
                (conversation.subagents.clone(), asks_user && position == calls.len());
            let (messages, at) = self
                .commit(move |change, task| record(change, task, &subagents, results, parks))
                .await?;
            conversation.prompt.transcript.extend(messages);
            finished_at = Some(at);
        }
        Ok(finished_at)
    }

    /// The width of each wave.
    fn plan(&self, conversation: &Conversation, calls: &[ToolCall]) -> Vec<usize> {
        let is_independent =
            |call: &ToolCall| !offered(conversation, call).is_some_and(Tool::runs_alone);
        let stretches = calls.chunk_by(|a, b| is_independent(a) && is_independent(b));
        stretches
            .flat_map(|stretch| stretch.chunks(self.strategy.fan_out))
            .map(<[_]>::len)
            .collect()
    }

    async fn execute(
        &self,
        conversation: &Conversation,
        call: &ToolCall,
    ) -> Result<ToolOutput, SliceExit> {
        self.subrequests.fetch_add(1, Relaxed);
        let Some(tool) = offered(conversation, call) else {
            return Ok(ToolOutput::Error("No such tool is offered in this run.".to_owned()));
        };
        macro_rules! arguments {
            () => {
                match Deserialize::deserialize(&call.arguments) {
                    Ok(arguments) => arguments,
                    Err(error) => return Ok(ToolOutput::Error(format!("Bad arguments: {error}."))),
                }
            };
        }
        Ok(match tool {
            Tool::MessageUser => {
                let _: MessageUser = arguments!();
                ToolOutput::Text(QUESTION_SENT.to_owned())
            }
            Tool::Deliver => self.deliver(arguments!()).await,
            Tool::Delegate => self.delegate(conversation, arguments!()).await?,
            Tool::Bash => self.bash(arguments!()).await,
            Tool::Read => self.read(arguments!()).await,
            Tool::Edit => self.edit(arguments!()).await,
            Tool::WebSearch
            | Tool::WebRead
            | Tool::Browser
            | Tool::ConnectionSearch
            | Tool::ConnectionCall => {
                ToolOutput::Error("This deployment has nothing behind that tool.".to_owned())
            }
        })
    }
}

fn offered(conversation: &Conversation, call: &ToolCall) -> Option<Tool> {
    call.name.parse().ok().filter(|tool| conversation.tools.contains(tool))
}

fn announce(
    change: &mut AgentChange,
    task: &Task,
    plan: Option<serde_json::Value>,
    wave: &[ToolCall],
) {
    if let Some(plan) = plan {
        change.emit(task, EventKind::BatchPlanned, plan);
    }
    if wave.len() > 1 {
        change.emit(task, EventKind::ParallelDispatch, json!({"width": wave.len()}));
    }
    wave.iter().for_each(|call| change.emit(task, EventKind::ToolCall, call));
}

fn record(
    change: &mut AgentChange,
    task: &mut Task,
    subagents: &SubagentPath,
    results: Vec<(ToolCall, ToolOutput)>,
    parks: bool,
) -> Result<(Vec<Arc<Message>>, Timestamp), SliceExit> {
    let mut messages = Vec::new();
    for (call, output) in results {
        let result = output.apply(change, task);
        let (Ok(content) | Err(content)) = &result;
        let preview = &content[..content.floor_char_boundary(RESULT_PREVIEW_BYTES)];
        let data = json!({"id": call.id, "name": call.name, "ok": result.is_ok(), "bytes": content.len(), "content": preview});
        change.emit(task, EventKind::ToolResult, data);

        let content = result.unwrap_or_else(|error| format!("Error: {error}"));
        let message = messages.push_mut(Arc::new(Message::Tool { call_id: call.id, content }));
        if subagents.is_empty() {
            change.add_to_transcript(task, message.clone());
        }
    }
    match parks {
        false => Ok((messages, change.now)),
        true if change.is_cancelling(task) => {
            Err(subagents.end(change, task, TaskEnding::Cancelled))
        }
        true => {
            change.park(task);
            Err(SliceExit::TaskStopped)
        }
    }
}

impl ToolOutput {
    fn charged(self, tally: SpendTally) -> Self {
        if tally.calls == 0 { self } else { Self::Sandboxed(Box::new(self), tally) }
    }

    /// Records it, and returns what the model is told.
    fn apply(self, change: &mut AgentChange, task: &mut Task) -> Result<String, String> {
        match self {
            Self::Text(text) => Ok(text),
            Self::Error(error) => Err(error),
            Self::PendingDeliverable(delivery) => delivery.record(change, task),
            Self::Sandboxed(output, tally) => {
                change.charge(task, Component::Sandbox, tally);
                output.apply(change, task)
            }
        }
    }
}
