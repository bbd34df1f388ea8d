//! One agent as it stands: its state, its board, its spend and the tail of its log. It sends nothing but `GET`.
//!
//! Each part is read by itself, so that one route that fails costs only its own. Whatever the deployment wrote is
//! redacted and made harmless as it is read.

mod board;
mod charts;
mod find;
mod follow;
mod html;
mod listing;
mod log_lines;
mod spend;
mod state;
mod tail;
mod terminal;
mod wording;

use std::sync::Arc;

use board::Board;
use chrono::{DateTime, Utc};
pub use find::{NotFound, find};
pub use follow::{Followed, follow};
pub use log_lines::LogLines;
use spend::Spend;
use state::AgentState;
use tail::Tail;
pub use terminal::log_text;

use crate::client::{Client, Error, Observed};
use crate::report::text::visible;

/// A part that could not be read is the reason why.
pub struct Inspection {
    url: String,
    read_at: DateTime<Utc>,
    state: AgentState,
    board: Result<Board, String>,
    spend: Result<Spend, String>,
    tail: Result<Tail, String>,
}

impl Inspection {
    /// `record` is what [`find`] gave.
    pub async fn read(client: &Client, record: &Observed) -> Result<Self, Error> {
        let agent = client.agent(record.id()?);
        let reason = |error: Error| visible(&error.to_string());
        // The meter is read after the board, so that it has counted all that the board shows.
        let board = Board::read(&agent).await.map_err(reason);
        let spend = agent.spend().read().await.and_then(|spend| Spend::of(&spend)).map_err(reason);
        let tail = Tail::read(&agent, Arc::clone(client.redactor())).await.map_err(reason);
        let url = visible(&client.redactor().line(client.url()));
        Ok(Self { url, read_at: client.now(), state: AgentState::of(record), board, spend, tail })
    }

    pub fn is_complete(&self) -> bool {
        let reached_the_end = self.tail.as_ref().is_ok_and(|tail| tail.obstacle.is_none());
        let has_every_page = self.board.as_ref().is_ok_and(|board| board.failure.is_none());
        reached_the_end && has_every_page && self.spend.is_ok()
    }

    /// The `seq` of the last event that was read.
    pub fn position(&self) -> Option<i64> {
        self.tail.as_ref().ok()?.span.map(|(_, last)| last)
    }

    /// What the tasks that were made in the budget's present period have spent.
    fn spent_on_the_board(&self) -> u64 {
        let tasks = self.board.iter().flat_map(|board| &board.tasks);
        let of_period = tasks.filter(|task| task.created >= self.period_start());
        of_period.fold(0, |sum, task| sum.saturating_add(task.spent))
    }

    /// None if the period has no start, and so holds every task.
    fn period_start(&self) -> Option<DateTime<Utc>> {
        let by_meter = self.spend.as_ref().ok().and_then(|spend| spend.period_start);
        by_meter.or(self.state.period_start).filter(|_| self.state.period != "total")
    }

    /// When and where it was read.
    fn origin(&self) -> String {
        format!("{} UTC, from {}", wording::instant(self.read_at), self.url)
    }

    fn period(&self) -> String {
        let since = |start| format!("since {}", wording::instant(start));
        self.period_start().map_or_else(|| "so far".to_owned(), since)
    }

    /// The meter's calls with no price, and a meter that cannot be right.
    fn doubts_about_spend(&self) -> Vec<String> {
        let (Ok(spend), on_the_board) = (&self.spend, self.spent_on_the_board()) else {
            return Vec::new();
        };
        let reads_zero = (spend.micro_usd == Some(0) && on_the_board > 0).then(|| {
            let spent = wording::dollars(on_the_board);
            format!("The total is zero, but this period's tasks on the board have spent {spent}.")
        });
        spend.remarks.iter().cloned().chain(reads_zero).collect()
    }
}
