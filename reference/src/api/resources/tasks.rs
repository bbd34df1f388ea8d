//! Tasks: send work, read the board, cancel, reply.

use std::sync::Arc;

use axum::Json;
use axum::http::{HeaderMap, Method};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use uuid::Uuid;

use crate::api::access::TargetAgent;
use crate::api::app::{App, AppState};
use crate::api::routes::Routes;
use crate::api::wire::{Accepted, Body, List, PageQuery, PlainOrStream, Query, UncheckedBody};
use crate::domain::board::NewTask;
use crate::domain::change::AgentChange;
use crate::domain::defect::{Defect, Defects};
use crate::domain::fingerprint::Fingerprint;
use crate::domain::money::MicroUsd;
use crate::domain::raw_json::{RawJson, RawObject, StringsByName};
use crate::domain::read_json::ReadJson;
use crate::domain::refusal::{Refusal, Result};
use crate::domain::secret::digest;
use crate::domain::task::{
    BlockedReason, MAX_TEXT_BYTES, Mode, Priority, Source, Task, TaskError, TaskInput, TaskStatus,
};
use crate::domain::time::Timestamp;
use crate::domain::window::Window;
use crate::log::{EventFilter, FollowUntil};
use crate::store::TaskFilter;

pub fn add(routes: &mut Routes) {
    let (all, one) = ("/{agent_id}/tasks", "/{agent_id}/tasks/{task_id}");
    routes.add(Method::POST, all, send, "Send work");
    routes.add(Method::GET, all, list, "Read the board");
    routes.add(Method::GET, one, read, "Read a task");
    routes.add(Method::POST, &format!("{one}/cancel"), cancel, "Cancel a task");
    routes.add(Method::POST, &format!("{one}/reply"), reply, "Answer a task's question");
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "NewTask")]
struct TaskRequest {
    #[schemars(length(min = 1), extend("x-max-bytes" = MAX_TEXT_BYTES))]
    text: String,
    #[serde(default)]
    payload: RawJson,
    #[serde(default)]
    mode: Mode,
    #[serde(default)]
    priority: Priority,
    /// Without one the task inherits the agent's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Window")]
    window: Option<Window>,
    /// An ISO-8601 instant, or milliseconds since the epoch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String")]
    not_before: Option<String>,
    #[schemars(length(min = 1, max = 1000))]
    idempotency_key: Option<String>,
    #[serde(default)]
    #[schemars(with = "StringsByName")]
    metadata: RawObject,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Reply")]
struct ReplyRequest {
    #[schemars(length(min = 1), extend("x-max-bytes" = MAX_TEXT_BYTES))]
    text: String,
}

#[derive(Deserialize, JsonSchema)]
struct TaskQuery {
    status: Option<TaskStatus>,
    source: Option<Source>,
    /// Only tasks created at or after this instant.
    since: Option<String>,
    #[serde(flatten)]
    page: PageQuery,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "OneTask")]
struct TaskResponse {
    task: TaskView,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Task")]
struct TaskView {
    id: Uuid,
    agent_id: Uuid,
    status: TaskStatus,
    source: Source,
    priority: Priority,
    #[serde(flatten)]
    input: Arc<TaskInput>,
    turns: i64,
    wakes: u64,
    spent_micro_usd: MicroUsd,
    blocked_reason: Option<BlockedReason>,
    error: Option<Box<TaskError>>,
    cancel_requested_at: Option<Timestamp>,
    created_at: Timestamp,
    ended_at: Option<Timestamp>,
}

impl TaskView {
    fn new((task, input): (Task, Arc<TaskInput>)) -> Self {
        Self {
            id: task.id,
            agent_id: task.agent_id,
            status: task.status,
            source: task.source,
            priority: task.priority,
            input,
            turns: task.progress.turns,
            wakes: task.progress.wakes,
            spent_micro_usd: task.progress.spent,
            blocked_reason: task.blocked_reason(),
            error: task.progress.error,
            cancel_requested_at: task.progress.cancel_requested_at,
            created_at: task.created_at,
            ended_at: task.progress.ended_at,
        }
    }
}

async fn send(
    app: AppState,
    TargetAgent { agent_id, as_found, .. }: TargetAgent,
    headers: HeaderMap,
    mut body: UncheckedBody<TaskRequest>,
) -> Result<PlainOrStream<Accepted<TaskResponse>>> {
    drop_misread_fields(&app, &mut body.0);
    let new_task = body.check().await?.into_new_task()?;
    // Both come first, so that no task is queued for a stream that cannot be sent, and the stream misses no event.
    let stream = match app.streams.place_for(&headers)? {
        Some(place) => Some((place, app.logs.head(as_found).await?)),
        None => None,
    };

    let key = new_task.idempotency_key.as_ref().map(digest);
    let accept = move |change: &mut AgentChange, first: Option<&mut Task>| match first {
        Some(first) => change.require_replay(first, &new_task).map(|()| (first.clone(), None)),
        None => change.accept(new_task).map(|(task, input)| (task, Some(input))),
    };
    let (task, new_input) = app.writer.change_keyed(agent_id, key, accept).await?;

    let Some((place, head)) = stream else {
        let task = match new_input {
            Some(input) => (task, input),
            None => app.store.task(agent_id, task.id).await?,
        };
        return Ok(PlainOrStream::Plain(Accepted(TaskResponse { task: TaskView::new(task) })));
    };
    let after = if new_input.is_some() { head } else { 0 };
    let until =
        if task.status.is_terminal() { FollowUntil::CaughtUp } else { FollowUntil::TaskFinished };
    let frames =
        app.logs.clone().follow(agent_id, after, EventFilter::ALL.of_task(task.id), until).await?;
    let frame_zero = format!("event: task_created\ndata: {}\n\n", json!({"task_id": task.id}));
    Ok(place.stream(frame_zero, frames))
}

/// Three defects with one cause: a value that was not recognised was taken for an absent one.
fn drop_misread_fields(app: &App, body: &mut RawJson) {
    let mut drop_unless = |is_recognised: fn(&str) -> bool, field, defect| {
        if app.exhibits(defect)
            && !body.field(field).and_then(ReadJson::text).is_some_and(|text| is_recognised(&text))
        {
            body.edit_fields(|fields| _ = fields.remove(field));
        }
    };
    drop_unless(|text| text.parse::<Mode>().is_ok(), "mode", Defect::ModeCoerced);
    drop_unless(|text| text.parse::<Priority>().is_ok(), "priority", Defect::PriorityCoerced);
    drop_unless(|text| Timestamp::parse(text).is_some(), "not_before", Defect::NotBeforeDropped);
}

impl TaskRequest {
    fn into_new_task(self) -> Result<NewTask> {
        let fingerprint =
            self.idempotency_key.is_some().then(|| Fingerprint::of(&RawJson::of(&self)));
        Ok(NewTask {
            source: Source::Api,
            priority: self.priority,
            text: self.text,
            payload: self.payload,
            mode: self.mode,
            window: self.window,
            metadata: self.metadata,
            not_before: instant("not_before", self.not_before)?,
            idempotency_key: self.idempotency_key,
            fingerprint,
            missed_fires: 0,
        })
    }
}

fn instant(field: &str, text: Option<String>) -> Result<Option<Timestamp>> {
    let unreadable =
        || Refusal::invalid(field, "must be an ISO-8601 instant, or milliseconds since the epoch");
    text.map(|text| Timestamp::parse(&text).ok_or_else(unreadable)).transpose()
}

async fn list(
    app: AppState,
    target: TargetAgent,
    Query(query): Query<TaskQuery>,
) -> Result<Json<List<TaskView>>> {
    let since = instant("since", query.since)?;
    let filter = TaskFilter { status: query.status, source: query.source, since };
    // The defect in reading cursors is documented for the other two lists alone.
    let paging = query.page.paging(Defects::default())?;
    Ok(List::answer(app.store.tasks(target.agent_id, filter, paging).await?, TaskView::new))
}

async fn read(app: AppState, target: TargetAgent) -> Result<Json<TaskResponse>> {
    let task = app.store.task(target.agent_id, target.path.id("task")?).await?;
    Ok(Json(TaskResponse { task: TaskView::new(task) }))
}

async fn cancel(app: AppState, target: TargetAgent) -> Result<Json<TaskResponse>> {
    let cancel = |change: &mut AgentChange, task: &mut Task| {
        change.cancel(task);
        Ok(())
    };
    let answer = change_task(&app, &target, cancel).await?;
    if answer.task.status.is_terminal() {
        app.discard_workspace(answer.task.id).await;
    }
    Ok(answer)
}

async fn reply(
    app: AppState,
    target: TargetAgent,
    Body(ReplyRequest { text }): Body<ReplyRequest>,
) -> Result<Json<TaskResponse>> {
    change_task(&app, &target, |change, task| change.reply(task, text)).await
}

/// Answers with the task as the change left it, whatever the runtime has done since.
async fn change_task(
    app: &App,
    target: &TargetAgent,
    apply: impl FnOnce(&mut AgentChange, &mut Task) -> Result<()> + Send + 'static,
) -> Result<Json<TaskResponse>> {
    let (task, input) = app.store.task(target.agent_id, target.path.id("task")?).await?;
    let apply =
        |change: &mut AgentChange, task: &mut Task| apply(change, task).map(|()| task.clone());
    let task = app.writer.change_task(target.agent_id, task.id, apply).await?;
    Ok(Json(TaskResponse { task: TaskView::new((task, input)) }))
}
