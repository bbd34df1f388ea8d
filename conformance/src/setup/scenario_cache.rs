//! The scenarios that a run has built, and the trackers of what they keep on the deployment.

use std::any::Any;
use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::OnceCell;

use crate::outcome::Stop;
use crate::safety::ResourceTracker;

pub(super) type Erased = Arc<dyn Any + Send + Sync>;
type Slot = Arc<OnceCell<Result<Erased, Stop>>>;

#[derive(Default)]
pub(super) struct ScenarioCache {
    slots: Mutex<HashMap<&'static str, Slot>>,
    pub trackers: Mutex<Vec<Arc<ResourceTracker>>>,
}

impl ScenarioCache {
    pub fn slot(&self, name: &'static str) -> Slot {
        Arc::clone(self.slots.lock().entry(name).or_default())
    }

    /// Also forgets the scenarios, which hold the deployment that holds them.
    pub fn take_trackers(&self) -> Vec<Arc<ResourceTracker>> {
        self.slots.lock().clear();
        std::mem::take(&mut self.trackers.lock())
    }
}
