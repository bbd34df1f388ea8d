//! One row with one verb: its names, its body, and where that is sent.

use agents_fixtures::{FieldRule, RequestTable, Resource, Row, Verb};

use crate::checks::prelude::*;
use crate::checks::scenarios::{POPULATED_AGENT, manifest, sized};

#[derive(Clone, Copy)]
pub struct Case {
    pub table: &'static RequestTable,
    pub rule: &'static FieldRule,
    pub row: &'static Row,
    pub verb: Verb,
}

impl Case {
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

    /// `valid`, with the row's field set to `value` or else left out.
    pub fn change(self, valid: Value, value: Option<Value>) -> Value {
        let shared = [&self.table.with, &self.rule.with].into_iter().flatten().cloned();
        let (field, mut body) = (self.field(), shared.fold(valid, merged));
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
        self.change(valid, self.row.value())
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
    fn could_run(self) -> bool {
        self.table.resource == Resource::Task && !is_deferred(&self.body(held(json!({}))))
    }

    /// Declares what [`board`](Self::board) needs.
    pub fn on_a_board(self, check: Check) -> Check {
        if self.could_run() {
            check.agents(1).risky_tasks(1)
        } else {
            check.agents(0).uses(&POPULATED_AGENT)
        }
    }

    /// The paused agent that a task or a deliverable is sent to, and a valid body for it.
    pub async fn board(self, cx: &Cx) -> Result<(AgentClient, Value), Stop> {
        let agent = if self.could_run() {
            AgentClient::clone(&*cx.paused_agent(json!({})).await?)
        } else {
            cx.shared(&POPULATED_AGENT)?.routes(cx)
        };
        let valid = match self.table.resource {
            // A task of its own, since one takes only 20 deliverables.
            Resource::Deliverable => {
                manifest(agent.send_job(held(json!({}))).read().await?.id()?, json!({}))
            }
            _ => held(json!({})),
        };
        Ok((agent, valid))
    }

    /// Sends a task or a deliverable to the [`board`](Self::board).
    pub fn post(self, agent: &AgentClient, body: Value) -> Call {
        if self.table.resource == Resource::Task {
            return agent.send_job(body);
        }
        agent.create_deliverable(sized(body))
    }

    /// Sends the row to an agent that exists. A budget is replaced whole, so its other fields go along.
    pub fn patch(self, cx: &Cx, agent: &AgentClient) -> Call {
        let mut valid = json!({});
        if self.rule.field.starts_with("budget") {
            valid["budget"] = cx.agent_body(json!({}))["budget"].take();
        }
        agent.update(self.body(valid))
    }
}
