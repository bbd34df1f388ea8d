//! The sign of life by which `cleanup` tells a run in progress from one that was killed.
//!
//! It stands in the metadata of the run's marker, an agent that is never given work: the time of the last beat, and how
//! long the next one may take.

use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use super::RunId;
use crate::client::{Client, Error, Observed};

/// The seconds between beats, and after which a run that has not beaten is dead.
const WHERE_CALLS_ARE_FREE: (u64, i64) = (4, 20);
/// A beat can be refused for a whole minute, twice.
const ELSEWHERE: (u64, i64) = (45, 180);
const LOOK_EVERY: Duration = Duration::from_secs(5);
const AT: &str = "conformance_alive_at";
const GOOD_FOR: &str = "conformance_alive_for_s";

#[derive(Clone)]
pub struct Heartbeat {
    /// On the mount of the marker's child project.
    pub client: Client,
    pub run_id: RunId,
    pub simulated_model: bool,
}

impl Heartbeat {
    fn rhythm(&self) -> (u64, i64) {
        let is_free = self.simulated_model && self.client.pacer().calls_per_minute().is_none();
        if is_free { WHERE_CALLS_ARE_FREE } else { ELSEWHERE }
    }

    /// The changes to an agent that make it a marker, and that are a beat.
    pub fn beat(&self) -> Value {
        let (run, at, good_for) =
            (self.run_id.to_string(), self.client.now().to_rfc3339(), self.rhythm().1.to_string());
        json!({"metadata": {RunId::METADATA_KEY: run, AT: at, GOOD_FOR: good_for}})
    }

    pub fn start(self, marker_id: &str) -> AbortOnDropHandle<()> {
        let marker = self.client.agent(marker_id);
        AbortOnDropHandle::new(tokio::spawn(async move {
            let mut interval = self.rhythm().0;
            loop {
                tokio::time::sleep(Duration::from_secs(interval)).await;
                interval = self.rhythm().0;
                // A missed beat is made up for by the next.
                _ = marker.update(self.beat()).await;
            }
        }))
    }
}

/// For a marker that outlives its run.
pub async fn end(client: &Client, marker_id: &str, run_id: &RunId) -> Result<Observed, Error> {
    let metadata = json!({"metadata": {RunId::METADATA_KEY: run_id.to_string()}});
    client.agent(marker_id).update(metadata).read().await
}

/// When the next beat is overdue. None for an agent that is no marker.
pub fn deadline(agent: &Observed) -> Option<DateTime<Utc>> {
    let metadata = agent.at("metadata");
    let good_for = metadata.at(GOOD_FOR).int().unwrap_or(ELSEWHERE.1).clamp(0, ELSEWHERE.1);
    metadata.at(AT).instant().ok()?.checked_add_signed(TimeDelta::seconds(good_for))
}

/// Watches a marker until it beats, or until the beat that is `due` is overdue.
pub async fn is_beating(client: &Client, marker_id: &str, due: DateTime<Utc>) -> bool {
    let mut until = due.min(client.now() + TimeDelta::seconds(ELSEWHERE.1));
    let mut throttled = 0;
    loop {
        // A rate limit that held the watcher back has held the run back too.
        if std::mem::replace(&mut throttled, client.throttled()) < throttled
            && client.now() - due < TimeDelta::seconds(ELSEWHERE.1)
        {
            until = until.max(client.now() + TimeDelta::seconds(WHERE_CALLS_ARE_FREE.1));
        }
        let Ok(left) = (until - client.now()).to_std() else { return false };
        tokio::time::sleep(left.min(LOOK_EVERY.max(left / 4))).await;
        // A marker that is gone, or cannot be read, is no proof of death.
        if !client
            .agent(marker_id)
            .get()
            .read()
            .await
            .is_ok_and(|agent| deadline(&agent) == Some(due))
        {
            return true;
        }
    }
}
