//! What a run has built or read once for many checks, and the work that keeps agents on the deployment for them.

use std::any::Any;
use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::OnceCell;

use super::EndedWork;
use crate::client::Evidence;
use crate::outcome::Stop;

pub(super) type Erased = Arc<dyn Any + Send + Sync>;
type Slot = Arc<OnceCell<Result<Erased, Stop>>>;

#[derive(Default)]
pub(super) struct ScenarioCache {
    slots: Mutex<HashMap<String, Slot>>,
    /// Of the latest build of each scenario, whatever came of it.
    pub exchanges: Mutex<HashMap<&'static str, Vec<Arc<Evidence>>>>,
    pub lasting: Mutex<Vec<EndedWork>>,
}

impl ScenarioCache {
    pub fn slot(&self, name: &str) -> Slot {
        Arc::clone(self.slots.lock().entry(name.to_owned()).or_default())
    }

    /// Also forgets the scenarios, which hold the deployment that holds them.
    pub fn take_lasting(&self) -> Vec<EndedWork> {
        self.slots.lock().clear();
        std::mem::take(&mut self.lasting.lock())
    }
}
