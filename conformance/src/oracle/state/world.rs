//! All that is known beyond one agent.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use serde_json::Value;

use super::agent::KnownAgent;
use super::kit::KnownKit;
use super::project::KnownProject;
use crate::oracle::Caller;
use crate::oracle::exchange::{CLOCK_ERROR, ClockRange, Exchange};
use crate::oracle::history::Attempts;
use crate::oracle::json::hash;
use crate::oracle::route::{Route, Target};
use crate::oracle::vocabulary::WINDOW_MODEL;

/// The most entries of an index that a deployment's answers feed.
const MAX_INDEXED: usize = 100_000;
/// More than the control routes can move a clock.
const FURTHEST_MOVE: TimeDelta = TimeDelta::days(101 * 366);

#[derive(Default)]
pub struct World {
    /// Other clients write too, so of any agent only what cannot change is remembered as a fact.
    pub is_shared: bool,
    /// Those that were made in sight, or all if traffic is shared. The one that an exchange is about is taken out meanwhile.
    pub agents: HashMap<String, Box<KnownAgent>>,
    pub projects: HashMap<String, KnownProject>,
    /// The child project of each other key that one of ours has been served to.
    pub sealed_keys: HashMap<Caller, String>,
    pub kits: HashMap<String, KnownKit>,
    /// How long a task or a stream may stand still. None is for ever.
    pub patience: Option<Duration>,
    /// Whether the last answer showed a task that stands still, and has not done so for that long.
    pub awaits_a_task: bool,
    /// Models that serve every window, beside the documented one.
    pub window_models: Vec<String>,
    /// By the listing and the cursor that continues it.
    pub chains: HashMap<u64, Chain>,
    pub cursors: HashSet<u64>,
    pub secrets: Vec<String>,
    /// The agent that each idempotency key was first sent to.
    pub key_agents: HashMap<u64, String>,
    /// The writes that gave an agent each name.
    pub name_uses: HashMap<u64, Attempts>,
    /// The status for an unknown task id, by the route and the length of the id.
    pub answers_to_unknown_ids: HashMap<(Route, usize), u16>,
    /// The status and the code for an agent that does not exist, by all else in the request.
    pub answers_to_unknown_agents: HashMap<u64, (u16, String)>,
    /// The first few amounts whose credits were at the documented rate, while none had been at another.
    pub amounts_at_the_rate: HashSet<i64>,
    pub has_left_the_rate: bool,
    /// The agent and the child project of each task, deliverable and hook.
    holders: HashMap<String, (String, Option<String>)>,
    handed_out: HashMap<u64, HandedOut>,
}

/// The pages of a listing so far.
#[derive(Clone, Default)]
pub struct Chain {
    /// When the first page was asked for. None if that was out of sight.
    pub began: Option<Duration>,
    pub rows: HashSet<u64>,
    /// When the last row of each page was made.
    pub page_ends: HashSet<DateTime<Utc>>,
}

/// What an upload, download or hook URL leads to.
#[derive(Clone)]
pub struct HandedOut {
    pub agent: String,
    pub item: String,
    pub at: Duration,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Holder {
    Unknown,
    ThisAgent,
    Sibling,
    OtherTenant,
}

impl Holder {
    pub fn is_another(self) -> bool {
        matches!(self, Self::Sibling | Self::OtherTenant)
    }
}

impl World {
    pub fn shared() -> Self {
        Self { is_shared: true, ..Self::default() }
    }

    /// For an exchange that names `user`. `served` is when its answer showed the agent to be within that one's reach.
    pub fn take_agent(
        &mut self,
        id: &str,
        user: Option<&str>,
        served: Option<Duration>,
    ) -> Box<KnownAgent> {
        let mut agent = self.agents.remove(id).unwrap_or_else(|| Box::new(KnownAgent::unknown(id)));
        // In shared traffic it is remembered, so a request that names the wrong child project must teach nothing.
        if !agent.was_made_in_sight && (served.is_some() || !self.is_shared) {
            agent.owner = agent.owner.take().or(user.map(str::to_owned));
            agent.first_served = agent.first_served.or(served);
        }
        agent
    }

    pub fn put_back(&mut self, agent: Box<KnownAgent>) {
        if self.remembers(&agent) {
            self.agents.insert(agent.id.clone(), agent);
        }
    }

    fn remembers(&self, agent: &KnownAgent) -> bool {
        agent.was_made_in_sight || self.is_shared && !agent.id.is_empty()
    }

    pub fn project(&mut self, user: &str) -> &mut KnownProject {
        self.projects.entry(user.to_owned()).or_default()
    }

    /// The exchange, with the times that this child project's clock may have shown.
    pub fn on_the_clock_of<'a>(&self, user: Option<&str>, exchange: Exchange<'a>) -> Exchange<'a> {
        let project = user.and_then(|user| self.projects.get(user));
        let (least, most) =
            project.map(|it| it.clock_offsets(exchange.span.from)).unwrap_or_default();
        let most = if self.is_shared { FURTHEST_MOVE } else { most };
        let moved = |time: DateTime<Utc>, by| time.checked_add_signed(by).unwrap_or(time);
        let earliest = moved(exchange.sent.time.min(exchange.time), least - CLOCK_ERROR);
        let latest = moved(exchange.sent.time.max(exchange.time), most + CLOCK_ERROR);
        Exchange { clock: ClockRange { earliest, latest }, ..exchange }
    }

    pub fn serves_every_window(&self, model: &Value) -> bool {
        *model == WINDOW_MODEL || self.window_models.iter().any(|other| model == other)
    }

    pub fn project_of(&self, agent: &KnownAgent) -> Option<&KnownProject> {
        self.projects.get(agent.owner.as_ref()?)
    }

    pub fn has_conditions(&self, agent: &KnownAgent) -> bool {
        self.is_shared
            || self
                .project_of(agent)
                .is_none_or(|project| project.has_conditions || project.was_changed)
    }

    pub fn note_holder(&mut self, item: &str, agent: &KnownAgent) {
        if self.remembers(agent)
            && self.holders.len() < MAX_INDEXED
            && !self.holders.contains_key(item)
        {
            self.holders.insert(item.to_owned(), (agent.id.clone(), agent.owner.clone()));
        }
    }

    /// Whose a task, a deliverable or a hook is, as `agent` sees it.
    pub fn holder(&self, item: &str, agent: &KnownAgent) -> Holder {
        match (self.holders.get(item), &agent.owner) {
            (None, _) => Holder::Unknown,
            (Some((id, _)), _) if id.eq_ignore_ascii_case(&agent.id) => Holder::ThisAgent,
            (Some((_, Some(theirs))), Some(ours)) if theirs != ours => Holder::OtherTenant,
            _ => Holder::Sibling,
        }
    }

    /// The agent of the same child project whose task, deliverable or hook a path names under another agent.
    pub fn sibling_that_holds(&self, target: &Target) -> Option<String> {
        let (holder, project) = self.holders.get(&target.item)?;
        let owner = self.agents.get(&target.agent).map_or(&target.user, |agent| &agent.owner);
        (*holder != target.agent && owner == project).then(|| holder.clone())
    }

    pub fn note_url(&mut self, route: Route, url: &str, target: HandedOut) {
        if let Some(url) = url::Url::parse(url).ok().filter(|_| self.handed_out.len() < MAX_INDEXED)
        {
            let query: Vec<_> = url.query_pairs().into_owned().collect();
            self.handed_out.insert(url_key(route, url.path(), &query), target);
        }
    }

    pub fn behind_url(
        &self,
        route: Route,
        path: &str,
        query: &[(String, String)],
    ) -> Option<&HandedOut> {
        self.handed_out.get(&url_key(route, path, query))
    }

    pub fn note_cursor(&mut self, cursor: &str) {
        if self.cursors.len() < MAX_INDEXED {
            self.cursors.insert(hash(cursor));
        }
    }
}

/// A hook is known by its slug alone.
fn url_key(route: Route, path: &str, query: &[(String, String)]) -> u64 {
    match route {
        Route::Deliver => hash(&path.rsplit('/').next()),
        _ => hash(&(route, path, query)),
    }
}
