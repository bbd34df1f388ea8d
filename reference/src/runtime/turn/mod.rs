//! One model call: admit it, stream it, settle it. The first and the last are each one commit.

mod admit;
mod settle;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use futures_util::{FutureExt, StreamExt};
use serde::Serialize;
use serde_json::Value;
use tokio::time::{Instant, sleep_until};

use self::admit::{Admission, CallRequest};
use self::settle::CallResult;
use super::run::{Conversation, SliceContext, SliceExit};
use crate::clock;
use crate::domain::event::{EventDrafts, EventKind};
use crate::domain::task::TaskError;
use crate::domain::time::{Timestamp, duration_ms};
use crate::model::{ModelError, ModelOutput};

/// Text that is ready at once goes to the writer together, up to this many deltas.
const DELTAS_PER_WRITE: usize = 1024;

pub(super) enum TurnOutcome {
    /// The conversation goes on, with any tool calls of its last message. `at` is the child project's time.
    Continues { at: Timestamp },
    /// A sub-agent's answer, or its failure. For a task's own conversation either would have ended the task.
    Concluded(Result<String, Box<TaskError>>),
}

impl SliceContext<'_> {
    pub(super) async fn turn(
        &self,
        conversation: &mut Conversation,
    ) -> Result<TurnOutcome, SliceExit> {
        let model = &self.runtime.model;
        let request = Arc::new(CallRequest {
            model: conversation.prompt.model.clone(),
            window: self.input.window,
            card: model.card(&conversation.prompt.model),
            prompt_tokens: model.prompt_tokens(&conversation.prompt),
            output_ceiling: model.output_ceiling(),
            tools: conversation.tools.clone(),
            subagents: conversation.subagents.clone(),
        });
        let asked = request.clone();
        let admission =
            match self.commit(move |change, task| admit::admit(change, task, &asked)).await? {
                Ok(admission) => admission,
                Err(failure) => return Ok(TurnOutcome::Concluded(Err(failure))),
            };

        self.subrequests.fetch_add(1, Relaxed);
        let result = self.stream(conversation, &admission).await;
        let (outcome, message) = self
            .commit(move |change, task| settle::settle(change, task, &request, &admission, result))
            .await?;
        conversation.prompt.transcript.extend(message);
        Ok(outcome)
    }

    async fn stream(&self, conversation: &Conversation, admission: &Admission) -> CallResult {
        let mut deadline = Instant::now() + duration_ms(admission.time_allowed_ms);
        let mut limit = admission.time_limit;
        if let Some(delegation_ends) = conversation.deadline.filter(|&ends| ends < deadline) {
            (deadline, limit) =
                (delegation_ends, ("toolTimeoutMs", self.config.limits.tool_timeout_ms));
        }
        let time_is_up = sleep_until(deadline);
        tokio::pin!(time_is_up);

        let mut outputs =
            self.runtime.model.call(&conversation.prompt, admission.max_output_tokens);
        let mut text = String::new();
        let mut unshown_bytes = 0;
        let error = loop {
            let mut output = tokio::select! {
                biased;
                () = &mut time_is_up => break TaskError::limit_reached(limit.0, limit.1),
                output = outputs.next() => Some(output),
            };
            let mut drafts =
                EventDrafts::new(self.task_id, clock::now().plus_ms(admission.clock_offset_ms));
            while let Some(Some(Ok(ModelOutput::Text(delta)))) = &output {
                text.push_str(delta);
                drafts.push(
                    EventKind::TextDelta,
                    &TextDelta { text: delta, subagent_id: conversation.subagents.0.last() },
                );
                output = if drafts.len() < DELTAS_PER_WRITE {
                    outputs.next().now_or_never()
                } else {
                    None
                };
            }
            if !drafts.is_empty() {
                self.runtime.writer.append(self.lease, drafts);
            }
            match output {
                None | Some(Some(Ok(ModelOutput::Text(_)))) => {}
                Some(Some(Ok(ModelOutput::Unshown(bytes)))) => unshown_bytes += bytes,
                Some(Some(Ok(ModelOutput::End(completion)))) => {
                    return CallResult::Complete { text, completion };
                }
                Some(Some(Err(ModelError::Refused { message, retryable }))) => {
                    return CallResult::Refused(model_error(message, retryable));
                }
                Some(Some(Err(ModelError::BrokeOff(message)))) => break model_error(message, true),
                Some(None) => break model_error("The model's answer ended early".to_owned(), true),
            }
        };
        CallResult::BrokenOff { bytes_seen: text.len() + unshown_bytes, error }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct TextDelta<'a> {
    text: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    subagent_id: Option<&'a uuid::Uuid>,
}

fn model_error(message: String, retryable: bool) -> Box<TaskError> {
    Box::new(TaskError { retryable, ..*TaskError::new("model_error", message, Value::Null) })
}
