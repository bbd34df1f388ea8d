//! A page of a log, as JSON.

use std::io::Write;

use super::Logs;
use super::chunk::Run;
use super::filter::EventFilter;
use super::line::Form;
use super::read::{Rendering, Selection, Wanted};
use crate::domain::refusal::Result;
use crate::store::{LiveAgent, PAGE_BYTES};

const OPENING: &[u8] = br#"{"items":["#;
/// Enough for the opening and for what follows the events.
const FRAMING_BYTES: usize = 128;

struct PageText(Vec<u8>);

impl Logs {
    /// Up to `limit` events with a `seq` above `after` that pass `filter`. Large events make a page shorter.
    pub async fn page(
        &self,
        agent: LiveAgent,
        after: u64,
        filter: EventFilter,
        limit: usize,
    ) -> Result<Vec<u8>> {
        let log = self.open(agent.id, agent.stored_head).await?;
        let wanted = Wanted { events: limit, bytes: PAGE_BYTES };
        let Selection { rendered: PageText(mut text), last_seq, earliest_seq, truncated, .. } =
            self.select(&log, after, filter, wanted).await?;
        text.truncate(text.strip_suffix(Form::Item.ending()).unwrap_or(&text).len());
        let cursor = last_seq.unwrap_or(after);
        write!(
            text,
            r#"],"next_cursor":"{cursor}","earliest_seq":{earliest_seq},"truncated":{truncated}}}"#
        )
        .expect("a vector takes any text");
        Ok(text)
    }
}

impl Default for PageText {
    fn default() -> Self {
        Self(OPENING.to_vec())
    }
}

impl Rendering for PageText {
    fn add(&mut self, runs: &[Run]) {
        self.0.reserve(runs.iter().map(Run::text_bytes).sum::<usize>() + FRAMING_BYTES);
        runs.iter().for_each(|run| run.write_lines(&mut self.0, Form::Item));
    }
}
