//! Finds the agents to audit, and puts them in an order that gives each child project its turn.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::pages::{Pages, ReadState, rows};
use super::reader::Reader;
use super::visit::Visit;
use crate::client::Client;
use crate::outcome::Stop;
use crate::report::text::count;

const AGENTS_ON_A_PAGE: usize = 100;

#[derive(Default)]
pub struct Roster {
    pub visits: Vec<Visit>,
    pub gaps: Vec<String>,
    /// Some agents that were asked for could not be found.
    pub stop: Option<Stop>,
    ids: HashSet<String>,
}

impl Roster {
    pub async fn of_ids(reader: &Reader, client: &Client, ids: &[String]) -> Self {
        let mut roster = Self::default();
        for id in ids {
            let mut record = Pages::one(client.agent(id).get());
            while record.has_more() && reader.requests_left() > 0 {
                if let Some(reply) = record.next(reader).await {
                    roster.add(client, reply.record("agent").value());
                }
            }
            let why = match record.state {
                ReadState::Refused(404) if client.user_id().is_none() => {
                    "it is not found; if it is a child project's, pass --user-id".to_owned()
                }
                ReadState::Refused(status) => format!("it answered {status}"),
                ReadState::Failed(trouble) => trouble,
                ReadState::Unread => "the requests ran out".to_owned(),
                ReadState::Begun | ReadState::Whole => continue,
            };
            roster.stop = Some(Stop::error(format!("cannot read the agent {id}: {why}")));
        }
        roster
    }

    /// Spends no more than a quarter of the requests.
    pub async fn of_all(reader: &Reader, client: &Client, is_a_company: bool) -> Self {
        let (mut roster, kept) = (Self::default(), reader.requests_left() * 3 / 4);
        let state = roster.list(reader, client, kept).await;
        // Whether a company's list holds the agents of its child projects is not documented.
        if is_a_company && roster.projects().len() < 2 {
            roster.list_each_project(reader, client, kept).await;
        } else if let ReadState::Refused(status) = state {
            roster.stop = Some(Stop::error(format!("the list of agents answered {status}")));
        }
        let mut turns: HashMap<String, usize> = HashMap::new();
        let mut turn = |visit: &Visit| {
            *turns.entry(visit.project.clone()).and_modify(|it| *it += 1).or_default()
        };
        roster.visits.sort_by_cached_key(&mut turn);
        roster
    }

    pub fn projects(&self) -> HashSet<&str> {
        self.visits.iter().map(|visit| visit.project.as_str()).collect()
    }

    async fn list(&mut self, reader: &Reader, client: &Client, kept: u64) -> ReadState {
        let mut pages = Pages::of_list(client.list_agents(), AGENTS_ON_A_PAGE, usize::MAX);
        while pages.has_more() && reader.requests_left() > kept {
            if let Some(page) = pages.next(reader).await {
                rows(&page).iter().for_each(|record| self.add(client, record));
            }
        }
        match &pages.state {
            ReadState::Begun => {
                self.gaps.push("the rest of a list of agents: raise --requests".to_owned())
            }
            ReadState::Failed(trouble) => self.stop = Some(Stop::error(trouble)),
            _ => {}
        }
        pages.state
    }

    async fn list_each_project(&mut self, reader: &Reader, company: &Client, kept: u64) {
        let (mut pages, mut users) = (Pages::one(company.users()), Vec::new());
        while pages.has_more() && reader.requests_left() > 0 {
            users.extend(
                pages
                    .next(reader)
                    .await
                    .and_then(|page| page.rows("users").ok())
                    .unwrap_or_default(),
            );
        }
        match pages.state {
            ReadState::Failed(trouble) => self.stop = Some(Stop::error(trouble)),
            ReadState::Begun => {
                self.gaps.push("the child projects after the first page".to_owned())
            }
            _ => {}
        }
        let (listed, mut unlisted) = (self.visits.first().map(|visit| visit.project.clone()), 0);
        for user in users.iter().filter(|user| user.value()["status"] != "suspended") {
            if let Some(id) = user.id().ok().filter(|id| Some(*id) != listed.as_deref()) {
                let state = self.list(reader, &company.for_user(id), kept).await;
                unlisted += usize::from(state == ReadState::Unread);
            }
        }
        if unlisted > 0 {
            let projects = count(unlisted, "child project");
            self.gaps
                .push(format!("the agents of {projects}: raise --requests, or pass --user-id"));
        }
    }

    /// Whether a deleted agent's records stay whole is not documented.
    fn add(&mut self, client: &Client, record: &Value) {
        let id = record["id"].as_str().filter(|_| record["status"] != "stopped");
        if let Some(id) = id.filter(|id| self.ids.insert((*id).to_owned())) {
            self.visits.push(Visit::new(client.agent(id), record));
        }
    }
}
