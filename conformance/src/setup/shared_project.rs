//! The child project that a run's checks share.

use serde_json::{Value, json};

use super::bodies::{agent_body, user_body};
use super::{Capabilities, Settings};
use crate::client::{Client, Error, Observed};
use crate::safety::RunId;
use crate::safety::heartbeat::Heartbeat;

/// The documented default, for a deployment whose status does not say.
const AGENTS_PER_PROJECT: i64 = 25;
/// What the run's agents may use.
const PRIMITIVES: [&str; 3] = ["agents", "search", "sandbox"];

pub(super) struct SharedProject {
    pub user_id: String,
    /// The kit of every child project that the run makes. None if it may make none.
    pub kit_id: Option<String>,
    pub marker_id: String,
    /// How many more agents it can hold.
    pub room: usize,
}

impl SharedProject {
    /// Makes the project, if the run may, and the marker in it.
    pub async fn create(
        client: &Client,
        settings: &Settings,
        heartbeat: &Heartbeat,
        capabilities: &mut Capabilities,
    ) -> Result<Self, Error> {
        let (run_id, mut kit_id, mut given) = (&heartbeat.run_id, None, settings.user_id.clone());
        if capabilities.company_key {
            match own_project(client, run_id, capabilities.default_kit.as_ref()).await {
                Err(error) if error.status() == Some(403) => capabilities.confine(),
                made => {
                    (kit_id, given) = made.map(|(kit_id, user_id)| (Some(kit_id), Some(user_id)))?
                }
            }
        }
        let scoped = given.as_ref().map_or_else(|| client.clone(), |id| client.for_user(id));
        let marker = agent_body(settings, run_id, 1, heartbeat.beat());
        let marker = scoped.create_agent(marker).read().await?;
        let user_id = marker.at("tenant_user_id").text().map(str::to_owned);
        let status = scoped.status().await?.json();
        capabilities.harness_sha256 = status.at("harness_sha256").text().ok().map(str::to_owned);
        let limit = status.at("max_per_user").int().unwrap_or(AGENTS_PER_PROJECT);
        let taken = if kit_id.is_some() { 1 } else { scoped.list_agents().all().await?.len() };
        Ok(Self {
            user_id: user_id.or_else(|error| given.ok_or(error))?,
            kit_id,
            marker_id: marker.id()?.to_owned(),
            room: usize::try_from(limit).unwrap_or_default().saturating_sub(taken),
        })
    }
}

/// The ids of a new child project's kit, and its own. The default kit will do if it allows all that the run needs.
async fn own_project(
    client: &Client,
    run_id: &RunId,
    default_kit: Option<&Observed>,
) -> Result<(String, String), Error> {
    let allows = |kit: &Observed, primitive| {
        let rule = kit.at("primitives_config").at(primitive);
        rule.at("enabled").is(true) && !rule.at("requiresApproval").is(true)
    };
    let kit = match default_kit
        .filter(|kit| PRIMITIVES.into_iter().all(|primitive| allows(kit, primitive)))
    {
        Some(kit) => kit.clone(),
        None => {
            let primitives: Value =
                PRIMITIVES.map(|name| (name, json!({"enabled": true}))).into_iter().collect();
            client
                .create_kit(json!({"name": run_id.unique_name(), "primitives_config": primitives}))
                .read()
                .await?
        }
    };
    let user = client.create_user(user_body(run_id, kit.id()?)).read().await?;
    Ok((kit.id()?.to_owned(), user.id()?.to_owned()))
}
