//! The sign of life by which `cleanup` tells a run in progress from one that was killed.
//!
//! It is a timestamp in the metadata of the run's marker: an agent that is never given work.

use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use super::RunId;
use crate::client::{AgentClient, Error, Observed};

const INTERVAL: Duration = Duration::from_secs(5);
/// Beyond any throttled beat and any skew between clocks.
const LONG_DEAD: TimeDelta = TimeDelta::minutes(10);
const KEY: &str = "conformance_alive_at";

/// The changes to an agent that make it a marker, and that are a beat.
pub fn beating(run_id: &RunId) -> Value {
    json!({"metadata": {RunId::METADATA_KEY: run_id.to_string(), KEY: Utc::now().to_rfc3339()}})
}

pub fn start(marker: AgentClient, run_id: RunId) -> AbortOnDropHandle<()> {
    AbortOnDropHandle::new(tokio::spawn(async move {
        loop {
            tokio::time::sleep(INTERVAL).await;
            // A missed beat is made up for by the next.
            let _ = marker.update(beating(&run_id)).await;
        }
    }))
}

/// For a marker that outlives its run.
pub async fn end(marker: &AgentClient, run_id: &RunId) -> Result<Observed, Error> {
    marker.update(json!({"metadata": {RunId::METADATA_KEY: run_id.to_string()}})).read().await
}

pub fn last_beat(agent: &Observed) -> Option<DateTime<Utc>> {
    agent.at("metadata").at(KEY).instant().ok()
}

/// Looks once a second, `looks` times, for a beat after `last`. It counts looks, not time, so that a rate limit
/// which holds the run back holds the watcher back too.
pub async fn is_beating(marker: &AgentClient, last: DateTime<Utc>, looks: u32) -> bool {
    if Utc::now() - last > LONG_DEAD {
        return false;
    }
    for _ in 0..looks {
        tokio::time::sleep(Duration::from_secs(1)).await;
        // A marker that is gone, or cannot be read, is no proof of death.
        if !marker.get().read().await.is_ok_and(|agent| last_beat(&agent) == Some(last)) {
            return true;
        }
    }
    false
}
