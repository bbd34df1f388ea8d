//! Deliverables: manifests of what a task produced.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::secret::hex_digest;
use super::string_enum::string_enum;
use super::time::Timestamp;
use super::{KB, MB};

pub const MAX_INLINE_BYTES: usize = 256 * KB;
pub const MAX_ARTIFACT_BYTES: usize = 25 * MB;
pub const MAX_PER_TASK: usize = 20;

string_enum! {
    #[derive(Default)]
    pub enum DeliverableKind { Report, Doc, Code, Dataset, Image, Video, Pr, Deploy, #[default] Other }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Manifest {
    pub id: Uuid,
    pub agent_id: Uuid,
    pub agent_task_id: Uuid,
    pub title: String,
    pub kind: DeliverableKind,
    #[serde(rename = "final")]
    pub is_final: bool,
    pub summary: Option<String>,
    pub no_artifact_reason: Option<String>,
    /// Where the sink holds the artifact.
    pub storage_key: Option<String>,
    pub bytes: usize,
    pub sha256: Option<String>,
    pub created_at: Timestamp,
}

#[derive(Clone, Debug)]
pub struct Deliverable {
    pub manifest: Manifest,
    /// The artifact itself, if it is small text.
    pub content: Option<String>,
}

impl Deliverable {
    pub fn new(mut manifest: Manifest, artifact: Option<&[u8]>) -> Self {
        manifest.bytes = artifact.map_or(0, <[u8]>::len);
        manifest.sha256 = artifact.map(hex_digest);
        let small = artifact.filter(|artifact| artifact.len() <= MAX_INLINE_BYTES);
        let content = small.and_then(|artifact| str::from_utf8(artifact).ok()).map(str::to_owned);
        Self { manifest, content }
    }
}
