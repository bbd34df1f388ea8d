//! Deletes what a run made, each thing before whatever it depends on.

use std::fmt;

use futures_util::{StreamExt, stream};
use serde_json::json;

use crate::client::{Client, Error};

const CONCURRENT_DELETES: usize = 4;

/// In the order of deletion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum ResourceKind {
    Agent,
    Subscription,
    #[strum(to_string = "child project")]
    Project,
    Kit,
}

impl ResourceKind {
    /// What a `POST` to this collection makes.
    pub fn at(collection: &str) -> Option<Self> {
        match collection {
            "agents" => Some(Self::Agent),
            "webhooks" => Some(Self::Subscription),
            "users" => Some(Self::Project),
            "account-kits" => Some(Self::Kit),
            _ => None,
        }
    }

    pub fn wrapper(self) -> &'static str {
        match self {
            Self::Agent => "agent",
            Self::Subscription => "webhook",
            Self::Project => "user",
            Self::Kit => "account_kit",
        }
    }
}

#[derive(Clone)]
pub struct Resource {
    pub kind: ResourceKind,
    pub id: String,
    /// With the key and the mount that reach it.
    pub client: Client,
}

/// Something that could not be deleted.
pub struct Leftover {
    pub made: Resource,
    cause: String,
}

impl fmt::Display for Leftover {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Resource { kind, id, client } = &self.made;
        write!(formatter, "{kind} {}: {}", client.redactor().line(id), self.cause)
    }
}

impl Resource {
    async fn delete(&self) -> Result<(), Error> {
        let call = match self.kind {
            ResourceKind::Agent => self.client.agent(&self.id).delete(),
            ResourceKind::Subscription => self.client.unsubscribe(&self.id),
            ResourceKind::Project => self.client.delete_user(&self.id),
            ResourceKind::Kit => self.client.delete_kit(&self.id),
        };
        match call.read().await {
            Err(error) if error.status() != Some(404) => Err(error),
            _ => Ok(()),
        }
    }
}

/// Returns what could not be deleted, and why. `open_kit` is a kit that enables agents.
pub async fn remove(made: Vec<Resource>, open_kit: Option<&str>) -> Vec<Leftover> {
    let has = |kind| made.iter().any(|made| made.kind == kind);
    if let Some(kit_id) = open_kit.filter(|_| has(ResourceKind::Kit) && has(ResourceKind::Agent)) {
        // A kit under test may forbid the deletion of agents. If this fails, the deletion says so.
        for project in made.iter().filter(|made| made.kind == ResourceKind::Project) {
            let _ =
                project.client.update_user(&project.id, json!({"account_kit_id": kit_id})).await;
        }
    }
    let mut left: Vec<Leftover> = Vec::new();
    for kind in
        [ResourceKind::Agent, ResourceKind::Subscription, ResourceKind::Project, ResourceKind::Kit]
    {
        let batch = made.iter().filter(|made| made.kind == kind).cloned();
        // Without its child project, a later `cleanup` could not reach what is left in it.
        if kind >= ResourceKind::Project && !left.is_empty() {
            left.extend(
                batch
                    .map(|made| Leftover { made, cause: "kept for what is left in it".to_owned() }),
            );
        } else {
            let attempts = stream::iter(batch.map(attempt).collect::<Vec<_>>());
            let failures: Vec<_> = attempts.buffered(CONCURRENT_DELETES).collect().await;
            left.extend(failures.into_iter().flatten());
        }
    }
    left
}

async fn attempt(made: Resource) -> Option<Leftover> {
    let cause = made.delete().await.err()?.to_string();
    Some(Leftover { made, cause })
}
