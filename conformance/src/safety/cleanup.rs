//! Deletes what a run made, each thing before whatever it depends on.

use std::fmt;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use serde_json::json;
use strum::IntoEnumIterator;

use crate::client::{Call, Client, Error, Observed};

const CONCURRENT_DELETES: usize = 8;
/// Before each further try, when the API itself reports an outage.
const OUTAGE_PAUSES: [Duration; 2] = [Duration::from_millis(200), Duration::from_secs(1)];

/// In the order of deletion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumIter)]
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
    /// Of a child project: the kit that it was last seen with.
    pub kit_id: Option<String>,
}

impl PartialEq for Resource {
    fn eq(&self, other: &Self) -> bool {
        self.kind == other.kind && self.id == other.id
    }
}

/// Something that could not be deleted.
pub struct Leftover {
    pub made: Resource,
    cause: String,
}

impl fmt::Display for Leftover {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Resource { kind, id, client, .. } = &self.made;
        write!(formatter, "{kind} {}: {}", client.redactor().line(id), self.cause)
    }
}

impl Resource {
    pub fn of(kind: ResourceKind, record: &Observed, client: &Client) -> Result<Self, Error> {
        let kit_id = record.at("account_kit_id").text().ok().map(str::to_owned);
        Ok(Self { kind, id: record.id()?.to_owned(), client: client.clone(), kit_id })
    }

    /// A deletion that seems to have failed may have worked, so it is reported only if the thing is still there.
    async fn remove(self, default_kit: Option<&str>) -> Option<Leftover> {
        let Self { client, id, .. } = &self;
        let deletion = match self.kind {
            ResourceKind::Agent => client.agent(id).delete(),
            ResourceKind::Subscription => client.unsubscribe(id),
            ResourceKind::Project => client.delete_user(id),
            ResourceKind::Kit => client.delete_kit(id),
        };
        if self.kind == ResourceKind::Project
            && let Some(kit_id) = default_kit.filter(|&id| self.kit_id.as_deref() != Some(id))
        {
            // Deleting a user only suspends it, and it may keep its kit from being deleted. If this fails, that says so.
            _ = move_to_kit(client, id, kit_id).await;
        }
        let error = insist(deletion).await.err().filter(|error| error.status() != Some(404))?;
        let cause = match self.exists().await {
            Ok(exists) => exists.then(|| error.to_string())?,
            Err(unread) if unread.status() == Some(404) => return None,
            Err(_) => format!("{error}; it could not be read either, so it may be gone"),
        };
        Some(Leftover { made: self, cause })
    }

    async fn exists(&self) -> Result<bool, Error> {
        let Self { client, id, .. } = self;
        Ok(match self.kind {
            ResourceKind::Agent => client.agent(id).get().read().await.map(|_| true)?,
            ResourceKind::Kit => client.kit(id).read().await.map(|_| true)?,
            ResourceKind::Project => !is_suspended(&client.user(id).read().await?),
            ResourceKind::Subscription => {
                let is_live =
                    |row: &Observed| row.at("id").is(&**id) && !row.at("active").is(false);
                client.subscriptions().all().await?.iter().any(is_live)
            }
        })
    }
}

pub fn is_suspended(user: &Observed) -> bool {
    user.at("status").is("suspended")
}

/// For one of the run's own child projects. No page says whether a suspended one can be changed, so that is revived.
pub async fn move_to_kit(client: &Client, user_id: &str, kit_id: &str) -> Result<Observed, Error> {
    match insist(client.update_user(user_id, json!({"account_kit_id": kit_id}))).await {
        Err(Error::Refused { status: 400 | 403 | 409 | 422, .. }) => {
            insist(
                client.update_user(user_id, json!({"account_kit_id": kit_id, "status": "active"})),
            )
            .await
        }
        moved => moved,
    }
}

/// Sends a call that does no harm twice, through lost answers and a short outage.
pub async fn insist(call: Call) -> Result<Observed, Error> {
    let call = call.repeatable();
    for pause in OUTAGE_PAUSES {
        match call.clone().read().await {
            Err(Error::Refused { status: 500.., .. }) => tokio::time::sleep(pause).await,
            outcome => return outcome,
        }
    }
    call.read().await
}

/// Goes on past a failure. Returns what is still there, and why.
pub async fn remove(made: Vec<Resource>, default_kit: Option<&str>) -> Vec<Leftover> {
    let mut left: Vec<Leftover> = Vec::new();
    for kind in ResourceKind::iter() {
        // Without its child project, a later `cleanup` could not reach what is left in it.
        let holds_something = |project: &Resource| {
            kind == ResourceKind::Project
                && left.iter().any(|left| left.made.client.user_id() == Some(&project.id))
        };
        let batch = made.iter().filter(|made| made.kind == kind).cloned();
        let (kept, doomed): (Vec<_>, Vec<_>) = batch.partition(holds_something);
        let attempts: Vec<_> = doomed.into_iter().map(|made| made.remove(default_kit)).collect();
        let failures: Vec<_> = stream::iter(attempts).buffered(CONCURRENT_DELETES).collect().await;
        left.extend(failures.into_iter().flatten());
        left.extend(
            kept.into_iter()
                .map(|made| Leftover { made, cause: "kept for what is left in it".to_owned() }),
        );
    }
    left
}
