//! The control routes, which put one child project into states that no public route reaches.

use axum::Json;
use axum::http::Method;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::api::access::{Admin, Authenticated};
use crate::api::app::{App, AppState};
use crate::api::routes::Routes;
use crate::api::wire::{Body, Created, Patch};
use crate::clock;
use crate::domain::change::AgentChange;
use crate::domain::conditions::ProjectConditions;
use crate::domain::refusal::{Refusal, Result};
use crate::domain::tenant::User;
use crate::domain::time::{DAY_MS, Timestamp};

const MAX_CLOCK_OFFSET_MS: i64 = 36_525 * DAY_MS;

pub fn add(routes: &mut Routes) {
    routes.prefix = "/_control";
    routes.add(Method::GET, "", describe, "Say whether the model is simulated");
    routes.prefix = "/_control/users/{user_id}";
    routes.add(Method::GET, "", read, "Read a child project's conditions");
    routes.add(Method::PATCH, "", update, "Change its conditions");
    routes.add(Method::POST, "/clock", advance, "Move its clock forward");
    routes.add(Method::POST, "/keys", mint_key, "Mint a key sealed to it");
    let path = "/agents/{agent_id}/lose-configuration";
    routes.add(Method::POST, path, lose_configuration, "Lose an agent's configuration");
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Description")]
struct ServerDescription {
    model: ModelDescription,
}

#[derive(Serialize, JsonSchema)]
struct ModelDescription {
    simulated: bool,
}

#[derive(Serialize, JsonSchema)]
#[schemars(transform = allow_clock_offset)]
struct ConditionsView {
    #[serde(flatten)]
    conditions: ProjectConditions,
    now: Timestamp,
}

/// A request cannot set the offset, so the schema of [`ProjectConditions`] leaves it out.
fn allow_clock_offset(schema: &mut schemars::Schema) {
    if let Some(fields) = schema.get_mut("properties") {
        fields["clock_offset_ms"] = serde_json::json!({"type": "integer"});
    }
}

impl ConditionsView {
    fn answer(conditions: ProjectConditions) -> Json<Self> {
        Json(Self { now: clock::project_now(&conditions), conditions })
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Advance")]
struct ClockAdvance {
    #[schemars(range(min = 0, max = MAX_CLOCK_OFFSET_MS))]
    advance_ms: i64,
}

#[derive(Serialize, JsonSchema)]
struct SealedKey {
    key: String,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Unconfigured")]
struct LostConfigurationView {
    id: Uuid,
    configured: bool,
}

async fn describe(app: AppState, _: Admin) -> Json<ServerDescription> {
    Json(ServerDescription { model: ModelDescription { simulated: app.model.is_simulated() } })
}

async fn read(Admin(auth): Admin) -> Result<Json<ConditionsView>> {
    Ok(ConditionsView::answer(auth.named_user()?.conditions.clone()))
}

async fn update(
    app: AppState,
    Admin(auth): Admin,
    Body(patch): Body<Patch<ProjectConditions>>,
) -> Result<Json<ConditionsView>> {
    change_conditions(&app, &auth, |conditions| patch.onto(conditions)).await
}

async fn advance(
    app: AppState,
    Admin(auth): Admin,
    Body(by): Body<ClockAdvance>,
) -> Result<Json<ConditionsView>> {
    let advance = |conditions: &ProjectConditions| {
        let clock_offset_ms = conditions.clock_offset_ms + by.advance_ms;
        if clock_offset_ms > MAX_CLOCK_OFFSET_MS {
            let complaint = "would move the clock by more than 100 years in all";
            return Err(Refusal::invalid("advance_ms", complaint));
        }
        Ok(ProjectConditions { clock_offset_ms, ..conditions.clone() })
    };
    change_conditions(&app, &auth, advance).await
}

async fn change_conditions(
    app: &App,
    auth: &Authenticated,
    edit: impl FnOnce(&ProjectConditions) -> Result<ProjectConditions>,
) -> Result<Json<ConditionsView>> {
    let user_id = auth.named_user()?.id;
    let edit = |user: &mut User| edit(&user.conditions).map(|edited| user.conditions = edited);
    let user = app.store.update_user(user_id, edit).await?;
    app.rearm_agents_of(user_id).await?;
    Ok(ConditionsView::answer(user.conditions))
}

async fn mint_key(app: AppState, Admin(auth): Admin) -> Result<Created<SealedKey>> {
    let key = app.store.mint_sealed_key(auth.caller, auth.named_user()?.id).await?;
    Ok(Created(SealedKey { key }))
}

async fn lose_configuration(
    app: AppState,
    Admin(auth): Admin,
) -> Result<Json<LostConfigurationView>> {
    let (id, user_id) = (auth.path.id("agent")?, auth.named_user()?.id);
    let lose = move |change: &mut AgentChange| {
        change.agent.state.lost_configuration = true;
        if change.agent.user_id == user_id { Ok(()) } else { Err(Refusal::not_found("agent")) }
    };
    app.writer.change(id, lose).await?;
    Ok(Json(LostConfigurationView { id, configured: false }))
}
