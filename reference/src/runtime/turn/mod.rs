//! One model call: admit it, stream it, settle it. The first and the last are each one commit.

mod admit;
mod settle;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use futures_util::{FutureExt, StreamExt};
use serde::Serialize;
use serde_json::Value;
use tokio::time::{Instant, sleep_until};

use self::admit::{Admission, Request};
use self::settle::Reply;
use super::run::{Halt, Run, Thread};
use crate::domain::event::{Drafts, Kind};
use crate::domain::task::TaskError;
use crate::domain::time::{Timestamp, duration_ms};
use crate::model::{ModelError, Piece};

/// Text that is ready at once goes to the writer together, up to this many deltas.
const DELTAS_PER_UNIT: usize = 1024;

pub(super) enum Outcome {
    /// The thread goes on, with any tool calls of its last message. `at` is the child project's time.
    Continues { at: Timestamp },
    /// A sub-agent's answer, or its failure. For a task's own thread either would have ended the task.
    Concluded(Result<String, Box<TaskError>>),
}

impl Run<'_> {
    pub(super) async fn turn(&self, thread: &mut Thread) -> Result<Outcome, Halt> {
        let model = &self.runtime.model;
        let request = Arc::new(Request {
            model: thread.prompt.model.clone(),
            window: self.order.window,
            card: model.card(&thread.prompt.model),
            prompt_tokens: model.prompt_tokens(&thread.prompt),
            output_ceiling: model.output_ceiling(),
            tools: thread.tools.clone(),
            lineage: thread.lineage.clone(),
        });
        let asked = request.clone();
        let admission =
            match self.commit(move |desk, task| admit::admit(desk, task, &asked)).await? {
                Ok(admission) => admission,
                Err(failure) => return Ok(Outcome::Concluded(Err(failure))),
            };

        self.subrequests.fetch_add(1, Relaxed);
        let reply = self.stream(thread, &admission).await;
        let (outcome, message) = self
            .commit(move |desk, task| settle::settle(desk, task, &request, &admission, reply))
            .await?;
        thread.prompt.transcript.extend(message);
        Ok(outcome)
    }

    async fn stream(&self, thread: &Thread, admission: &Admission) -> Reply {
        let mut deadline = Instant::now() + duration_ms(admission.time_allowed_ms);
        let mut limit = admission.time_limit;
        if let Some(delegation_ends) = thread.deadline.filter(|&ends| ends < deadline) {
            (deadline, limit) =
                (delegation_ends, ("toolTimeoutMs", self.config.limits.tool_timeout_ms));
        }
        let time_is_up = sleep_until(deadline);
        tokio::pin!(time_is_up);

        let mut pieces = self.runtime.model.call(&thread.prompt, admission.max_output_tokens);
        let mut text = String::new();
        let mut unshown_bytes = 0;
        let error = loop {
            let mut piece = tokio::select! {
                biased;
                () = &mut time_is_up => break TaskError::limit_reached(limit.0, limit.1),
                piece = pieces.next() => Some(piece),
            };
            let mut drafts =
                Drafts::new(self.task_id, Timestamp::now().plus_ms(admission.clock_offset_ms));
            while let Some(Some(Ok(Piece::Text(delta)))) = &piece {
                text.push_str(delta);
                drafts.push(
                    Kind::TextDelta,
                    &Delta { text: delta, subagent_id: thread.lineage.0.last() },
                );
                piece = if drafts.len() < DELTAS_PER_UNIT {
                    pieces.next().now_or_never()
                } else {
                    None
                };
            }
            if !drafts.is_empty() {
                self.runtime.writer.append(self.lease, drafts);
            }
            match piece {
                None | Some(Some(Ok(Piece::Text(_)))) => {}
                Some(Some(Ok(Piece::Unshown(bytes)))) => unshown_bytes += bytes,
                Some(Some(Ok(Piece::End(completion)))) => {
                    return Reply::Complete { text, completion };
                }
                Some(Some(Err(ModelError::Refused { message, retryable }))) => {
                    return Reply::Refused(model_error(message, retryable));
                }
                Some(Some(Err(ModelError::BrokeOff(message)))) => break model_error(message, true),
                Some(None) => break model_error("The model's answer ended early".to_owned(), true),
            }
        };
        Reply::BrokenOff { bytes_seen: text.len() + unshown_bytes, error }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Delta<'a> {
    text: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    subagent_id: Option<&'a uuid::Uuid>,
}

fn model_error(message: String, retryable: bool) -> Box<TaskError> {
    Box::new(TaskError { retryable, ..*TaskError::new("model_error", message, Value::Null) })
}
