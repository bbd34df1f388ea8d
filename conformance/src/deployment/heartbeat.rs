//! The sign of life by which `cleanup` tells a run in progress from one that was killed.
//!
//! It is a timestamp in the metadata of the run's marker: an agent that is never given work.

use std::time::Duration;

use chrono::{DateTime, Utc};
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use super::project::agent_body;
use super::{RunId, Settings};
use crate::client::{AgentClient, Error, Seen};

pub(super) const INTERVAL: Duration = Duration::from_secs(10);
const KEY: &str = "conformance_alive_at";

fn beating(run_id: &RunId) -> Value {
    json!({"metadata": {RunId::METADATA_KEY: run_id.to_string(), KEY: Utc::now().to_rfc3339()}})
}

pub(super) fn marker_body(settings: &Settings, run_id: &RunId) -> Value {
    agent_body(settings, run_id, beating(run_id))
}

pub(super) fn start(marker: AgentClient, run_id: RunId) -> AbortOnDropHandle<()> {
    AbortOnDropHandle::new(tokio::spawn(async move {
        loop {
            tokio::time::sleep(INTERVAL).await;
            // A missed beat is made up for by the next.
            let _ = marker.update(beating(&run_id)).await;
        }
    }))
}

/// For a marker that outlives its run.
pub(super) async fn end(marker: &AgentClient, run_id: &RunId) -> Result<Seen, Error> {
    marker.update(json!({"metadata": {RunId::METADATA_KEY: run_id.to_string()}})).read().await
}

pub(super) fn last_beat(agent: &Seen) -> Option<DateTime<Utc>> {
    agent.at("metadata").at(KEY).instant().ok()
}
