//! The control routes, which put one child project into states that no public route reaches.

use axum::Json;
use axum::http::{Method, StatusCode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::api::access::{Admin, Subject};
use crate::api::routes::Routes;
use crate::api::wire::{Body, Patch};
use crate::api::{App, State};
use crate::domain::conditions::Conditions;
use crate::domain::desk::Desk;
use crate::domain::refusal::{Refusal, Result};
use crate::domain::time::{DAY_MS, Timestamp};

const MAX_CLOCK_OFFSET_MS: i64 = 36_525 * DAY_MS;

pub fn add(routes: &mut Routes) {
    routes.prefix = "/_control";
    routes
        .add(Method::GET, "", describe, "Say whether the model is simulated")
        .answers::<Description>(200);
    routes.prefix = "/_control/users/{user_id}";
    routes
        .add(Method::GET, "", read, "Read a child project's conditions")
        .answers::<ConditionsView>(200);
    routes
        .add(Method::PATCH, "", update, "Change its conditions")
        .body::<Patch<Conditions>>()
        .answers::<ConditionsView>(200);
    routes
        .add(Method::POST, "/clock", advance, "Move its clock forward")
        .body::<Advance>()
        .answers::<ConditionsView>(200);
    routes
        .add(Method::POST, "/keys", mint_key, "Mint a key sealed to it")
        .answers::<SealedKey>(201);
    let path = "/agents/{agent_id}/lose-configuration";
    routes
        .add(Method::POST, path, lose_configuration, "Lose an agent's configuration")
        .answers::<Unconfigured>(200);
}

#[derive(Serialize, JsonSchema)]
struct Description {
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
    conditions: Conditions,
    now: Timestamp,
}

/// A request cannot set the offset, so the schema of [`Conditions`] leaves it out.
fn allow_clock_offset(schema: &mut schemars::Schema) {
    if let Some(fields) = schema.get_mut("properties") {
        fields["clock_offset_ms"] = serde_json::json!({"type": "integer"});
    }
}

impl ConditionsView {
    fn answer(conditions: Conditions) -> Json<Self> {
        Json(Self { now: conditions.now(), conditions })
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Advance {
    #[schemars(range(min = 0, max = MAX_CLOCK_OFFSET_MS))]
    advance_ms: i64,
}

#[derive(Serialize, JsonSchema)]
struct SealedKey {
    key: String,
}

#[derive(Serialize, JsonSchema)]
struct Unconfigured {
    id: Uuid,
    configured: bool,
}

async fn describe(app: State, _: Admin) -> Json<Description> {
    Json(Description { model: ModelDescription { simulated: app.model.is_simulated() } })
}

async fn read(Admin(subject): Admin) -> Result<Json<ConditionsView>> {
    Ok(ConditionsView::answer(subject.named_user()?.conditions.clone()))
}

async fn update(
    app: State,
    Admin(subject): Admin,
    Body(patch): Body<Patch<Conditions>>,
) -> Result<Json<ConditionsView>> {
    change(&app, &subject, |conditions| patch.onto(conditions)).await
}

async fn advance(
    app: State,
    Admin(subject): Admin,
    Body(by): Body<Advance>,
) -> Result<Json<ConditionsView>> {
    let advance = |conditions: &Conditions| match conditions.clock_offset_ms + by.advance_ms {
        clock_offset_ms @ ..=MAX_CLOCK_OFFSET_MS => {
            Ok(Conditions { clock_offset_ms, ..conditions.clone() })
        }
        _ => Err(Refusal::invalid(
            "advance_ms",
            "would move the clock by more than 100 years in all",
        )),
    };
    change(&app, &subject, advance).await
}

async fn change(
    app: &App,
    subject: &Subject,
    change: impl FnOnce(&Conditions) -> Result<Conditions>,
) -> Result<Json<ConditionsView>> {
    let user_id = subject.named_user()?.id;
    let user = app
        .store
        .update_user(user_id, |user| {
            change(&user.conditions).map(|changed| user.conditions = changed)
        })
        .await?;
    for agent_id in app.store.agent_ids(user_id).await? {
        let rearm = |desk: &mut Desk| {
            desk.must_rearm = true;
            Ok(())
        };
        app.writer.change(agent_id, rearm).await.or_else(Refusal::unless_gone)?;
    }
    Ok(ConditionsView::answer(user.conditions))
}

async fn mint_key(app: State, Admin(subject): Admin) -> Result<(StatusCode, Json<SealedKey>)> {
    let key = app.store.mint_sealed_key(subject.caller, subject.named_user()?.id).await?;
    Ok((StatusCode::CREATED, Json(SealedKey { key })))
}

async fn lose_configuration(app: State, Admin(subject): Admin) -> Result<Json<Unconfigured>> {
    let (id, user_id) = (subject.ids.id("agent")?, subject.named_user()?.id);
    let lose = move |desk: &mut Desk| {
        desk.agent.state.lost_configuration = true;
        if desk.agent.user_id == user_id { Ok(()) } else { Err(Refusal::not_found("agent")) }
    };
    app.writer.change(id, lose).await?;
    Ok(Json(Unconfigured { id, configured: false }))
}
