//! An answer that the documented clauses rule out.

use std::fmt;
use std::time::Duration;

use serde_json::Value;

use super::Rule;
use super::json::at;
use crate::outcome::Flaw;

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub cause: Cause,
    pub place: Place,
    /// In words, with what established it: `"flex", as it was sent`.
    pub expected: String,
    /// The value itself, where only one is right.
    pub expected_value: Option<Value>,
    /// None if the answer has nothing at that place.
    pub actual: Option<Value>,
    /// The documented defect whose signature this matches.
    pub defect: Option<&'static str>,
    /// If there is one, it is a finding only while the oracle [upholds](super::Oracle::upholds) it.
    pub rests_on: Option<UnchangedLimit>,
}

/// That nobody raised a limit of this agent's during the call after the `budget` event at `seq`.
#[derive(Clone, Debug, PartialEq)]
pub struct UnchangedLimit {
    pub(super) agent: String,
    pub(super) limit: BudgetLimit,
    pub(super) seq: i64,
    /// When the call was known to be over.
    pub(super) ended: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum BudgetLimit {
    Cap,
    Ceiling,
}

/// Findings with the same cause and the same documented defect are one fault.
pub type FaultKey = (Cause, Option<&'static str>);

impl Finding {
    pub fn fault(&self) -> FaultKey {
        (self.cause.clone(), self.defect)
    }

    /// Compact JSON, or `nothing`.
    pub fn actual_in_words(&self) -> String {
        self.actual.as_ref().map_or_else(|| "nothing".to_owned(), Value::to_string)
    }
}

/// No part of it holds an id or a value.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Cause {
    pub rule: Rule,
    pub clause: &'static str,
    /// Such as `GET /agents/:id/tasks`.
    pub route: &'static str,
    /// Such as `budget.period`, `items[].window` or `the status`.
    pub field: String,
}

impl Cause {
    /// The dotted path within a record, a row or a frame. None if the field is words, such as `the status`.
    pub fn path(&self) -> Option<&str> {
        Some(Flaw::subject_in_any_record(&self.field)).filter(|path| !path.contains(' '))
    }

    /// What it has in common with the same fault in a record, a row or a frame of another route.
    pub fn on_any_route(&self) -> Self {
        Self { route: "", field: Flaw::subject_in_any_record(&self.field).to_owned(), ..*self }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} of {}", self.field, self.route)
    }
}

/// Where in the answer a fault shows. A path is dotted, and starts inside any `agent`, `task` or `deliverable` wrapper.
#[derive(Clone, Debug, PartialEq)]
pub enum Place {
    Status,
    Field(String),
    /// The `field` of the row of `list` whose `key` is `value`. If the row is missing or unwanted, `field` is `key`.
    Row {
        list: String,
        key: &'static str,
        value: Value,
        field: String,
    },
    /// A frame, a download, or the answer as a whole.
    Elsewhere,
}

impl Place {
    /// Its dotted path from the top of this answer. For a row that is not there, that of the list.
    pub fn path_in(&self, body: &Value) -> Option<String> {
        let in_record = |path: &str| {
            let is_wrapper = |name: &&str| body[*name].is_object() && at(body, path).is_none();
            let wrapper = ["agent", "task", "deliverable"].into_iter().find(is_wrapper);
            wrapper.map_or_else(|| path.to_owned(), |wrapper| format!("{wrapper}.{path}"))
        };
        match self {
            Self::Field(path) => Some(in_record(path)),
            Self::Row { list, key, value, field } => {
                let list = in_record(list);
                let rows = at(body, &list)?.as_array()?;
                let index = rows.iter().position(|row| row[*key] == *value);
                Some(index.map_or(list.clone(), |index| format!("{list}.{index}.{field}")))
            }
            Self::Status | Self::Elsewhere => None,
        }
    }
}
