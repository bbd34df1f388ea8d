//! An agent's deliverables and uploads.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use chrono::{DateTime, Utc};
use serde_json::Value;

use crate::oracle::history::{Attempts, History};
use crate::oracle::json::{hash, integer, sha256};
use crate::oracle::judge::Clause;
use crate::oracle::vocabulary::{DELIVERABLE_KINDS, word_of};

pub const MANIFEST_FIELDS: [(&str, Clause); 5] = [
    ("title", "DELIV-2"),
    ("kind", "DELIV-1"),
    ("final", "DELIV-2"),
    ("bytes", "DELIV-6"),
    ("sha256", "DELIV-6"),
];

#[derive(Default)]
pub struct Manifests {
    pub known: BTreeMap<String, KnownDeliverable>,
    /// Unanswered or lost.
    pub open_creations: usize,
    /// By the task in the body.
    pub creations: HashMap<String, Attempts>,
    /// By the position of the `delivered` event.
    pub delivered: BTreeMap<i64, LoggedDelivery>,
    /// Whether the last call to `deliver` that the log showed had its text inline.
    pub last_call_was_inline: bool,
    /// When the last reading of the whole list began.
    pub listed_whole: Option<Duration>,
    /// By storage key.
    pub uploads: HashMap<String, KnownUpload>,
}

pub struct LoggedDelivery {
    /// When it was known to have happened.
    pub shown: Duration,
    pub traits: DeliverableTraits,
    pub is_inline: bool,
}

/// What a manifest and a `delivered` event may both give, as hashes. The fields of the event are not documented.
#[derive(Clone, Copy, Default)]
pub struct DeliverableTraits {
    pub id: Option<u64>,
    pub kind: Option<&'static str>,
    title: Option<u64>,
    bytes: Option<i64>,
    task: Option<u64>,
}

impl DeliverableTraits {
    pub fn of(fields: &Value, task: Option<&str>) -> Self {
        Self {
            id: fields["id"].as_str().map(hash),
            kind: word_of(&DELIVERABLE_KINDS, fields["kind"].as_str()),
            title: fields["title"].as_str().map(hash),
            bytes: integer(&fields["bytes"]),
            task: task.map(hash),
        }
    }

    /// Whether nothing that both give tells them apart. An event's `id` need not be its manifest's.
    pub fn may_be_those_of(&self, other: &Self) -> bool {
        fn agree<T: PartialEq>(a: Option<T>, b: Option<T>) -> bool {
            a.zip(b).is_none_or(|(a, b)| a == b)
        }
        self.id.is_some() && self.id == other.id
            || agree(self.title, other.title)
                && agree(self.bytes, other.bytes)
                && agree(self.task, other.task)
    }
}

#[derive(Default)]
pub struct KnownDeliverable {
    pub traits: DeliverableTraits,
    pub made: Duration,
    /// No page documents it, but a cursor may be made of it.
    pub created_at: Option<DateTime<Utc>>,
    pub task: Option<String>,
    /// In the order of [`MANIFEST_FIELDS`].
    pub fields: [History; 5],
    pub text: Option<Content>,
    /// Set only if the file had been uploaded when the manifest was sent.
    pub storage_key: Option<String>,
    /// Its file, once the storage key has been given out for another.
    pub earlier_file: Option<Content>,
}

#[derive(Default)]
pub struct KnownUpload {
    pub declared_bytes: Option<u64>,
    pub content_type: Option<String>,
    pub puts: Attempts,
    pub content: Option<Content>,
}

#[derive(Clone, PartialEq, Eq)]
pub struct Content {
    pub length: usize,
    pub sha256: String,
    pub is_text: bool,
}

impl Content {
    pub fn of(bytes: &[u8]) -> Self {
        Self { length: bytes.len(), sha256: sha256(bytes), is_text: str::from_utf8(bytes).is_ok() }
    }
}

impl std::fmt::Display for Content {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} bytes, SHA-256 {}", self.length, self.sha256)
    }
}

impl Manifests {
    /// What one upload, and no other, had put under the key by then.
    pub fn uploaded(&self, storage_key: &str, moment: Duration) -> Option<&Content> {
        let upload = self.uploads.get(storage_key)?;
        upload
            .content
            .as_ref()
            .filter(|_| upload.puts.count() == 1 && upload.puts.happened_before(moment))
    }

    pub fn content_of(&self, id: &str) -> Option<&Content> {
        let deliverable = self.known.get(id)?;
        let file = || self.uploaded(deliverable.storage_key.as_ref()?, Duration::MAX);
        deliverable.text.as_ref().or(deliverable.earlier_file.as_ref()).or_else(file)
    }

    /// A key may be given again, but what was recorded under it has to stay.
    pub fn grant(&mut self, storage_key: &str) -> &mut KnownUpload {
        let file = self.uploaded(storage_key, Duration::MAX).cloned();
        for known in
            self.known.values_mut().filter(|it| it.storage_key.as_deref() == Some(storage_key))
        {
            known.earlier_file = known.earlier_file.take().or(file.clone());
        }
        self.uploads.entry(storage_key.to_owned()).or_default()
    }
}
