//! Named states that several checks read, built once a run, so that each costs its model calls once.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde_json::json;

use super::scenario_cache::Erased;
use super::{Deployment, Project, Requirements};
use crate::outcome::Stop;

type Building<T> = BoxFuture<'static, Result<T, Stop>>;

/// Its builder leaves every task at rest, and its users change nothing that another could notice.
pub struct Scenario<T> {
    name: &'static str,
    requirements: Requirements,
    is_recording: bool,
    build: fn(Project) -> Building<T>,
}

impl<T> Scenario<T> {
    pub const fn new(
        name: &'static str,
        requirements: Requirements,
        build: fn(Project) -> Building<T>,
    ) -> Self {
        Self { name, requirements, is_recording: false, build }
    }

    /// One that yields only what it saw. Its agents are deleted once it is built, so they take up no room.
    pub const fn recording(
        name: &'static str,
        requirements: Requirements,
        build: fn(Project) -> Building<T>,
    ) -> Self {
        Self { name, requirements, is_recording: true, build }
    }
}

/// A scenario, whatever it yields.
pub trait AnyScenario: Sync {
    /// Unique among scenarios.
    fn name(&self) -> &'static str;
    fn requirements(&self) -> Requirements;
    fn is_recording(&self) -> bool;
    fn build(&self, project: Project) -> Building<Erased>;
}

impl<T: Send + Sync + 'static> AnyScenario for Scenario<T> {
    fn name(&self) -> &'static str {
        self.name
    }

    fn requirements(&self) -> Requirements {
        self.requirements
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
    Scenario::recording("window-model", Requirements::LIGHT.agents(1).model_tasks(1), |project| {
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

impl Deployment {
    /// Builds the scenario unless that has been done. Call it before the work, not within one: it waits for room and money.
    pub fn prepare(self: &Arc<Self>, scenario: &'static dyn AnyScenario) -> Building<()> {
        let (deployment, slot) = (Arc::clone(self), self.scenarios.slot(scenario.name()));
        Box::pin(
            async move { slot.get_or_init(|| deployment.build(scenario)).await.clone().map(drop) },
        )
    }

    /// What a scenario yielded, once it has been prepared.
    pub fn built<T: Send + Sync + 'static>(&self, scenario: &Scenario<T>) -> Option<Arc<T>> {
        self.scenarios.slot(scenario.name).get()?.clone().ok()?.downcast().ok()
    }

    async fn build(self: &Arc<Self>, scenario: &'static dyn AnyScenario) -> Result<Erased, Stop> {
        let (mut built, tracker) =
            self.run_tracked(scenario.requirements(), |project| scenario.build(project)).await;
        // Its agents stay to the end of the run, and only they need slots.
        let agents = tracker.agents().len();
        let is_needed = built.is_ok() && !scenario.is_recording();
        if is_needed && tracker.slots().is_some() && !self.quota.retire(agents) {
            built = Err(Stop::skip("the child project has no room for the agents that it reads"));
        }
        if is_needed && built.is_ok() {
            self.quota.give_back(tracker.leave_slots().saturating_sub(agents));
            self.scenarios.trackers.lock().push(tracker);
        } else {
            self.release(&tracker, true).await;
        }
        built.map_err(|stop| match stop {
            Stop::Error(reason) => Stop::Error(format!("scenario {}: {reason}", scenario.name())),
            other => other,
        })
    }
}
