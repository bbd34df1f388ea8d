//! The child project that a run's checks share.

use serde_json::json;

use super::bodies::{agent_body, user_body};
use super::{Capabilities, Settings};
use crate::client::{Client, Error};
use crate::safety::{RunId, heartbeat};

/// The documented default, for a deployment whose status does not say.
const AGENTS_PER_PROJECT: i64 = 25;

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
        run_id: &RunId,
        capabilities: &mut Capabilities,
    ) -> Result<Self, Error> {
        let mut kit_id = None;
        if capabilities.company_key {
            // The default kit need not enable agents.
            let on = json!({"enabled": true});
            let primitives = json!({"agents": on, "search": on, "sandbox": on});
            let kit = json!({"name": run_id.unique_name(), "primitives_config": primitives});
            match client.create_kit(kit).read().await {
                Err(error) if error.status() == Some(403) => capabilities.confine(),
                kit => kit_id = Some(kit?.id()?.to_owned()),
            }
        }
        let given = match &kit_id {
            Some(kit_id) => {
                let user = client.create_user(user_body(run_id, kit_id)).read().await?;
                Some(user.id()?.to_owned())
            }
            None => settings.user_id.clone(),
        };
        let scoped = given.as_ref().map_or_else(|| client.clone(), |id| client.for_user(id));
        let marker = agent_body(settings, run_id, heartbeat::beating(run_id));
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
