//! Finds what runs have left on a deployment, by the run id that it carries, and deletes it.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, TimeDelta, Utc};
use futures_util::future::join_all;

use super::cleanup::{self, Leftover, Resource, ResourceKind, is_suspended, move_to_kit};
use super::{RunId, heartbeat};
use crate::client::{Client, Error, Observed, lists_users};

/// How long a run may take to make its marker, after its kit and its child project, if it is throttled.
const STARTING: TimeDelta = TimeDelta::minutes(3);

/// Which runs to sweep.
#[derive(Clone)]
pub enum SweepScope {
    /// These, alive or not.
    Runs(Vec<RunId>),
    /// Those that started at least this long ago and show no sign of life.
    OlderThan(TimeDelta),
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
    /// The run's marker, and when its next beat is overdue.
    marker: Option<(Resource, DateTime<Utc>)>,
}

struct Search<'a> {
    sweep: &'a SweepScope,
    found: BTreeMap<RunId, RunResources>,
    default_kit: Option<String>,
}

impl SweepScope {
    /// Searches the child project `user_id`, or else all that the key reaches.
    pub async fn run(&self, client: &Client, user_id: Option<&str>) -> anyhow::Result<SweepReport> {
        let Search { found, default_kit, .. } = self.search(client, user_id).await?;
        let mut swept = SweepReport::default();
        let alive = join_all(
            found.iter().map(|(run_id, resources)| self.spares(client, run_id, resources)),
        )
        .await;
        for ((run_id, RunResources { made, .. }), alive) in found.into_iter().zip(alive) {
            if alive {
                swept.spared.insert(run_id);
                continue;
            }
            let (count, left) = (made.len(), cleanup::remove(made, default_kit.as_deref()).await);
            swept.removed += count - left.len();
            swept.left.extend(left.iter().map(Leftover::to_string));
            swept.runs.insert(run_id);
        }
        Ok(swept)
    }

    /// What it would delete, whether or not the runs are alive.
    pub async fn find(
        &self,
        client: &Client,
        user_id: Option<&str>,
    ) -> anyhow::Result<Vec<Resource>> {
        Ok(self
            .search(client, user_id)
            .await?
            .found
            .into_values()
            .flat_map(|run| run.made)
            .collect())
    }

    async fn search(&self, client: &Client, user_id: Option<&str>) -> anyhow::Result<Search<'_>> {
        let mut search = Search { sweep: self, found: BTreeMap::new(), default_kit: None };
        if lists_users(client, user_id).await? {
            search.company(client).await?;
        } else {
            search
                .agents(&user_id.map_or_else(|| client.clone(), |id| client.for_user(id)), None)
                .await?;
        }
        Ok(search)
    }

    async fn spares(&self, client: &Client, run_id: &RunId, resources: &RunResources) -> bool {
        let has_agents = resources.made.iter().any(|made| made.kind == ResourceKind::Agent);
        match (self, &resources.marker) {
            (Self::Runs(_), _) => false,
            (_, Some((marker, due))) => {
                heartbeat::is_beating(&marker.client, &marker.id, *due).await
            }
            (_, None) => !has_agents && client.now() - run_id.started < STARTING,
        }
    }

    fn claims(&self, client: &Client, record: &Observed) -> Option<RunId> {
        RunId::of(record.value()).filter(|run_id| match self {
            Self::Runs(wanted) => wanted.contains(run_id),
            Self::OlderThan(age) => client.now() - run_id.started >= *age,
        })
    }
}

impl Search<'_> {
    async fn company(&mut self, client: &Client) -> Result<(), Error> {
        let (mut our_kits, mut open_kit) = (BTreeSet::new(), None);
        for kit in unless_forbidden(client.kits().all().await)? {
            if kit.at("is_default").is(true) {
                self.default_kit = Some(kit.id()?.to_owned());
            } else if let Some(run_id) = self.sweep.claims(client, &kit) {
                our_kits.insert(self.note(run_id, ResourceKind::Kit, &kit, client)?.id);
            } else {
                continue;
            }
            if kit.at("primitives_config.agents.enabled").is(true) {
                open_kit = Some(kit.id()?.to_owned());
            }
        }
        for user in client.users().all().await? {
            let Some(run_id) = self.sweep.claims(client, &user) else { continue };
            // A deleted user stays for ever. It matters only while it keeps a kit from being deleted.
            if !is_suspended(&user) {
                self.project(client, &user, &run_id, open_kit.as_deref()).await?;
            } else if !user.at("account_kit_id").text().is_ok_and(|kit| our_kits.contains(kit)) {
                continue;
            }
            self.note(run_id, ResourceKind::Project, &user, client)?;
        }
        // Runs that were confined to a child project of somebody else's.
        match self.agents(client, None).await {
            Err(Error::Refused { .. }) => Ok(()),
            searched => searched,
        }
    }

    async fn project(
        &mut self,
        client: &Client,
        user: &Observed,
        run_id: &RunId,
        open_kit: Option<&str>,
    ) -> Result<(), Error> {
        let scoped = client.for_user(user.id()?);
        let mut searched = self.agents(&scoped, Some(run_id)).await;
        // A kit under test hides the agents. Only a run that is named may be disturbed to reach them.
        if let (Err(Error::Refused { status: 403, .. }), SweepScope::Runs(_), Some(kit_id)) =
            (&searched, self.sweep, open_kit)
        {
            move_to_kit(client, user.id()?, kit_id).await?;
            searched = self.agents(&scoped, Some(run_id)).await;
        }
        unless_forbidden(searched)?;
        let subscriptions = match scoped.subscriptions().all().await {
            Err(Error::Refused { .. }) => Vec::new(),
            listed => listed?,
        };
        // A deployment may list the company's subscriptions here too.
        for ours in subscriptions.iter().filter(|row| row.at("url").mentions(&run_id.to_string())) {
            self.note(run_id.clone(), ResourceKind::Subscription, ours, &scoped)?;
        }
        Ok(())
    }

    /// In a child project that `owner` made, an agent is that run's even if a check has renamed it.
    async fn agents(&mut self, client: &Client, owner: Option<&RunId>) -> Result<(), Error> {
        for agent in client.list_agents().all().await? {
            let renamed = || owner.filter(|_| lives_in(client, &agent)).cloned();
            let Some(run_id) = self.sweep.claims(client, &agent).or_else(renamed) else { continue };
            let user_id = agent.at("tenant_user_id");
            let scoped = user_id.text().map_or_else(|_| client.clone(), |id| client.for_user(id));
            let resource = self.note(run_id.clone(), ResourceKind::Agent, &agent, &scoped)?;
            if let Some(due) = heartbeat::deadline(&agent) {
                self.found.entry(run_id).or_default().marker = Some((resource, due));
            }
        }
        Ok(())
    }

    fn note(
        &mut self,
        run_id: RunId,
        kind: ResourceKind,
        record: &Observed,
        client: &Client,
    ) -> Result<Resource, Error> {
        let (resource, made) =
            (Resource::of(kind, record, client)?, &mut self.found.entry(run_id).or_default().made);
        if !made.contains(&resource) {
            made.push(resource.clone());
        }
        Ok(resource)
    }
}

/// A deployment whose isolation is broken may list a bystander's agent under the run's child project.
fn lives_in(client: &Client, agent: &Observed) -> bool {
    client.user_id().is_some_and(|user_id| agent.at("tenant_user_id").is(user_id))
}

/// Not found, too: a run in progress deletes its child projects while they are searched.
fn unless_forbidden<T: Default>(outcome: Result<T, Error>) -> Result<T, Error> {
    outcome.or_else(|error| {
        if matches!(error.status(), Some(403 | 404)) { Ok(T::default()) } else { Err(error) }
    })
}
