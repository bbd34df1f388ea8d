//! Turns events into lines that read well: the deltas of one speaker are joined, and the rest summed up.

use std::sync::Arc;

use chrono::{DateTime, Utc};

use super::wording::{dollars, joined, whole, words};
use crate::client::{Error, Frame, Observed, Redactor};
use crate::report::text::visible;

const SHOWN_FIELDS: usize = 12;
/// Text with no break in it is held back no longer than this.
const MAX_HELD_BYTES: usize = 16 << 10;

pub struct Event {
    pub seq: i64,
    kind: String,
    /// The contract promises neither of these.
    task: String,
    at: Option<DateTime<Utc>>,
    data: Observed,
}

#[derive(Clone)]
pub struct LogLine {
    /// Of the first event in it.
    pub seq: i64,
    pub time: String,
    /// `text` for joined deltas.
    pub kind: String,
    /// The task's id, if the line before was another task's.
    pub new_task: Option<String>,
    /// Only `text` has line breaks.
    pub detail: String,
}

pub struct LogLines {
    redactor: Arc<Redactor>,
    task: String,
    /// Text that more deltas may continue. It is redacted once it is joined, since a secret may span them.
    open: Option<(LogLine, Speaker)>,
}

/// A task, and its sub-agent if one speaks.
type Speaker = (String, String);

impl Event {
    pub fn of_row(row: &Observed) -> Result<Self, Error> {
        Ok(Self::new(row.at("seq").int()?, words(&row.at("kind")), row, row.at("data")))
    }

    /// None for a frame that has no position, such as a heartbeat.
    pub fn of_frame(frame: &Frame) -> Option<Self> {
        let kind = words(&frame.data.derive("kind", frame.kind()));
        Some(Self::new(frame.seq()?, kind, &frame.data, frame.payload()))
    }

    fn new(seq: i64, kind: String, record: &Observed, data: Observed) -> Self {
        let (task, at) = (words(&record.at("task_id")), record.at("at").instant().ok());
        Self { seq, kind, task, at, data }
    }

    fn summary(&self) -> String {
        let field = |name| words(&self.data.at(name));
        let money = |name| whole(&self.data.at(name)).map(dollars);
        let share = |spent, limit| Some(format!("{} of {}", money(spent)?, money(limit)?));
        let particular = match &*self.kind {
            "budget" => share("spentMicroUsd", "capMicroUsd")
                .zip(share("taskMicroUsd", "maxTaskMicroUsd"))
                .map(|(agent, task)| format!("agent {agent}, task {task}")),
            "tool_call" => Some(joined([field("name"), field("arguments")], " ")),
            "tool_result" => Some(joined([field("name"), field("content")], ": ")),
            "error" => Some(joined([field("code"), field("message")], ": ")),
            _ => None,
        };
        particular.filter(|text| !text.is_empty()).unwrap_or_else(|| self.fields())
    }

    /// Such as `status=done turns=1`. It is redacted as JSON first, where a field's name marks a secret.
    fn fields(&self) -> String {
        let redacted = self.data.evidence().redactor().redact(&self.data.value().to_string());
        let Ok(serde_json::Value::Object(fields)) = serde_json::from_str(&redacted) else {
            return words(&self.data);
        };
        let plain = fields.iter().filter(|(_, value)| !value.is_object() && !value.is_null());
        let pairs = plain.take(SHOWN_FIELDS).map(|(name, value)| match value.as_str() {
            Some(text) => format!("{name}={text}"),
            None => format!("{name}={value}"),
        });
        words(&self.data.derive("", joined(pairs, " ")))
    }
}

impl LogLines {
    pub fn new(redactor: Arc<Redactor>) -> Self {
        Self { redactor, task: String::new(), open: None }
    }

    /// The lines that this event completes.
    pub fn push(&mut self, event: &Event) -> Vec<LogLine> {
        let text = event.data.value()["text"].as_str().filter(|_| event.kind == "text_delta");
        let Some(text) = text else {
            let before = self.finish();
            return before
                .into_iter()
                .chain([self.line(event, &event.kind, event.summary())])
                .collect();
        };
        let speaker = (event.task.clone(), words(&event.data.at("subagentId")));
        let goes_on = self.open.as_ref().is_some_and(|(_, earlier)| *earlier == speaker);
        let before = if goes_on { None } else { self.finish() };
        match &mut self.open {
            Some((line, _)) if !line.detail.is_empty() => line.detail.push_str(text),
            _ => self.open = Some((self.line(event, "text", text.to_owned()), speaker)),
        }
        before.into_iter().collect()
    }

    /// The text so far, but for a last word that may be the start of a secret.
    pub fn whole_words(&mut self) -> Option<LogLine> {
        let (line, _) = self.open.as_mut()?;
        let settled = line.detail.trim_end_matches(|last: char| last.is_ascii_graphic()).len();
        if line.detail.len() - settled > MAX_HELD_BYTES {
            return self.finish();
        } else if line.detail[..settled].trim().is_empty() {
            return None;
        }
        let rest =
            LogLine { detail: line.detail.split_off(settled), new_task: None, ..line.clone() };
        let ready = std::mem::replace(line, rest);
        self.shown(ready)
    }

    /// All of the text so far.
    pub fn finish(&mut self) -> Option<LogLine> {
        self.open.take().and_then(|(line, _)| self.shown(line))
    }

    fn line(&mut self, event: &Event, kind: &str, detail: String) -> LogLine {
        let is_new = !event.task.is_empty() && event.task != self.task;
        if is_new {
            self.task.clone_from(&event.task);
        }
        let time = event.at.map(|at| at.format("%H:%M:%S").to_string()).unwrap_or_default();
        let new_task = is_new.then(|| event.task.clone());
        LogLine { seq: event.seq, time, kind: kind.to_owned(), new_task, detail }
    }

    fn shown(&self, line: LogLine) -> Option<LogLine> {
        let text = self.redactor.redact(&line.detail).replace('\t', " ");
        let detail = joined(text.trim().lines().map(visible), "\n");
        (!detail.is_empty() || line.new_task.is_some()).then_some(LogLine { detail, ..line })
    }
}

impl LogLine {
    /// With no more than the last so many characters of its detail.
    pub fn ending(&self, characters: usize) -> Self {
        let cut = self.detail.char_indices().rev().nth(characters).filter(|_| self.kind == "text");
        let rest = cut.map(|(at, _)| format!("…{}", &self.detail[at..]));
        Self { detail: rest.unwrap_or_else(|| self.detail.clone()), ..self.clone() }
    }
}
