//! What is read of one agent, and the little of it that decides what to read next.

use std::collections::{HashSet, VecDeque};
use std::time::Instant;

use serde_json::Value;

use super::pages::{Pages, rows};
use super::reader::Reader;
use crate::client::{AgentClient, Reply};

/// The largest `limit` in the vendor's examples.
pub const ROWS_ON_A_PAGE: usize = 100;
/// The oracle keeps 2,000 rows of a kind for each agent.
const MOST_PAGES: usize = 20;
const EVENTS_ON_A_PAGE: usize = 1_000;
/// A log can grow as fast as it is read.
const MOST_LOG_PAGES: usize = 400;
/// How many suspect tasks are looked up in a long log before more of it is read.
const FIRST_LOOK_UPS: usize = 3;

pub struct Visit {
    pub agent: AgentClient,
    pub project: String,
    pub is_gone: bool,
    pub board: Pages,
    pub log: Pages,
    pub spend: Pages,
    pub deliverables: Pages,
    /// Reads that hold one route against another, or a filter against the whole.
    pub probes: VecDeque<Pages>,
    pub tasks: Vec<ListedTask>,
    pub deliverable_ids: Vec<String>,
    /// A position in the middle of the log's first page.
    pub some_seq: Option<i64>,
    /// When its board or its log was last read.
    pub last_read: Instant,
    /// The lower of the cap and the ceiling that it has now.
    limit: i64,
    finished_in_the_log: HashSet<String>,
    look_up: Option<(String, Pages)>,
    looked_up: HashSet<String>,
    /// How many may come before the end of the log. A page that explains no suspect earns one more.
    early_look_ups: usize,
}

/// Nothing of what it was asked, or answered.
pub struct ListedTask {
    pub id: String,
    pub status: String,
    pub source: String,
    pub created_at: String,
    pub spent: i64,
}

impl Visit {
    pub fn new(agent: AgentClient, record: &Value) -> Self {
        let limits =
            ["cap_micro_usd", "max_task_micro_usd"].map(|name| record["budget"][name].as_i64());
        Self {
            project: text(record, "tenant_user_id"),
            is_gone: false,
            board: Pages::of_list(agent.tasks(), ROWS_ON_A_PAGE, MOST_PAGES),
            log: Pages::of_log(agent.events(), EVENTS_ON_A_PAGE, MOST_LOG_PAGES),
            spend: Pages::one(agent.spend()),
            deliverables: Pages::of_list(agent.deliverables(), ROWS_ON_A_PAGE, MOST_PAGES),
            probes: VecDeque::new(),
            tasks: Vec::new(),
            deliverable_ids: Vec::new(),
            some_seq: None,
            last_read: Instant::now(),
            limit: limits.into_iter().flatten().min().unwrap_or(i64::MAX),
            finished_in_the_log: HashSet::new(),
            look_up: None,
            looked_up: HashSet::new(),
            early_look_ups: FIRST_LOOK_UPS,
            agent,
        }
    }

    /// After a 404, finds out whether the agent was deleted.
    pub async fn explain_a_404(&mut self, reader: &Reader) {
        if reader.has_met_a_404() {
            self.agent.get().await.ok();
            self.is_gone = reader.has_met_a_404();
        }
    }

    pub fn parts(&self) -> [(&'static str, &Pages); 4] {
        [
            ("board", &self.board),
            ("log", &self.log),
            ("spend", &self.spend),
            ("deliverables", &self.deliverables),
        ]
    }

    /// The first page of the board, and of the log if there is a task.
    pub async fn begin(&mut self, reader: &Reader) {
        self.read_board(reader).await;
        if !self.tasks.is_empty() {
            self.read_log(reader).await;
        }
        self.explain_a_404(reader).await;
    }

    /// One more page of its history. False if there is none.
    pub async fn go_deeper(&mut self, reader: &Reader) -> bool {
        let log_goes_on = self.log.has_more() && !self.tasks.is_empty();
        // A trimmed log has lost a suspect's events. One whose events name no task gives them only under a filter.
        let is_worth_a_look = match log_goes_on {
            true => self.looked_up.len() < self.early_look_ups,
            false => self.finished_in_the_log.is_subset(&self.looked_up),
        };
        if self.look_up.is_none() && is_worth_a_look {
            let unseen = self.suspects().filter(|task| !self.looked_up.contains(&task.id));
            if let Some(id) = unseen.max_by_key(|task| task.spent).map(|task| task.id.clone()) {
                let events = Pages::of_log(
                    self.agent.events().query("task", &id),
                    EVENTS_ON_A_PAGE,
                    MOST_PAGES,
                );
                self.looked_up.insert(id.clone());
                self.look_up = Some((id, events));
            }
        }
        if self.board.has_more() {
            self.read_board(reader).await;
        } else if let Some((id, mut events)) = self.look_up.take() {
            let page = events.next(reader).await;
            self.note_log(page, Some(&id));
            let goes_on = events.has_more() && !self.finished_in_the_log.contains(&id);
            self.look_up = goes_on.then_some((id, events));
        } else if log_goes_on {
            self.read_log(reader).await;
        } else {
            return false;
        }
        true
    }

    /// One more page of what its history is held against. False if there is none.
    pub async fn compare(&mut self, reader: &Reader) -> bool {
        if self.tasks.is_empty() {
            return false;
        } else if self.spend.has_more() {
            self.spend.next(reader).await;
        } else if self.deliverables.has_more() {
            if let Some(page) = self.deliverables.next(reader).await {
                self.deliverable_ids.extend(rows(&page).iter().map(|row| text(row, "id")));
            }
        } else {
            return false;
        }
        true
    }

    /// Tasks that are done above one of today's limits, and of which the log has not told the limits of the time.
    fn suspects(&self) -> impl Iterator<Item = &ListedTask> {
        let is_above = |task: &&ListedTask| task.status == "done" && task.spent > self.limit;
        self.tasks
            .iter()
            .filter(is_above)
            .filter(|task| !self.finished_in_the_log.contains(&task.id))
    }

    async fn read_board(&mut self, reader: &Reader) {
        let Some(page) = self.board.next(reader).await else { return };
        self.tasks.extend(rows(&page).iter().map(|row| ListedTask {
            id: text(row, "id"),
            status: text(row, "status"),
            source: text(row, "source"),
            created_at: text(row, "created_at"),
            spent: row["spent_micro_usd"].as_i64().unwrap_or_default(),
        }));
        self.last_read = Instant::now();
    }

    async fn read_log(&mut self, reader: &Reader) {
        let (page, suspects) = (self.log.next(reader).await, self.suspects().count());
        self.note_log(page, None);
        self.early_look_ups += usize::from(self.suspects().count() == suspects);
    }

    fn note_log(&mut self, page: Option<Reply>, task: Option<&str>) {
        let events = page.as_ref().map(rows).unwrap_or_default();
        let finishes = events.iter().filter(|event| event["kind"] == "task_finished");
        let finished = finishes.filter_map(|event| event["task_id"].as_str().or(task));
        self.finished_in_the_log.extend(finished.map(str::to_owned));
        if let Some(middle) = events.get(events.len() / 2) {
            self.some_seq = self.some_seq.or(middle["seq"].as_i64());
            self.last_read = Instant::now();
        }
    }
}

/// Cut to the length of any id or word, since a deployment decides how long it is.
fn text(record: &Value, field: &str) -> String {
    record[field].as_str().unwrap_or_default().chars().take(256).collect()
}
