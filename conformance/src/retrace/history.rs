//! A run's journal, as one check looks back on it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;

use crate::client::{Evidence, Journal, JournalEntry};
use crate::setup::Project;
use crate::steps::{add_page, as_record, of_frames};

pub(super) type Entry = Arc<JournalEntry>;

pub struct History<'a> {
    /// The check's own.
    pub(super) project: &'a Project,
    pub(super) journal: &'a Journal,
    pub(super) entries: Vec<Entry>,
    first_senders: RefCell<HashMap<String, Option<Entry>>>,
}

/// What a request is about, below one agent.
#[derive(Default)]
pub(super) struct AgentPart {
    pub agent: String,
    /// Such as `tasks`. Empty for the agent itself.
    pub collection: String,
    pub item: Option<String>,
}

impl<'a> History<'a> {
    /// None unless the run keeps a journal.
    pub fn of(project: &'a Project) -> Option<Self> {
        let journal = project.client().journal()?;
        Some(Self {
            project,
            journal,
            entries: journal.entries(),
            first_senders: RefCell::default(),
        })
    }

    /// Its place in the order of sending.
    pub fn number_of(&self, evidence: &Arc<Evidence>) -> Option<u64> {
        self.journal.entry_of(evidence).map(|entry| entry.number)
    }

    pub(super) fn before(&self, entry: &JournalEntry) -> &[Entry] {
        &self.entries[..self.entries.partition_point(|other| other.number < entry.number)]
    }

    pub(super) fn first_page(&self, entry: &Entry) -> Entry {
        let previous = entry.previous_page.get().and_then(|&number| self.journal.entry(number));
        previous.map_or_else(|| Arc::clone(entry), |previous| self.first_page(&previous))
    }

    /// The answer, with the rows of the later pages that were read.
    pub(super) fn listing(&self, first_page: &JournalEntry) -> Value {
        let (mut listing, mut latest) = (answer(first_page), first_page.number);
        for entry in &self.entries[self.before(first_page).len()..] {
            if entry.previous_page.get() == Some(&latest) {
                add_page(&mut listing, &answer(entry));
                latest = entry.number;
            }
        }
        listing
    }

    /// The first accepted write that held this name.
    pub(super) fn first_sender(&self, name: &str) -> Option<Entry> {
        let sent_it = |it: &&Entry| !it.is_a_read() && it.is_accepted() && it.request_holds(name);
        let find = || self.entries.iter().find(sent_it).cloned();
        self.first_senders.borrow_mut().entry(name.to_owned()).or_insert_with(find).clone()
    }

    /// A delivery counts as a task of the hook's agent, and an upload or a download as a deliverable.
    pub(super) fn agent_part(&self, entry: &JournalEntry) -> Option<AgentPart> {
        let Some(resource) = entry.request.resource() else {
            let giver = self.journal.entry(self.journal.origin(entry.url())?.0)?;
            let collection = if is_a_delivery(entry) { "tasks" } else { "deliverables" }.to_owned();
            return Some(AgentPart { collection, item: None, ..self.agent_part(&giver)? });
        };
        let ["agents", agent, below @ ..] = &resource[..] else { return None };
        (*agent != "status").then(|| AgentPart {
            agent: (*agent).to_owned(),
            collection: below.first().copied().unwrap_or_default().to_owned(),
            item: below.get(1).filter(|item| **item != "upload").map(|&item| item.to_owned()),
        })
    }

    pub(super) fn has_the_same_agent(&self, one: &JournalEntry, other: &JournalEntry) -> bool {
        let agent = |entry| self.agent_part(entry).map(|part| part.agent);
        agent(one).is_some_and(|one| Some(one) == agent(other))
    }
}

/// As a step reads it.
pub(super) fn answer(entry: &JournalEntry) -> Value {
    if entry.is_stream { of_frames(entry.frames()) } else { as_record(&entry.body()) }
}

/// The child project that a request names as its mount, or as the subject of a control route.
pub(super) fn user_of(entry: &JournalEntry) -> Option<&str> {
    match entry.request.route()? {
        [first, users, user, rest @ ..]
            if users == "users" && (first == "_control" || !rest.is_empty()) =>
        {
            Some(user)
        }
        _ => header(entry, "x-naive-user-id"),
    }
}

pub(super) fn header<'a>(entry: &'a JournalEntry, name: &str) -> Option<&'a str> {
    let mut headers = entry.request.headers().iter().rev();
    headers.find(|(other, _)| other.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
}

pub(super) fn query(entry: &JournalEntry, name: &str) -> Option<String> {
    entry.request.query().into_iter().find(|(other, _)| other == name).map(|(_, value)| value)
}

pub(super) fn is_a_delivery(entry: &JournalEntry) -> bool {
    entry.request.route().is_none() && entry.request.method == "POST"
}

pub(super) fn reads_a_log(entry: &JournalEntry) -> bool {
    entry.is_a_read() && entry.is_accepted() && entry.request.path().ends_with("/events")
}

pub(super) fn creates_an_agent(entry: &JournalEntry) -> bool {
    entry.request.method == "POST" && entry.request.path().ends_with("/agents")
}

/// Whether both were under way at one time, as the same write.
pub(super) fn race(one: &JournalEntry, other: &JournalEntry) -> bool {
    one.number < other.ended_before
        && other.number < one.ended_before
        && one.lane == other.lane
        && !one.is_a_read()
        && one.url() == other.url()
}
