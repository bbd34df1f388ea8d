//! A sequence of steps as it is being written, and what its steps will have made if the deployment accepts them.

use agents_fixtures::Step;
use serde_json::Value;

use super::dice::Dice;

/// The variable for the id of the second child project.
pub const SECOND_USER: &str = "user2";

/// Adds a few steps that address the current agent.
pub type Action = fn(&mut Draft);

/// What a deployment lets a sequence do.
#[derive(Clone, Copy)]
pub struct Scope {
    /// If not, every agent is paused and every task is deferred by decades.
    pub runs_tasks: bool,
    pub has_second_project: bool,
}

/// Ids are variables, such as `$task12`, which has the number of the step that sets it.
pub struct Draft {
    pub dice: Dice,
    pub scope: Scope,
    /// Of the requests, the percentage that name their child project in a header.
    pub header_share: u32,
    /// In place of the run's key and the agent's own child project.
    pub caller: Option<PlannedCaller>,
    /// The variable of a child project that the steps have made, for their agents. It stands for the second.
    pub own_project: Option<String>,
    pub steps: Vec<Step>,
    pub agents: Vec<PlannedAgent>,
    /// The index of the agent that new steps address.
    pub current: usize,
}

/// A key, and the child projects that its requests name. Each is a variable or a word such as `me`.
#[derive(Clone)]
pub struct PlannedCaller {
    pub key: Option<String>,
    pub in_path: Option<&'static str>,
    pub in_header: Option<&'static str>,
}

#[derive(Clone, Default)]
pub struct PlannedAgent {
    pub id: String,
    pub is_in_second_project: bool,
    /// Whether its metadata marks it as the run's. If not, its name does.
    pub is_marked_by_metadata: bool,
    /// Of its budget. It seldom changes, since what was spent in an earlier period cannot be judged.
    pub period: &'static str,
    /// Its fields, as the writes that were meant to be valid left them.
    pub sent: Value,
    pub is_paused: bool,
    pub is_deleted: bool,
    pub tasks: Vec<PlannedTask>,
    pub deliverables: Vec<String>,
    pub hooks: Vec<PlannedHook>,
}

impl PlannedAgent {
    /// Those that were sent under an idempotency key, oldest first.
    pub fn keyed_tasks(&self) -> impl Iterator<Item = &PlannedTask> {
        self.tasks.iter().filter(|task| task.body.get("idempotency_key").is_some())
    }
}

#[derive(Clone)]
pub struct PlannedTask {
    pub id: String,
    pub created_at: String,
    pub body: Value,
    pub is_deferred: bool,
}

#[derive(Clone)]
pub struct PlannedHook {
    pub id: String,
    pub url: String,
    pub secret: String,
}

impl Draft {
    pub fn agent(&self) -> &PlannedAgent {
        &self.agents[self.current]
    }

    pub fn agent_mut(&mut self) -> &mut PlannedAgent {
        &mut self.agents[self.current]
    }

    /// The indexes of the agents that are not deleted.
    pub fn living(&self) -> Vec<usize> {
        (0..self.agents.len()).filter(|&index| !self.agents[index].is_deleted).collect()
    }

    /// A request such as `GET /tasks`, below the current agent.
    pub fn step(&self, request: &str, say: &str) -> Step {
        let (method, below) = request.split_once(' ').unwrap_or((request, ""));
        let PlannedAgent { id, is_in_second_project, .. } = self.agent();
        self.step_in(*is_in_second_project, &format!("{method} /{id}{below}"), say)
    }

    /// A request such as `GET /status`, below the agents of a child project, on either mount.
    pub fn step_in(&self, second_project: bool, request: &str, say: &str) -> Step {
        let (method, below) = request.split_once(' ').unwrap_or((request, ""));
        let user = match (second_project, &self.own_project) {
            (false, _) => "user",
            (true, own) => own.as_deref().unwrap_or(SECOND_USER),
        };
        let step = Step { say: say.to_owned(), method: method.to_owned(), ..Step::default() };
        if let Some(PlannedCaller { key, in_path, in_header }) = self.caller.clone() {
            let mount = in_path.map(|user| format!("/users/{user}")).unwrap_or_default();
            let step = Step { path: format!("/v1{mount}/agents{below}"), key, ..step };
            return in_header
                .into_iter()
                .fold(step, |step, user| step.header("x-naive-user-id", user));
        }
        // A script deletes an agent by the path that made it, which must then name its child project.
        if request != "POST" && self.dice.chance(self.header_share) {
            Step { path: format!("/v1/agents{below}"), ..step }
                .header("x-naive-user-id", &format!("${user}"))
        } else if second_project {
            Step { path: format!("/v1/users/${user}/agents{below}"), ..step }
        } else {
            Step { path: format!("$agents{below}"), ..step }
        }
    }

    /// A request to a URL that the deployment handed out.
    pub fn step_to(method: &str, url: &str, say: &str) -> Step {
        Step { say: say.into(), method: method.into(), path: url.into(), ..Step::default() }
    }

    /// A request such as `POST users`, below `prefix`.
    pub fn step_below(prefix: &str, request: &str, say: &str) -> Step {
        let (method, below) = request.split_once(' ').unwrap_or_default();
        Self::step_to(method, &format!("{prefix}/{below}"), say)
    }

    /// An idempotency key that no earlier step has used.
    pub fn new_key(&self) -> String {
        format!("key-{}", self.steps.len())
    }

    pub fn add(&mut self, step: Step) {
        self.steps.push(step);
    }

    /// Adds it to leave at the same moment as the last step.
    pub fn add_racing(&mut self, step: Step) {
        self.add(Step { races: true, ..step });
    }

    /// Makes it a stream, which is most often read on where there may be more to come.
    pub fn watched(&self, step: Step) -> Step {
        Step { stays_open: self.scope.runs_tasks && self.dice.chance(75), ..step.streamed() }
    }

    /// Has the last step keep a field of its answer, and returns the variable.
    pub fn keep(&mut self, noun: &str, field: &str) -> String {
        let name = format!("{noun}{}", self.steps.len());
        self.steps.last_mut().map(|step| step.keep.insert(name.clone(), field.to_owned()));
        format!("${name}")
    }
}

pub trait StepBuilder {
    fn body(self, body: Value) -> Self;
    fn header(self, name: &str, value: &str) -> Self;
    /// A variable stays one.
    fn query(self, name: &str, value: impl ToString) -> Self;
    fn streamed(self) -> Self;
}

impl StepBuilder for Step {
    fn body(self, body: Value) -> Self {
        Self { body: Some(body), ..self }
    }

    fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.insert(name.to_owned(), value.to_owned());
        self
    }

    fn query(mut self, name: &str, value: impl ToString) -> Self {
        let value: String =
            url::form_urlencoded::byte_serialize(value.to_string().as_bytes()).collect();
        let joint = if self.path.contains('?') { '&' } else { '?' };
        self.path += &format!("{joint}{name}={}", value.replace("%24", "$"));
        self
    }

    fn streamed(self) -> Self {
        self.header("accept", "text/event-stream")
    }
}
