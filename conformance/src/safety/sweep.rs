//! Finds what runs have left on a deployment, by the run id that it carries, and deletes it.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, TimeDelta, Utc};
use futures_util::future::join_all;

use super::cleanup::{self, Leftover, Resource, ResourceKind};
use super::{RunId, heartbeat};
use crate::client::{AgentClient, Client, Error, Observed, lists_users};

/// How long a run may take to make its marker, after its kit and its child project.
const STARTING: TimeDelta = TimeDelta::minutes(1);

/// Which runs to sweep.
#[derive(Clone)]
pub enum Sweep {
    /// This one, alive or not.
    Run(RunId),
    /// Those that started at least this long ago and show no sign of life.
    OlderThan {
        age: TimeDelta,
        /// For how many seconds a recent heartbeat is watched before its run is taken for dead.
        looks: u32,
    },
}

#[derive(Default)]
pub struct SweepReport {
    pub removed: usize,
    /// What could not be deleted, and why.
    pub left: Vec<String>,
    pub runs: BTreeSet<RunId>,
    /// Runs that are old enough but may be in progress.
    pub spared: BTreeSet<RunId>,
}

#[derive(Default)]
struct RunResources {
    made: Vec<Resource>,
    /// The run's marker, and its last beat.
    marker: Option<(AgentClient, DateTime<Utc>)>,
}

impl Sweep {
    /// Searches the child project `user_id`, or else all that the key reaches.
    pub async fn run(&self, client: &Client, user_id: Option<&str>) -> anyhow::Result<SweepReport> {
        let mut found = BTreeMap::new();
        if lists_users(client, user_id).await? {
            self.search_company(client, &mut found).await?;
        } else {
            let scoped = user_id.map_or_else(|| client.clone(), |id| client.for_user(id));
            self.search_agents(&scoped, None, &mut found).await?;
        }
        let mut swept = SweepReport::default();
        let alive =
            join_all(found.iter().map(|(run_id, resources)| self.spares(run_id, resources))).await;
        for ((run_id, resources), alive) in found.into_iter().zip(alive) {
            if alive {
                swept.spared.insert(run_id);
                continue;
            }
            let (count, left) = (resources.made.len(), cleanup::remove(resources.made, None).await);
            swept.removed += count - left.len();
            swept.left.extend(left.iter().map(Leftover::to_string));
            swept.runs.insert(run_id);
        }
        Ok(swept)
    }

    async fn spares(&self, run_id: &RunId, resources: &RunResources) -> bool {
        let has_agents = resources.made.iter().any(|made| made.kind == ResourceKind::Agent);
        match (self, &resources.marker) {
            (Self::Run(_), _) => false,
            (Self::OlderThan { looks, .. }, Some((marker, beat))) => {
                heartbeat::is_beating(marker, *beat, *looks).await
            }
            (Self::OlderThan { .. }, None) => !has_agents && Utc::now() - run_id.started < STARTING,
        }
    }

    fn claims(&self, record: &Observed) -> Option<RunId> {
        RunId::of(record.value()).filter(|run_id| match self {
            Self::Run(wanted) => run_id == wanted,
            Self::OlderThan { age, .. } => Utc::now() - run_id.started >= *age,
        })
    }

    async fn search_company(
        &self,
        client: &Client,
        found: &mut ResourcesByRun,
    ) -> Result<(), Error> {
        let mut open_kits = BTreeMap::new();
        for kit in unless_forbidden(client.kits().all().await)? {
            if let Some(run_id) = self.claims(&kit) {
                if kit.at("primitives_config.agents.enabled").is(true) {
                    open_kits.insert(run_id.clone(), kit.id()?.to_owned());
                }
                note(found, run_id, ResourceKind::Kit, &kit, client)?;
            }
        }
        for user in client.users().all().await? {
            let Some(run_id) = self.claims(&user) else { continue };
            note(found, run_id.clone(), ResourceKind::Project, &user, client)?;
            let scoped = client.for_user(user.id()?);
            let mut searched = self.search_agents(&scoped, Some(&run_id), found).await;
            // A kit under test hides the agents. Only a run that is named may be disturbed to reach them.
            if let (Err(error), Self::Run(_), Some(kit_id)) =
                (&searched, self, open_kits.get(&run_id))
                && error.status() == Some(403)
            {
                client
                    .update_user(user.id()?, serde_json::json!({"account_kit_id": kit_id}))
                    .await?;
                searched = self.search_agents(&scoped, Some(&run_id), found).await;
            }
            unless_forbidden(searched)?;
            for subscription in scoped.subscriptions().all().await.unwrap_or_default() {
                // A deployment may list the company's subscriptions here too.
                if subscription.at("url").mentions(&run_id.to_string()) {
                    note(
                        found,
                        run_id.clone(),
                        ResourceKind::Subscription,
                        &subscription,
                        &scoped,
                    )?;
                }
            }
        }
        // Runs that were confined to a child project of somebody else's.
        match self.search_agents(client, None, found).await {
            Err(Error::Refused { .. }) => Ok(()),
            searched => searched,
        }
    }

    /// In a child project that `owner` made, an agent is that run's even if a check has renamed it.
    async fn search_agents(
        &self,
        client: &Client,
        owner: Option<&RunId>,
        found: &mut ResourcesByRun,
    ) -> Result<(), Error> {
        for agent in client.list_agents().all().await? {
            let Some(run_id) =
                self.claims(&agent).or_else(|| owner.filter(|_| lives_in(client, &agent)).cloned())
            else {
                continue;
            };
            let scoped = agent
                .at("tenant_user_id")
                .text()
                .map_or_else(|_| client.clone(), |id| client.for_user(id));
            let resources = note(found, run_id, ResourceKind::Agent, &agent, &scoped)?;
            if let Some(beat) = heartbeat::last_beat(&agent) {
                resources.marker = Some((scoped.agent(agent.id()?), beat));
            }
        }
        Ok(())
    }
}

type ResourcesByRun = BTreeMap<RunId, RunResources>;

/// A deployment whose isolation is broken may list a bystander's agent under the run's child project.
fn lives_in(client: &Client, agent: &Observed) -> bool {
    client.user_id().is_some_and(|user_id| agent.at("tenant_user_id").is(user_id))
}

fn note<'a>(
    found: &'a mut ResourcesByRun,
    run_id: RunId,
    kind: ResourceKind,
    record: &Observed,
    client: &Client,
) -> Result<&'a mut RunResources, Error> {
    let (id, resources) = (record.id()?, found.entry(run_id).or_default());
    if !resources.made.iter().any(|made| made.kind == kind && made.id == id) {
        resources.made.push(Resource { kind, id: id.to_owned(), client: client.clone() });
    }
    Ok(resources)
}

/// Not found, too: a run in progress deletes its child projects while they are searched.
fn unless_forbidden<T: Default>(outcome: Result<T, Error>) -> Result<T, Error> {
    outcome.or_else(|error| {
        if matches!(error.status(), Some(403 | 404)) { Ok(T::default()) } else { Err(error) }
    })
}
