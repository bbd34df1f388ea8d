//! The `delegate` tool. Sub-agents run one at a time, which every window's width allows, and which keeps
//! two calls from passing the budget gate on the same money.

use futures_util::future::BoxFuture;
use serde_json::{Value, json};
use tokio::time::Instant;
use uuid::Uuid;

use super::ToolOutput;
use super::schemas::Delegate;
use crate::domain::event::EventKind;
use crate::domain::task::{TaskError, TaskStatus};
use crate::domain::time::duration_ms;
use crate::runtime::run::{Conversation, SliceContext, SliceExit};
use crate::runtime::turn::TurnOutcome;

impl SliceContext<'_> {
    /// Boxed, because a sub-agent may delegate in its turn.
    pub(super) fn delegate<'a>(
        &'a self,
        parent: &'a Conversation,
        arguments: Delegate,
    ) -> BoxFuture<'a, Result<ToolOutput, SliceExit>> {
        Box::pin(async move {
            let listed = &self.config.delegate_models;
            let Some(model) = listed
                .iter()
                .find(|&model| arguments.model.as_ref().is_none_or(|asked| asked == model))
            else {
                return Ok(ToolOutput::Error(format!(
                    "A sub-agent must run one of: {}.",
                    listed.join(", ")
                )));
            };
            let subagent_id = Uuid::now_v7();
            let mut subagents = parent.subagents.clone();
            subagents.0.push(subagent_id);
            self.emit(
                EventKind::SubagentStarted,
                json!({"subagentId": subagent_id, "model": model, "depth": subagents.0.len()}),
            )
            .await?;

            let mut conversation = self.conversation(
                model,
                arguments.text,
                arguments.payload.map_or(Value::Null, Value::from),
                subagents,
            );
            let deadline = Instant::now() + duration_ms(self.config.limits.tool_timeout_ms);
            conversation.deadline =
                Some(parent.deadline.map_or(deadline, |parents| parents.min(deadline)));
            let (status, output) = match self.converse(&mut conversation).await? {
                Ok(answer) => (TaskStatus::Done, ToolOutput::Text(answer)),
                Err(error) => (
                    TaskStatus::Failed,
                    ToolOutput::Error(format!("{}: {}", error.code, error.message)),
                ),
            };
            self.emit(
                EventKind::SubagentFinished,
                json!({"subagentId": subagent_id, "status": status}),
            )
            .await?;
            Ok(output)
        })
    }

    async fn converse(
        &self,
        conversation: &mut Conversation,
    ) -> Result<Result<String, Box<TaskError>>, SliceExit> {
        while conversation.deadline.is_none_or(|deadline| Instant::now() < deadline) {
            if let TurnOutcome::Concluded(conclusion) = self.turn(conversation).await? {
                return Ok(conclusion);
            }
            self.run_tools(conversation).await?;
        }
        Ok(Err(TaskError::limit_reached("toolTimeoutMs", self.config.limits.tool_timeout_ms)))
    }

    async fn emit(&self, kind: EventKind, data: Value) -> Result<(), SliceExit> {
        self.commit(move |change, task| {
            change.emit(task, kind, data);
            Ok(())
        })
        .await
    }
}
