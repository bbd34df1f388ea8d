//! One row with one verb: its names, its body, and where that is sent.

use agents_fixtures::{FieldRule, RequestTable, Resource, Row, Verb, request_tables};

use crate::checks::prelude::*;
use crate::checks::scenarios::{PAUSED_AGENT, manifest, sized};

#[derive(Clone, Copy)]
pub struct Case {
    pub table: &'static RequestTable,
    pub rule: &'static FieldRule,
    pub row: &'static Row,
    pub verb: Verb,
}

impl Case {
    /// Every row of every table, with each verb that it is sent with.
    pub fn all() -> Vec<Self> {
        let mut cases = Vec::new();
        for table in request_tables() {
            let verbs: &[Verb] = if table.resource == Resource::Agent {
                &[Verb::Post, Verb::Patch]
            } else {
                &[Verb::Post]
            };
            for rule in &table.rules {
                for &verb in verbs.iter().filter(|&&verb| rule.only.is_none_or(|only| only == verb))
                {
                    cases.extend(rule.accepted.iter().chain(&rule.refused).map(|row| Self {
                        table,
                        rule,
                        row,
                        verb,
                    }));
                }
            }
        }
        cases
    }

    pub fn is_accepted(self) -> bool {
        self.rule.accepted.iter().any(|row| std::ptr::eq(row, self.row))
    }

    /// `outcome` is `accepts` or `refuses`.
    pub fn id(self, outcome: &str) -> String {
        let route = match (self.table.resource, self.verb) {
            (Resource::Agent, Verb::Post) => "post",
            (Resource::Agent, Verb::Patch) => "patch",
            _ => "body",
        };
        format!("{}/{route}/{outcome}/{}-{}", self.table.area, self.rule.id, self.row.id)
    }

    pub fn title(self, outcome: &str) -> String {
        let request = match (self.table.resource, self.verb) {
            (Resource::Agent, Verb::Post) => "Creating an agent",
            (Resource::Agent, Verb::Patch) => "Updating an agent",
            (Resource::Task, _) => "Sending a task",
            (Resource::Deliverable, _) => "Recording a deliverable",
        };
        format!("{request} {outcome} `{}` {}", self.field(), self.row.describe())
    }

    /// The dotted path of the field that the row sets.
    pub fn field(self) -> String {
        let steps = [self.rule.field.as_str()].into_iter().chain(self.row.key.as_deref());
        steps.filter(|step| !step.is_empty()).collect::<Vec<_>>().join(".")
    }

    /// `valid`, with all that the row needs beside its own field.
    pub fn context(self, valid: Value) -> Value {
        [&self.table.with, &self.rule.with].into_iter().flatten().cloned().fold(valid, merged)
    }

    /// `body`, with the row's field set to `value` or else left out.
    pub fn set(self, mut body: Value, value: Option<Value>) -> Value {
        let field = self.field();
        let (parent, key) = field.rsplit_once('.').unwrap_or(("", &field));
        let parent = parent.split_terminator('.').fold(&mut body, |object, step| &mut object[step]);
        match value {
            Some(value) => parent[key] = merged(parent[key].take(), value),
            None => drop(parent.as_object_mut().map(|fields| fields.shift_remove(key))),
        }
        body
    }

    /// The row's change to `valid`.
    pub fn body(self, valid: Value) -> Value {
        self.set(self.context(valid), self.row.value())
    }

    /// The row's field in a record. One schedule entry may come back alone or in an array.
    pub fn read(self, record: &Observed) -> Observed {
        let field = self.field();
        match field.strip_prefix("schedule.") {
            Some(key) if record.at("schedule.0").exists() => record.at("schedule.0").at(key),
            _ => record.at(&field),
        }
    }

    /// The key that the record may be wrapped in.
    pub fn wrapper(self) -> &'static str {
        match self.table.resource {
            Resource::Agent => "agent",
            Resource::Task => "task",
            Resource::Deliverable => "deliverable",
        }
    }

    /// Whether the row takes away the `not_before` that holds a task, so that only the pause is left.
    pub fn could_run(self) -> bool {
        self.table.resource == Resource::Task && !is_deferred(&self.body(held(json!({}))))
    }

    /// Declares what [`board`](Self::board) needs.
    pub fn on_a_board(self, check: Check) -> Check {
        let check = check.agents(0).uses(&PAUSED_AGENT);
        if self.could_run() { check.risky_tasks(1).at_once(1, 1) } else { check }
    }

    /// The paused agent that a task or a deliverable is sent to, and a valid body for it.
    pub async fn board(self, cx: &Cx) -> Result<(Agent, Value), Stop> {
        let agent = cx.shared_agent(&PAUSED_AGENT)?;
        if self.table.resource == Resource::Task {
            return Ok((agent, held(json!({}))));
        }
        // A task takes only 20 deliverables, so the accepted rows have one and the refused rows another.
        let key = format!("a task of {} for rows, accepted: {}", agent.id(), self.is_accepted());
        let task = cx.once(&key, agent.hold(json!({}))).await?;
        Ok((agent, manifest(task.id()?, json!({}))))
    }

    /// Sends a task or a deliverable to the [`board`](Self::board).
    pub fn post(self, agent: &AgentClient, body: Value) -> Call {
        if self.table.resource == Resource::Task {
            return agent.send_job(body);
        }
        agent.create_deliverable(sized(body))
    }

    /// A valid body for a `PATCH` of the row's field. A budget is replaced whole, so its other fields go along.
    pub fn valid_patch(self, cx: &Cx) -> Value {
        match self.rule.field.starts_with("budget") {
            true => json!({"budget": cx.agent_body(json!({}))["budget"]}),
            false => json!({}),
        }
    }
}
