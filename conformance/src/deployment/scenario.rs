//! Named states that several checks read, built once a run, so that each costs its model calls once.

use std::any::Any;
use std::collections::HashMap;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::OnceCell;

use super::{Demand, Deployment, Project, Stop, Tab};

type Building<T> = BoxFuture<'static, Result<T, Stop>>;
type Erased = Arc<dyn Any + Send + Sync>;

/// Its builder leaves every task at rest, and its users change nothing that another could notice.
pub struct Scenario<T> {
    name: &'static str,
    demand: Demand,
    is_recording: bool,
    build: fn(Project) -> Building<T>,
}

impl<T> Scenario<T> {
    pub const fn new(
        name: &'static str,
        demand: Demand,
        build: fn(Project) -> Building<T>,
    ) -> Self {
        Self { name, demand, is_recording: false, build }
    }

    /// One that yields only what it saw. Its agents are deleted once it is built, so they take up no room.
    pub const fn recording(
        name: &'static str,
        demand: Demand,
        build: fn(Project) -> Building<T>,
    ) -> Self {
        Self { name, demand, is_recording: true, build }
    }
}

/// A scenario, whatever it yields.
pub trait AnyScenario: Sync {
    /// Unique among scenarios.
    fn name(&self) -> &'static str;
    fn demand(&self) -> Demand;
    fn is_recording(&self) -> bool;
    fn build(&self, project: Project) -> Building<Erased>;
}

impl<T: Send + Sync + 'static> AnyScenario for Scenario<T> {
    fn name(&self) -> &'static str {
        self.name
    }

    fn demand(&self) -> Demand {
        self.demand
    }

    fn is_recording(&self) -> bool {
        self.is_recording
    }

    fn build(&self, project: Project) -> Building<Erased> {
        (self.build)(project).map(|built| Ok(Arc::new(built?) as Erased)).boxed()
    }
}

/// Shows whether the window model can be served at all. The vendor's staging could not serve it.
pub static WINDOW_PROBE: Scenario<()> =
    Scenario::recording("window-model", Demand::LIGHT.agents(1).model_tasks(1), |project| {
        Box::pin(async move {
            let model = &project.settings().window_model;
            let agent = project.agent(json!({"model": model})).await?;
            let task = agent.run(json!({"window": "asap"})).await?;
            if task.at("status").is("failed") {
                let error = task.at("error");
                return Err(Stop::Skip(format!(
                    "needs {model}, on which a plain task failed with {error}"
                )));
            }
            Ok(())
        })
    });

type Slot = Arc<OnceCell<Result<Erased, Stop>>>;

#[derive(Default)]
pub(super) struct Built {
    slots: Mutex<HashMap<&'static str, Slot>>,
    tabs: Mutex<Vec<Arc<Tab>>>,
}

impl Built {
    /// Also forgets the scenarios, which hold the deployment that holds them.
    pub fn take_tabs(&self) -> Vec<Arc<Tab>> {
        self.slots.lock().clear();
        std::mem::take(&mut self.tabs.lock())
    }
}

impl Deployment {
    /// Builds the scenario unless that has been done. Call it before a visit, not within one: it waits for room and money.
    pub fn prepare(self: &Arc<Self>, scenario: &'static dyn AnyScenario) -> Building<()> {
        let (deployment, slot) = (Arc::clone(self), self.slot(scenario.name()));
        Box::pin(
            async move { slot.get_or_init(|| deployment.build(scenario)).await.clone().map(drop) },
        )
    }

    /// What a scenario yielded, once it has been prepared.
    pub fn built<T: Send + Sync + 'static>(&self, scenario: &Scenario<T>) -> Option<Arc<T>> {
        self.slot(scenario.name).get()?.clone().ok()?.downcast().ok()
    }

    fn slot(&self, name: &'static str) -> Slot {
        Arc::clone(self.scenarios.slots.lock().entry(name).or_default())
    }

    async fn build(self: &Arc<Self>, scenario: &'static dyn AnyScenario) -> Result<Erased, Stop> {
        let (mut built, tab) =
            self.visit(scenario.demand(), |project| scenario.build(project)).await;
        // Its agents stay to the end of the run, and only they need seats.
        let agents = tab.agents().len();
        let is_needed = built.is_ok() && !scenario.is_recording();
        if is_needed && tab.seats().is_some() && !self.seats.retire(agents) {
            built = Err(Stop::skip("the child project has no room for the agents that it reads"));
        }
        if is_needed && built.is_ok() {
            self.seats.give_back(tab.leave_seats().saturating_sub(agents));
            self.scenarios.tabs.lock().push(tab);
        } else {
            self.release(&tab, true).await;
        }
        built.map_err(|stop| match stop {
            Stop::Error(reason) => Stop::Error(format!("scenario {}: {reason}", scenario.name())),
            other => other,
        })
    }
}
