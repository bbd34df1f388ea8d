//! Steps that name something where it does not belong: another agent's, another child project's, or a deleted one.

use agents_fixtures::Step;
use serde_json::json;

use super::deliverables::some_deliverable;
use super::draft::{Draft, PlannedAgent, PlannedCaller, StepBuilder};
use super::hooks::{self, some_hook};
use super::tasks::{self, some_task};
use super::{agents, roster};
use crate::oracle::NOBODYS_ID;

const UNKNOWN_IDS: [&str; 4] = [NOBODYS_ID, "not-a-uuid", "1", "null"];

/// The ids that a request may hold, beside the agent's.
struct Parts {
    task: String,
    deliverable: String,
    hook: String,
}

fn parts_of_current(draft: &mut Draft) -> Parts {
    Parts {
        task: some_task(draft).id,
        deliverable: some_deliverable(draft),
        hook: some_hook(draft).id,
    }
}

/// The requests to the current agent that hold one of `parts`.
fn requests_with(draft: &Draft, Parts { task, deliverable, hook }: &Parts, say: &str) -> Vec<Step> {
    let step = |request: String| draft.step(&request, say);
    let manifest = json!({"agent_task_id": task, "title": "Note", "text": "hello"});
    vec![
        step(format!("GET /tasks/{task}")),
        step(format!("POST /tasks/{task}/cancel")),
        step(format!("POST /tasks/{task}/reply")).body(json!({"text": "Yes."})),
        step(format!("GET /events?task={task}")),
        step(format!("GET /deliverables?task={task}")),
        step(format!("GET /spend?task={task}")),
        step(format!("GET /deliverables/{deliverable}")),
        step(format!("DELETE /webhooks/{hook}")),
        step("POST /deliverables".into()).body(manifest),
    ]
}

/// Those that hold only the agent's id.
fn other_requests(draft: &Draft, say: &str) -> Vec<Step> {
    let step = |request| draft.step(request, say);
    let upload = json!({"filename": "note.txt", "content_type": "text/plain", "bytes": 5});
    let task = json!({"text": "A stranger's.", "not_before": "2099-01-01T00:00:00Z"});
    let reads =
        ["GET", "GET /tasks", "GET /events", "GET /deliverables", "GET /spend", "GET /webhooks"];
    let others = [
        step("GET /events").streamed(),
        step("PATCH").body(json!({"instructions": "A stranger's."})),
        step("PATCH").body(json!({"completion_window": "soon"})),
        step("DELETE"),
        step("POST /tasks").body(task.clone()),
        step("POST /tasks").body(task).streamed(),
        step("GET /spend?by=task"),
        step("POST /deliverables/upload").body(upload),
        step("POST /webhooks").body(json!({"name": "stranger"})),
    ];
    reads.map(step).into_iter().chain(others).collect()
}

/// Each request that the current agent can be sent, but addressed to `stand_in`.
fn all_requests(draft: &mut Draft, stand_in: PlannedAgent, parts: &Parts, say: &str) -> Vec<Step> {
    let real = std::mem::replace(draft.agent_mut(), stand_in);
    let mut steps = [requests_with(draft, parts, say), other_requests(draft, say)].concat();
    // A replay must not hand a stranger the first task either.
    let keyed = real.keyed_tasks().next();
    steps.extend(keyed.map(|task| draft.step("POST /tasks", say).body(task.body.clone())));
    *draft.agent_mut() = real;
    steps
}

fn address(draft: &mut Draft, stand_in: PlannedAgent, parts: &Parts, say: &str) {
    let steps = all_requests(draft, stand_in, parts, say);
    draft.dice.shuffled(steps).into_iter().take(4).for_each(|step| draft.add(step));
}

/// Tries every route: with the agent's id, and with its parts under an agent of the stranger's own.
pub fn on_every_route(draft: &mut Draft) {
    let (parts, keyed) = (parts_of_current(draft), tasks::send_under_a_key(draft));
    let owner = draft.agent().clone();
    let is_in_second_project = draft.scope.has_second_project && !owner.is_in_second_project;
    let nobody = PlannedAgent { id: NOBODYS_ID.into(), is_in_second_project, ..owner.clone() };
    let stranger = PlannedAgent { is_in_second_project, ..owner.clone() };
    let own = all_requests(draft, owner, &parts, "Read it as its owner, which may fill a cache.");
    let unknown = all_requests(draft, nobody, &parts, "Name an agent that does not exist.");
    let foreign =
        all_requests(draft, stranger, &parts, "Name the agent through the other child project.");
    for ((own, unknown), foreign) in own.into_iter().zip(unknown).zip(foreign) {
        let before = if own.method == "GET" && draft.dice.chance(65) { own } else { unknown };
        draft.add(before);
        draft.steps.extend(draft.scope.has_second_project.then_some(foreign));
    }
    let current = draft.current;
    agents::create_in(draft, is_in_second_project);
    let steps = requests_with(draft, &parts, "Name what belongs to another agent.");
    draft.steps.extend(steps);
    tasks::send_body(draft, "Send what another agent was sent, under the same key.", keyed.body);
    draft.current = current;
}

/// A company's key may name no child project at all, or another in the header than in the path.
pub fn name_projects_oddly(draft: &mut Draft) {
    let (parts, is_second) = (parts_of_current(draft), draft.agent().is_in_second_project);
    let (own, other) = if is_second { ("$user2", "$user") } else { ("$user", "$user2") };
    let namings = [(None, None), (Some(own), Some(other)), (Some(other), Some(own))];
    for (in_path, in_header) in
        namings.into_iter().take(if draft.scope.has_second_project { 3 } else { 1 })
    {
        draft.caller = Some(PlannedCaller { key: None, in_path, in_header });
        let steps = requests_with(draft, &parts, "Name the child project in another way.");
        draft.add(draft.dice.pick(&steps));
        draft.dice.pick(&[agents::read, agents::update_one_field])(draft);
    }
    draft.caller = None;
    look_for_harm(draft);
}

/// Any but a deletion.
pub fn try_some_routes(draft: &mut Draft, count: usize) {
    let (parts, say) = (parts_of_current(draft), "Use the agents routes.");
    let mut steps = all_requests(draft, draft.agent().clone(), &parts, say);
    steps.retain(|step| step.method != "DELETE");
    let project = draft.agent().is_in_second_project;
    steps.extend(["GET", "GET /status"].map(|request| draft.step_in(project, request, say)));
    draft.dice.shuffled(steps).into_iter().take(count).for_each(|step| draft.add(step));
}

fn look_for_harm(draft: &mut Draft) {
    draft.dice.pick(&[agents::read, tasks::read_board, hooks::list])(draft);
}

pub fn from_another_project(draft: &mut Draft) {
    let (parts, mut stand_in) = (parts_of_current(draft), draft.agent().clone());
    let say = if draft.scope.has_second_project && draft.dice.chance(85) {
        stand_in.is_in_second_project ^= true;
        "Name the agent through the other child project."
    } else {
        stand_in.id = draft.dice.pick(&UNKNOWN_IDS).to_owned();
        "Name an agent that does not exist."
    };
    address(draft, stand_in, &parts, say);
    look_for_harm(draft);
}

pub fn through_another_agent(draft: &mut Draft) {
    let (owner, mut parts) = (draft.current, parts_of_current(draft));
    if draft.living().len() == 1 {
        agents::create(draft);
    }
    let others: Vec<_> = draft.living().into_iter().filter(|&index| index != owner).collect();
    draft.current = draft.dice.pick(&others);
    let mut say = "Name what belongs to another agent.";
    if draft.dice.chance(20) {
        let unknown = || draft.dice.pick(&UNKNOWN_IDS).to_owned();
        parts = Parts { task: unknown(), deliverable: unknown(), hook: unknown() };
        say = "Name what does not exist.";
    }
    let steps = draft.dice.shuffled(requests_with(draft, &parts, say));
    steps.into_iter().take(3).for_each(|step| draft.add(step));
    // Nor may a key that one agent has used give the other its task.
    let keyed = draft.agents[owner].keyed_tasks().next();
    if let Some(task) = keyed.filter(|_| draft.dice.chance(40)).cloned() {
        tasks::send_body(draft, "Send what another agent was sent, under the same key.", task.body);
    }
    draft.current = owner;
    look_for_harm(draft);
}

pub fn after_deletion(draft: &mut Draft) {
    let parts = parts_of_current(draft);
    let hook = some_hook(draft);
    draft.add(draft.step("GET /spend", "Read the spend."));
    roster::delete(draft);
    draft.add(draft.step("GET /spend", "Read the spend of the deleted agent."));
    address(draft, draft.agent().clone(), &parts, "Name the deleted agent.");
    if draft.scope.runs_tasks {
        draft.add(hooks::delivery(draft, &hook.url, &hook.secret));
    }
}
