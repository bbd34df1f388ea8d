//! The `deliver` tool.

use bytes::Bytes;
use serde_json::json;
use uuid::Uuid;

use super::ToolOutput;
use super::schemas::Deliver;
use crate::domain::agent::HARNESS_SHA256;
use crate::domain::change::AgentChange;
use crate::domain::defect::Defect;
use crate::domain::deliverable::{
    Deliverable, DeliverableKind, MAX_ARTIFACT_BYTES, MAX_INLINE_BYTES, Manifest,
};
use crate::domain::event::EventKind;
use crate::domain::task::Task;
use crate::runtime::run::SliceContext;

/// A deliverable whose artifact is stored, and whose manifest is not yet.
pub(super) struct PendingDeliverable {
    deliverable: Deliverable,
    is_inline: bool,
    refused_kind: Option<String>,
}

impl SliceContext<'_> {
    pub(super) async fn deliver(&self, mut arguments: Deliver) -> ToolOutput {
        match (arguments.text.take(), arguments.file.clone()) {
            (Some(text), None) if text.len() > MAX_INLINE_BYTES => ToolOutput::Error(format!(
                "Inline text is limited to {MAX_INLINE_BYTES} bytes; deliver a file."
            )),
            (Some(text), None) => self.store(arguments, text.into()).await,
            (None, Some(path)) => {
                let (file, tally) = self.read_file(&path, MAX_ARTIFACT_BYTES).await;
                let output = match file {
                    Ok(bytes) => self.store(arguments, bytes.into()).await,
                    Err(error) => ToolOutput::Error(error),
                };
                output.charged(tally)
            }
            _ => ToolOutput::Error("Give either `text` or `file`.".to_owned()),
        }
    }

    async fn store(&self, arguments: Deliver, artifact: Bytes) -> ToolOutput {
        let Deliver { title, file, kind: word, is_final, summary, .. } = arguments;
        let kind = word.as_ref().and_then(|word| word.parse().ok());
        let manifest = Manifest {
            id: Uuid::now_v7(),
            agent_id: self.lease.agent_id,
            agent_task_id: self.task_id,
            title,
            kind: kind.unwrap_or_default(),
            is_final,
            summary,
            ..Manifest::default()
        };
        let mut deliverable = Deliverable::new(manifest, Some(&artifact));
        match self.runtime.sink.as_ref().filter(|_| self.grants.has_sink) {
            Some(sink) => {
                if let Err(refusal) = sink.store_artifact(&mut deliverable, artifact).await {
                    return ToolOutput::Error(refusal.message);
                }
            }
            None if deliverable.content.is_none() => {
                return ToolOutput::Error(format!(
                    "With no storage sink, only text of up to {MAX_INLINE_BYTES} bytes can be delivered."
                ));
            }
            None => {}
        }
        let refused_kind = word.filter(|_| kind.is_none());
        ToolOutput::PendingDeliverable(Box::new(PendingDeliverable {
            deliverable,
            is_inline: file.is_none(),
            refused_kind,
        }))
    }
}

impl PendingDeliverable {
    pub(super) fn record(
        self,
        change: &mut AgentChange,
        task: &mut Task,
    ) -> Result<String, String> {
        let Self { mut deliverable, is_inline, refused_kind } = self;
        let Manifest { id, title, kind, is_final, bytes, sha256, .. } = &deliverable.manifest;
        let event = json!({"id": id, "title": title, "kind": kind, "final": is_final, "bytes": bytes, "sha256": sha256});
        let mut receipt = format!("Delivered {bytes} bytes as `{kind}`.");
        if let Some(word) = refused_kind {
            receipt += &format!(" The kind `{word}` is not in the list.");
        }

        if change.defects.has(Defect::DeliverableKindDropped) {
            deliverable.manifest.kind = DeliverableKind::Other;
        }
        let only_files_are_published = change.defects.has(Defect::InlineDeliveryUnrecorded);
        deliverable.manifest.is_final &= !only_files_are_published;
        if !(only_files_are_published && is_inline) {
            change
                .deliver(task, deliverable)
                .map_err(|_| "This task has all the deliverables that it may have.")?;
            change.agent.state.harness_sha256 = Some(HARNESS_SHA256.clone());
        }
        change.emit(task, EventKind::Delivered, event);
        Ok(receipt)
    }
}
