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

use self::deliver::Delivery;
use self::schemas::MessageUser;
pub(super) use self::schemas::schema;
use super::run::{Halt, Lineage, Run, Thread};
use crate::domain::KB;
use crate::domain::desk::Desk;
use crate::domain::event::Kind;
use crate::domain::meter::{Component, Tally};
use crate::domain::task::{Ending, Task};
use crate::domain::time::Timestamp;
use crate::domain::tools::Tool;
use crate::domain::transcript::{Message, ToolCall, last_calls};

/// How much of a result its event repeats. The model reads all of it.
const RESULT_PREVIEW_BYTES: usize = 4 * KB;
const QUESTION_SENT: &str = "The question was sent. The next message is the reply.";

/// What a call came to. Nothing of it is recorded yet.
enum Effect {
    Text(String),
    Error(String),
    Delivery(Box<Delivery>),
    /// Used the sandbox, which the ledger charges for.
    Sandboxed(Box<Effect>, Tally),
}

impl Run<'_> {
    /// Runs those calls of the thread's last turn that have no result yet. Returns the child project's
    /// time afterwards, if there were any.
    pub(super) async fn run_tools(&self, thread: &mut Thread) -> Result<Option<Timestamp>, Halt> {
        let (calls, answered) = last_calls(&thread.prompt.transcript);
        let calls = calls.to_vec();
        let most = self.config.limits.max_tool_calls_per_turn;
        let asks_user = calls.iter().take(most).any(|call| {
            offered(thread, call) == Some(Tool::MessageUser)
                && MessageUser::deserialize(&call.arguments).is_ok()
        });
        let waves = self.plan(thread, &calls[answered..]);

        let mut finished_at = None;
        let mut position = answered;
        for (number, &width) in waves.iter().enumerate() {
            let wave = calls[position..position + width].to_vec();
            let plan = (number == 0 && calls.len() > 1)
                .then(|| json!({"calls": calls.len() - answered, "waves": waves}));
            let announced = wave.clone();
            self.commit(move |desk, task| {
                announce(desk, task, plan, &announced);
                Ok(())
            })
            .await?;

            let asked = &*thread;
            let effects =
                try_join_all(wave.iter().zip(position..).map(|(call, index)| async move {
                    if index >= most {
                        return Ok(Effect::Error(format!(
                            "Not run: maxToolCallsPerTurn is {most}."
                        )));
                    }
                    self.execute(asked, call).await
                }));
            let results: Vec<_> = wave.iter().cloned().zip(effects.await?).collect();
            position += width;

            let (lineage, parks) = (thread.lineage.clone(), asks_user && position == calls.len());
            let (messages, at) =
                self.commit(move |desk, task| record(desk, task, &lineage, results, parks)).await?;
            thread.prompt.transcript.extend(messages);
            finished_at = Some(at);
        }
        Ok(finished_at)
    }

    /// The width of each wave.
    fn plan(&self, thread: &Thread, calls: &[ToolCall]) -> Vec<usize> {
        let is_independent = |call: &ToolCall| !offered(thread, call).is_some_and(Tool::runs_alone);
        let stretches = calls.chunk_by(|a, b| is_independent(a) && is_independent(b));
        stretches
            .flat_map(|stretch| stretch.chunks(self.strategy.fan_out))
            .map(<[_]>::len)
            .collect()
    }

    async fn execute(&self, thread: &Thread, call: &ToolCall) -> Result<Effect, Halt> {
        self.subrequests.fetch_add(1, Relaxed);
        let Some(tool) = offered(thread, call) else {
            return Ok(Effect::Error("No such tool is offered in this run.".to_owned()));
        };
        macro_rules! arguments {
            () => {
                match Deserialize::deserialize(&call.arguments) {
                    Ok(arguments) => arguments,
                    Err(error) => return Ok(Effect::Error(format!("Bad arguments: {error}."))),
                }
            };
        }
        Ok(match tool {
            Tool::MessageUser => {
                let _: MessageUser = arguments!();
                Effect::Text(QUESTION_SENT.to_owned())
            }
            Tool::Deliver => self.deliver(arguments!()).await,
            Tool::Delegate => self.delegate(thread, arguments!()).await?,
            Tool::Bash => self.bash(arguments!()).await,
            Tool::Read => self.read(arguments!()).await,
            Tool::Edit => self.edit(arguments!()).await,
            Tool::WebSearch
            | Tool::WebRead
            | Tool::Browser
            | Tool::ConnectionSearch
            | Tool::ConnectionCall => {
                Effect::Error("This deployment has nothing behind that tool.".to_owned())
            }
        })
    }
}

fn offered(thread: &Thread, call: &ToolCall) -> Option<Tool> {
    call.name.parse().ok().filter(|tool| thread.tools.contains(tool))
}

fn announce(desk: &mut Desk, task: &Task, plan: Option<serde_json::Value>, wave: &[ToolCall]) {
    if let Some(plan) = plan {
        desk.emit(task, Kind::BatchPlanned, plan);
    }
    if wave.len() > 1 {
        desk.emit(task, Kind::ParallelDispatch, json!({"width": wave.len()}));
    }
    wave.iter().for_each(|call| desk.emit(task, Kind::ToolCall, call));
}

fn record(
    desk: &mut Desk,
    task: &mut Task,
    lineage: &Lineage,
    results: Vec<(ToolCall, Effect)>,
    parks: bool,
) -> Result<(Vec<Arc<Message>>, Timestamp), Halt> {
    let mut messages = Vec::new();
    for (call, effect) in results {
        let result = effect.apply(desk, task);
        let (Ok(content) | Err(content)) = &result;
        let preview = &content[..content.floor_char_boundary(RESULT_PREVIEW_BYTES)];
        let data = json!({"id": call.id, "name": call.name, "ok": result.is_ok(), "bytes": content.len(), "content": preview});
        desk.emit(task, Kind::ToolResult, data);

        let content = result.unwrap_or_else(|error| format!("Error: {error}"));
        let message = messages.push_mut(Arc::new(Message::Tool { call_id: call.id, content }));
        if lineage.is_root() {
            desk.transcribe(task, message.clone());
        }
    }
    match parks {
        false => Ok((messages, desk.now)),
        true if desk.is_cancelling(task) => Err(lineage.end(desk, task, Ending::Cancelled)),
        true => {
            desk.park(task);
            Err(Halt::Settled)
        }
    }
}

impl Effect {
    fn charged(self, tally: Tally) -> Self {
        if tally.calls == 0 { self } else { Self::Sandboxed(Box::new(self), tally) }
    }

    /// Records it, and returns what the model is told.
    fn apply(self, desk: &mut Desk, task: &mut Task) -> Result<String, String> {
        match self {
            Self::Text(text) => Ok(text),
            Self::Error(error) => Err(error),
            Self::Delivery(delivery) => delivery.record(desk, task),
            Self::Sandboxed(effect, tally) => {
                desk.charge(task, Component::Sandbox, tally);
                effect.apply(desk, task)
            }
        }
    }
}
