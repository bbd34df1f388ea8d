//! The `delegate` tool. Sub-agents run one at a time, which every window's width allows, and which keeps
//! two calls from passing the budget gate on the same money.

use futures_util::future::BoxFuture;
use serde_json::{Value, json};
use tokio::time::Instant;
use uuid::Uuid;

use super::Effect;
use super::schemas::Delegate;
use crate::domain::event::Kind;
use crate::domain::task::{TaskError, TaskStatus};
use crate::domain::time::duration_ms;
use crate::runtime::run::{Halt, Run, Thread};
use crate::runtime::turn::Outcome;

impl Run<'_> {
    /// Boxed, because a sub-agent may delegate in its turn.
    pub(super) fn delegate<'a>(
        &'a self,
        parent: &'a Thread,
        arguments: Delegate,
    ) -> BoxFuture<'a, Result<Effect, Halt>> {
        Box::pin(async move {
            let listed = &self.config.delegate_models;
            let Some(model) = listed
                .iter()
                .find(|&model| arguments.model.as_ref().is_none_or(|asked| asked == model))
            else {
                return Ok(Effect::Error(format!(
                    "A sub-agent must run one of: {}.",
                    listed.join(", ")
                )));
            };
            let subagent_id = Uuid::now_v7();
            let mut lineage = parent.lineage.clone();
            lineage.0.push(subagent_id);
            self.emit(
                Kind::SubagentStarted,
                json!({"subagentId": subagent_id, "model": model, "depth": lineage.0.len()}),
            )
            .await?;

            let mut thread = self.thread(
                model,
                arguments.text,
                arguments.payload.map_or(Value::Null, Value::from),
                lineage,
            );
            let deadline = Instant::now() + duration_ms(self.config.limits.tool_timeout_ms);
            thread.deadline =
                Some(parent.deadline.map_or(deadline, |parents| parents.min(deadline)));
            let (status, effect) = match self.converse(&mut thread).await? {
                Ok(answer) => (TaskStatus::Done, Effect::Text(answer)),
                Err(error) => (
                    TaskStatus::Failed,
                    Effect::Error(format!("{}: {}", error.code, error.message)),
                ),
            };
            self.emit(Kind::SubagentFinished, json!({"subagentId": subagent_id, "status": status}))
                .await?;
            Ok(effect)
        })
    }

    async fn converse(&self, thread: &mut Thread) -> Result<Result<String, Box<TaskError>>, Halt> {
        while thread.deadline.is_none_or(|deadline| Instant::now() < deadline) {
            if let Outcome::Concluded(conclusion) = self.turn(thread).await? {
                return Ok(conclusion);
            }
            self.run_tools(thread).await?;
        }
        Ok(Err(TaskError::limit_reached("toolTimeoutMs", self.config.limits.tool_timeout_ms)))
    }

    async fn emit(&self, kind: Kind, data: Value) -> Result<(), Halt> {
        self.commit(move |desk, task| {
            desk.emit(task, kind, data);
            Ok(())
        })
        .await
    }
}
