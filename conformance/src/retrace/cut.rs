//! Which of a run's requests bear on the offending one.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::history::{AgentPart, Entry, creates_an_agent, is_a_delivery, race, user_of};
use super::{Claim, History};
use crate::client::{JournalEntry, LaneId};
use crate::safety::is_deferred;

/// A refusal should change nothing, so a few are kept before a read that might show that one did.
const KEPT_REFUSALS: usize = 3;

pub(super) struct Cut<'a> {
    pub history: &'a History<'a>,
    /// The one whose answer was judged. None for what came to the harness, such as a notification.
    pub offending: Option<Entry>,
    /// That, or the first page of its listing, or else the check's latest request.
    pub last: Entry,
    /// Of the check, and of the scenarios that made its agents. Other checks use those agents meanwhile.
    pub lanes: BTreeSet<LaneId>,
    kept: BTreeMap<u64, Entry>,
    is_about_the_body: bool,
}

impl<'a> Cut<'a> {
    pub fn ending_in(history: &'a History<'a>, claim: &Claim) -> Option<Self> {
        let (offending, lane) =
            (history.journal.entry_of(&claim.evidence), history.project.client().lane().id);
        let last = match &offending {
            Some(page) if claim.is_about_rows() => history.first_page(page),
            Some(entry) => Arc::clone(entry),
            None => Arc::clone(history.entries.iter().rfind(|entry| entry.lane == lane)?),
        };
        Some(Self {
            history,
            offending,
            lanes: [lane, last.lane].into(),
            kept: [(last.number, Arc::clone(&last))].into(),
            last,
            is_about_the_body: claim.is_about_the_body(),
        })
    }

    pub fn len(&self) -> usize {
        self.kept.len()
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.kept.values()
    }

    /// The requests of its lanes that left before this one.
    pub fn own_before(&self, entry: &JournalEntry) -> impl DoubleEndedIterator<Item = &'a Entry> {
        self.history.before(entry).iter().filter(|other| self.lanes.contains(&other.lane))
    }

    /// Adds the `needed` entries and what bears on those so far, and says whether that was any. `user_id` is the child
    /// project that the steps are given. None if one has been forgotten.
    pub fn grow(&mut self, needed: BTreeSet<u64>, user_id: &str) -> Option<bool> {
        let size = self.kept.len();
        for number in needed {
            let entry = self.history.journal.entry(number)?;
            self.kept.insert(number, entry);
        }
        let makers = self.kept.values().filter(|it| it.is_a_read() || creates_an_agent(it));
        self.lanes.extend(makers.map(|entry| entry.lane));

        let (history, last) = (self.history, &*self.last);
        let (last_part, mut refusals, mut overwritten) = (history.agent_part(last), 0, Vec::new());
        let mut more: Vec<_> = history.entries.iter().filter(|it| race(it, last)).collect();
        for entry in history.before(last).iter().rev() {
            let is_own = self.lanes.contains(&entry.lane);
            let is_plain_read = entry.is_a_read() && !(is_own && entry.awaited.get().is_some());
            // A file must be stored before it is recorded, whichever check stored it.
            let stores_a_kept_file = entry.request.method == "PUT" && self.knows(entry.url());
            more.extend(stores_a_kept_file.then_some(entry));
            let is_foreign = !is_own && !self.is_about_the_body && !creates_an_agent(last);
            if is_plain_read || is_foreign || entry.status.is_none() || entry.is_throttled {
                continue;
            }
            let Some(part) = history.agent_part(entry) else {
                more.extend(self.shapes_the_project(entry, is_own, user_id).then_some(entry));
                continue;
            };
            let bears = match () {
                _ if !self.knows(&part.agent) || !part.item.iter().all(|id| self.knows(id)) => {
                    false
                }
                _ if !entry.is_accepted() => {
                    let is_beside =
                        last_part.as_ref().is_some_and(|it| it.collection == part.collection);
                    let counts = is_own && is_beside && self.could_show_a_refusal(entry);
                    refusals += usize::from(counts);
                    counts && refusals <= KEPT_REFUSALS
                }
                _ if entry.is_a_read() => true,
                _ if part.item.is_none() && !part.collection.is_empty() => {
                    is_own && self.needs_the_new_row(entry, &part, last_part.as_ref())
                }
                _ => {
                    // Of other checks' changes, only the latest to each set of fields still shows.
                    let sent = entry.request.sent_json();
                    let fields = sent.as_object().into_iter().flat_map(|body| body.keys().cloned());
                    let change = (entry.url(), fields.collect::<BTreeSet<_>>());
                    let is_latest = !overwritten.contains(&change);
                    overwritten.push(change);
                    is_own || is_latest && self.is_about_the_body
                }
            };
            more.extend(bears.then_some(entry));
        }
        self.kept.extend(more.into_iter().map(|entry| (entry.number, Arc::clone(entry))));
        Some(self.kept.len() > size)
    }

    /// Whether a kept request gave this id.
    fn knows(&self, id: &str) -> bool {
        self.history.journal.origin(id).is_some_and(|(number, _)| self.kept.contains_key(&number))
    }

    fn could_show_a_refusal(&self, refused: &JournalEntry) -> bool {
        self.last.is_a_read() && self.is_about_the_body && !is_a_delivery(refused)
    }

    /// Of a request that adds a task, a deliverable or a hook.
    fn needs_the_new_row(
        &self,
        entry: &JournalEntry,
        part: &AgentPart,
        last: Option<&AgentPart>,
    ) -> bool {
        let is_a_task = part.collection == "tasks";
        let runs = is_a_task && !is_a_delivery(entry) && !is_deferred(&entry.request.sent_json());
        let is_beside = last.is_some_and(|last| last.collection == part.collection);
        let sums_the_agent_up =
            last.is_none_or(|last| matches!(&*last.collection, "" | "events" | "spend"));
        // No number of earlier tasks explains why one more was accepted.
        let is_another_try = is_a_task && self.last.is_accepted() && !self.is_about_the_body;
        runs || is_beside && !is_another_try || sums_the_agent_up && self.is_about_the_body
    }

    /// Of a request that is about no one agent.
    fn shapes_the_project(&self, entry: &JournalEntry, is_own: bool, user_id: &str) -> bool {
        let (last, route) = (&*self.last, entry.request.route().unwrap_or_default());
        if !entry.is_accepted() || entry.is_a_read() {
            return false;
        } else if creates_an_agent(entry) {
            let counts_agents = matches!(
                last.request.resource().as_deref(),
                Some(["agents"] | ["agents", "status"])
            );
            let is_private =
                user_of(entry) != Some(self.history.project.deployment().shared_user_id());
            return counts_agents
                && user_of(entry) == user_of(last)
                && (is_own && self.is_about_the_body || is_private && !self.is_deleted(entry));
        }
        let is_known = |id: &&String| *id == user_id || self.knows(id);
        let mut ids =
            route.iter().filter(|it| *it == user_id || self.history.journal.origin(it).is_some());
        // One that puts a kept kit to use matters, in whichever child project.
        let sent = entry.request.sent_json();
        let uses_a_kit = sent["account_kit_id"].as_str().is_some_and(|id| self.knows(id))
            || route.last().is_some_and(|it| it == "assign")
                && ids.clone().any(|id| self.knows(id));
        is_own && (uses_a_kit || ids.clone().next().is_some() && ids.all(|id| is_known(&id)))
    }

    fn is_deleted(&self, creation: &JournalEntry) -> bool {
        let record = super::history::answer(creation);
        let deletes_it = |entry: &Entry| {
            entry.request.method == "DELETE"
                && record["id"].as_str().is_some_and(|id| entry.url().ends_with(id))
        };
        self.history.before(&self.last).iter().any(deletes_it)
    }
}
