//! Named states that several checks read, built once a run, so that each costs its model calls once.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde_json::json;

use super::placement::Place;
use super::scenario_cache::Erased;
use super::{Deployment, Project, Requirements};
use crate::client::{Evidence, Priority};
use crate::outcome::{Capability, Stop};

const KEPT_EXCHANGES: usize = 20;

type Building<T> = BoxFuture<'static, Result<T, Stop>>;

/// How long a scenario's agents stay.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lifetime {
    WhileBuilt,
    WholeRun,
    WholeRunIfRoom,
}

/// Its builder leaves every task at rest, and its users change nothing that another could notice.
pub struct Scenario<T> {
    name: &'static str,
    requirements: Requirements,
    lifetime: Lifetime,
    build: fn(Project) -> Building<T>,
}

impl<T> Scenario<T> {
    pub const fn new(
        name: &'static str,
        requirements: Requirements,
        build: fn(Project) -> Building<T>,
    ) -> Self {
        Self { name, requirements, lifetime: Lifetime::WholeRun, build }
    }

    /// One that yields only what it saw. Its agents are deleted once it is built, so they take up no room.
    pub const fn recording(
        name: &'static str,
        requirements: Requirements,
        build: fn(Project) -> Building<T>,
    ) -> Self {
        Self { name, requirements, lifetime: Lifetime::WhileBuilt, build }
    }

    /// One that calls no model, and is shared only to save requests. In a crowded child project each check builds its own.
    pub const fn cheap(
        name: &'static str,
        requirements: Requirements,
        build: fn(Project) -> Building<T>,
    ) -> Self {
        Self { name, requirements, lifetime: Lifetime::WholeRunIfRoom, build }
    }
}

/// A scenario, whatever it yields.
pub trait AnyScenario: Sync {
    /// Unique among scenarios.
    fn name(&self) -> &'static str;
    fn requirements(&self) -> Requirements;
    fn lifetime(&self) -> Lifetime;
    fn build(&self, project: Project) -> Building<Erased>;
}

impl<T: Send + Sync + 'static> AnyScenario for Scenario<T> {
    fn name(&self) -> &'static str {
        self.name
    }

    fn requirements(&self) -> Requirements {
        self.requirements
    }

    fn lifetime(&self) -> Lifetime {
        self.lifetime
    }

    fn build(&self, project: Project) -> Building<Erased> {
        (self.build)(project).map(|built| Ok(Arc::new(built?) as Erased)).boxed()
    }
}

/// Shows whether the window model can be served at all. The vendor's staging could not serve it.
pub static WINDOW_PROBE: Scenario<()> = Scenario::recording(
    "window-model",
    Requirements { prices_window_model: true, ..Requirements::LIGHT.agents(1).model_tasks(1) },
    |project| {
        Box::pin(async move {
            let model = &project.settings().window_model;
            let agent = project.agent(json!({"model": model})).await?;
            let task = agent.run(json!({"window": "asap"})).await?;
            if task.at("status").is("failed") {
                let error = task.at("error");
                return Err(Stop::lacks(
                    Capability::WindowModel,
                    format!("needs {model}, on which a plain task failed with {error}"),
                ));
            }
            Ok(())
        })
    },
);

/// Shows what a call costs, for work that would have several tasks running before any other has.
pub static PRICE_PROBE: Scenario<()> =
    Scenario::recording("price", Requirements::LIGHT.agents(1).model_tasks(1), |project| {
        Box::pin(async move { project.agent(json!({})).await?.run(json!({})).await.map(drop) })
    });

impl Deployment {
    /// Whether one build of it serves the whole run. If not, see [`Project::with_private`].
    pub fn shares(&self, scenario: &dyn AnyScenario) -> bool {
        scenario.lifetime() != Lifetime::WholeRunIfRoom || !self.places.is_crowded
    }

    /// Builds the scenario unless that has been done. Call it before other work, not within it: it waits for room and money.
    pub fn prepare(
        self: &Arc<Self>,
        scenario: &'static dyn AnyScenario,
        rank: Priority,
    ) -> Building<()> {
        let (deployment, slot) = (Arc::clone(self), self.scenarios.slot(scenario.name()));
        Box::pin(async move {
            let build = || async {
                let subject = format!("scenario {}", scenario.name());
                loop {
                    match deployment.build(scenario, rank).await {
                        Err(Stop::Error(error)) if deployment.try_again(&subject, &error).await => {
                        }
                        Err(Stop::Error(error)) => {
                            return Err(Stop::Error(format!("{subject}: {error}")));
                        }
                        built => return built,
                    }
                }
            };
            slot.get_or_init(build).await.clone().map(drop)
        })
    }

    /// The latest exchanges of its building, oldest first.
    pub fn exchanges_of(&self, scenario: &dyn AnyScenario) -> Vec<Arc<Evidence>> {
        self.scenarios.exchanges.lock().get(scenario.name()).cloned().unwrap_or_default()
    }

    async fn build(
        self: &Arc<Self>,
        scenario: &'static dyn AnyScenario,
        rank: Priority,
    ) -> Result<Erased, Stop> {
        let requirements = Requirements { rank, ..scenario.requirements() };
        let building = |project: Project| async move {
            let project = project.sending_as(scenario.name());
            let built = scenario.build(project.clone()).await;
            let mut exchanges = project.client().exchanges();
            exchanges.drain(..exchanges.len().saturating_sub(KEPT_EXCHANGES));
            self.scenarios.exchanges.lock().insert(scenario.name(), exchanges);
            built
        };
        let (built, work) = self.run_tracked(requirements, building).await;
        if built.is_err() || scenario.lifetime() == Lifetime::WhileBuilt {
            self.release(&work, true).await;
            return built;
        }
        // Its agents stay to the end of the run, and only they need slots.
        let agents = work.agents().len();
        if matches!(*work.place.lock(), Place::Shared(_)) && !self.places.quota.retire(agents) {
            self.release(&work, false).await;
            return Err(Stop::skip("the child project has no room for the agents that it reads"));
        }
        match work.take_place() {
            Place::Shared(slots) => self.places.quota.give_back(slots.saturating_sub(agents)),
            Place::Spare(mut spare) => *spare = None,
            Place::Own | Place::Lent => {}
        }
        self.scenarios.lasting.lock().push(work);
        built
    }
}

impl Project {
    /// Builds these scenarios for this work alone, whose requirements must include their agents.
    pub async fn with_private(
        mut self,
        scenarios: &[&'static dyn AnyScenario],
    ) -> Result<Self, Stop> {
        for scenario in scenarios {
            let built = scenario.build(self.clone()).await?;
            self.private_scenarios.push((scenario.name(), built));
        }
        Ok(self)
    }

    /// What a scenario yielded, once it has been prepared.
    pub fn built<T: Send + Sync + 'static>(&self, scenario: &Scenario<T>) -> Option<Arc<T>> {
        let private = self.private_scenarios.iter().find(|(name, _)| *name == scenario.name);
        let shared = || self.deployment().scenarios.slot(scenario.name).get()?.clone().ok();
        private.map(|(_, built)| Arc::clone(built)).or_else(shared)?.downcast().ok()
    }

    /// Does `work` unless another check has done it under this `key`. If it stops, the next check to ask does it again.
    pub async fn once<T: Clone + Send + Sync + 'static>(
        &self,
        key: &str,
        work: impl Future<Output = Result<T, Stop>>,
    ) -> Result<T, Stop> {
        let slot = self.deployment().scenarios.slot(&format!("once {key}"));
        let done = slot
            .get_or_try_init(|| async { work.await.map(|value| Ok(Arc::new(value) as Erased)) })
            .await?;
        done.clone()?
            .downcast_ref()
            .cloned()
            .ok_or_else(|| Stop::error("the check is faulty: two kinds of work have one key"))
    }
}
