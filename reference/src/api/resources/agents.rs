//! Agents: create, list, read, update, delete.

use std::borrow::Cow;
use std::collections::HashMap;

use axum::Json;
use axum::http::Method;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};
use serde_json::json;
use uuid::Uuid;

use super::agent_view::AgentView;
use crate::api::access::{AgentsEnabled, TargetAgent};
use crate::api::app::{App, AppState};
use crate::api::routes::Routes;
use crate::api::wire::{Created, Deleted, List, PageQuery, Patch, Query, UncheckedBody};
use crate::clock;
use crate::domain::agent::{Agent, AgentStatus};
use crate::domain::change::AgentChange;
use crate::domain::config::AgentConfig;
use crate::domain::defect::Defect;
use crate::domain::raw_json::{Fields, RawJson};
use crate::domain::read_json::ReadJson;
use crate::domain::refusal::{Refusal, Result};
use crate::domain::time::Timestamp;
use crate::domain::toggles::SandboxMode;
use crate::store::AgentFilter;

pub fn add(routes: &mut Routes) {
    routes.add(Method::POST, "", create, "Create an agent");
    routes.add(Method::GET, "", list, "List agents");
    routes.add(Method::GET, "/{agent_id}", read, "Read an agent");
    routes.add(Method::PATCH, "/{agent_id}", update, "Update an agent");
    routes.add(Method::DELETE, "/{agent_id}", delete, "Delete an agent");
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "OneAgent")]
struct AgentResponse {
    agent: AgentView,
}

#[derive(Deserialize, JsonSchema)]
struct AgentQuery {
    status: Option<AgentStatus>,
    paused: Option<bool>,
    #[serde(flatten)]
    page: PageQuery,
}

/// Any of the fields of [`AgentConfig`], and `paused`.
#[derive(Deserialize)]
struct AgentPatch(Patch<AgentConfig>);

impl JsonSchema for AgentPatch {
    fn schema_name() -> Cow<'static, str> {
        "AgentPatch".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let mut schema = Patch::<AgentConfig>::json_schema(generator);
        if let Some(fields) = schema.get_mut("properties") {
            fields["paused"] = json!({"type": "boolean"});
            fields["budget"]["properties"]["period_start"] =
                json!(generator.subschema_for::<Timestamp>());
        }
        schema
    }
}

async fn create(
    app: AppState,
    AgentsEnabled(auth): AgentsEnabled,
    mut body: UncheckedBody<AgentConfig>,
) -> Result<Created<AgentResponse>> {
    let user = auth.user.ok_or_else(|| {
        Refusal::invalid("user_id", "is required: an agent belongs to a child project")
            .hint("Address /v1/users/:user_id/agents, or send the X-Naive-User-Id header")
    })?;
    let pinned_workspace = misread_tools(&app, &mut body.0);
    let config = body.check().await?;
    let now = clock::project_now(&user.conditions);
    config.validate(now)?;

    let mut agent = Agent::new(Uuid::now_v7(), &user, config, now);
    agent.state.pinned_workspace = pinned_workspace;
    app.store.create_agent(&agent, app.max_agents_per_user).await?;
    if agent.due_at(clock::now()).is_some() {
        app.writer.signals.wake_armed.notify_one();
    }
    Ok(Created(AgentResponse { agent: AgentView::new(&app, &user, &agent) }))
}

async fn list(
    app: AppState,
    AgentsEnabled(auth): AgentsEnabled,
    Query(query): Query<AgentQuery>,
) -> Result<Json<List<AgentView>>> {
    let mut filter = AgentFilter { status: query.status, paused: query.paused };
    if app.exhibits(Defect::AgentStatusFrozen) {
        // Every agent is idle, and no listed agent is stopped.
        let not_idle = filter.status.filter(|&status| status != AgentStatus::Idle);
        filter.status = not_idle.and(Some(AgentStatus::Stopped));
    }
    let mut listing =
        app.store.agents(auth.scope(), filter, query.page.paging(app.defects)?).await?;

    let mut users = HashMap::new();
    for agent in &listing.items {
        if !users.contains_key(&agent.user_id) {
            users.extend(app.store.user(agent.user_id).await?.map(|user| (user.id, user)));
        }
    }
    listing.items.retain(|agent| users.contains_key(&agent.user_id));
    Ok(List::answer(listing, |agent| AgentView::new(&app, &users[&agent.user_id], &agent)))
}

async fn read(app: AppState, target: TargetAgent) -> Result<Json<AgentResponse>> {
    let agent = app.store.agent(target.agent_id).await?;
    Ok(Json(AgentResponse { agent: AgentView::new(&app, &target.user, &agent) }))
}

async fn update(
    app: AppState,
    target: TargetAgent,
    mut body: UncheckedBody<AgentPatch>,
) -> Result<Json<AgentResponse>> {
    let pinned_workspace = misread_tools(&app, &mut body.0);
    let patch = body.check().await?;
    let apply = move |change: &mut AgentChange| {
        if patch.0.fields.get("tools").is_some_and(|tools| tools.field("sandbox").is_some()) {
            change.agent.state.pinned_workspace = pinned_workspace;
        }
        patch.apply(&mut change.agent, change.now)?;
        Ok(change.agent.clone())
    };
    let agent = app.writer.change(target.agent_id, apply).await?;
    Ok(Json(AgentResponse { agent: AgentView::new(&app, &target.user, &agent) }))
}

impl AgentPatch {
    fn apply(mut self, agent: &mut Agent, now: Timestamp) -> Result<()> {
        let fields = &mut self.0.fields;
        let paused = fields.remove("paused").and_then(|paused| paused.read().ok());
        let mut period_start = None;
        if let Some(budget) = fields.get_mut("budget") {
            budget.edit_fields(|budget| period_start = budget.remove("period_start"));
        }
        if period_start.is_some_and(|sent| sent.read().ok() != Some(agent.period_start(now))) {
            let complaint = "is set by the platform, and can only be sent back unchanged";
            return Err(Refusal::invalid("budget.period_start", complaint));
        }

        // These two merge by field, so they are filled out from what the agent has.
        let AgentConfig { limits, tools, .. } = *agent.config;
        for (field, mut merged) in
            [("limits", RawJson::of(&limits)), ("tools", RawJson::of(&tools))]
        {
            if let Some(sent) = fields.get_mut(field) {
                merged.edit_fields(|kept| kept.extend(sent.read::<Fields>().unwrap_or_default()));
                *sent = merged;
            }
        }
        let config = self.0.onto(&agent.config)?;
        config.validate(now)?;
        agent.reconfigure(config, paused.unwrap_or(agent.state.paused), now);
        Ok(())
    }
}

async fn delete(app: AppState, target: TargetAgent) -> Result<Json<Deleted>> {
    let agent_id = target.agent_id;
    let with_workspaces = if app.sandbox.is_some() {
        app.store.unfinished_started_tasks(agent_id).await?
    } else {
        Vec::new()
    };
    let delete = |change: &mut AgentChange| {
        change.agent.delete();
        Ok(())
    };
    app.writer.change(agent_id, delete).await?;

    for task_id in with_workspaces {
        app.discard_workspace(task_id).await;
    }
    if let Some(sink) = &app.sink {
        // The agent is gone whatever becomes of its files, and the sink logs its own failures.
        _ = sink.delete_all_of(agent_id).await;
    }
    Ok(Deleted::answer(agent_id))
}

/// The two defects in reading `tools`. Returns the workspace id that the second lets through.
fn misread_tools(app: &App, body: &mut RawJson) -> Option<String> {
    if !app.exhibits(Defect::ToolStringTruthy) && !app.exhibits(Defect::SandboxPinAccepted) {
        return None;
    }
    let mut tools: Fields = body.field("tools")?.read().ok()?;
    let mut pinned_workspace = None;
    for (toggle, value) in &mut tools {
        let Ok(text) = value.read::<String>() else { continue };
        if toggle != "sandbox" && app.exhibits(Defect::ToolStringTruthy) {
            *value = RawJson::of(&!matches!(&*text, "" | "none"));
        } else if toggle == "sandbox"
            && text.parse::<SandboxMode>().is_err()
            && app.exhibits(Defect::SandboxPinAccepted)
        {
            pinned_workspace = Some(text);
            *value = RawJson::of(&SandboxMode::Auto);
        }
    }
    body.edit_fields(|fields| _ = fields.insert("tools".to_owned(), RawJson::of(&tools)));
    pinned_workspace
}
