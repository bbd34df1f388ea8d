//! Child projects, which the API calls users.

use axum::Json;
use axum::http::Method;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::agents::delete_agent;
use crate::api::access::{Admin, Authenticated};
use crate::api::app::{App, AppState};
use crate::api::routes::Routes;
use crate::api::wire::{Body, Created, Deleted, Patch};
use crate::clock;
use crate::domain::refusal::{Code, Refusal, Result};
use crate::domain::tenant::{Kit, User, UserProfile};
use crate::domain::time::Timestamp;

pub fn add(routes: &mut Routes) {
    let (all, one) = ("/v1/users", "/v1/users/{user_id}");
    routes.add(Method::POST, all, create, "Create a child project");
    routes.add(Method::GET, all, list, "List child projects");
    routes.add(Method::GET, one, read, "Read a child project");
    routes.add(Method::PATCH, one, update, "Update a child project");
    routes.add(Method::DELETE, one, delete, "Delete a child project and its agents");
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
struct UserFields {
    #[serde(flatten)]
    profile: UserProfile,
    /// The default kit if there is none.
    account_kit_id: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "User")]
struct UserView {
    id: Uuid,
    #[serde(flatten)]
    profile: UserProfile,
    status: &'static str,
    account_kit_id: Uuid,
    is_default: bool,
    created_at: Timestamp,
}

impl From<User> for UserView {
    fn from(User { id, profile, kit_id, is_default, created_at, .. }: User) -> Self {
        Self { id, profile, status: "active", account_kit_id: kit_id, is_default, created_at }
    }
}

#[derive(Serialize, JsonSchema)]
struct Users {
    users: Vec<UserView>,
}

async fn create(
    app: AppState,
    Admin(auth): Admin,
    Body(fields): Body<UserFields>,
) -> Result<Created<UserView>> {
    let company_id = auth.caller.company_id;
    let kit = named_kit(&app, company_id, fields.account_kit_id.as_deref()).await?;
    let mut user = User::new(Uuid::now_v7(), company_id, &kit, clock::now());
    user.profile = fields.profile;
    app.store.create_user(&user).await.map_err(name_duplicate)?;
    Ok(Created(user.into()))
}

async fn list(app: AppState, Admin(auth): Admin) -> Result<Json<Users>> {
    let users = app.store.users(auth.caller.company_id).await?;
    Ok(Json(Users { users: users.into_iter().map(Into::into).collect() }))
}

async fn read(auth: Authenticated) -> Result<Json<UserView>> {
    Ok(Json(User::clone(auth.named_user()?).into()))
}

async fn update(
    app: AppState,
    Admin(auth): Admin,
    Body(patch): Body<Patch<UserFields>>,
) -> Result<Json<UserView>> {
    let user = auth.named_user()?;
    let kit = match patch.fields.get("account_kit_id") {
        Some(id) => Some(named_kit(&app, user.company_id, id.as_str()).await?),
        None => None,
    };
    let change = |user: &mut User| {
        let current = UserFields { profile: user.profile.clone(), account_kit_id: None };
        user.profile = patch.onto(&current)?.profile;
        user.kit_id = kit.map_or(user.kit_id, |kit| kit.id);
        Ok(())
    };
    Ok(Json(app.store.update_user(user.id, change).await.map_err(name_duplicate)?.into()))
}

async fn delete(app: AppState, Admin(auth): Admin) -> Result<Json<Deleted>> {
    let user = auth.named_user()?;
    if user.is_default {
        return Err(Refusal::invalid("user_id", "names the default user, which cannot be deleted"));
    }
    for agent_id in app.store.agent_ids(user.id).await? {
        delete_agent(&app, agent_id).await.or_else(Refusal::unless_gone)?;
    }
    app.store.delete_user(user.id).await?;
    Ok(Deleted::answer(user.id))
}

async fn named_kit(app: &App, company_id: Uuid, id: Option<&str>) -> Result<Kit> {
    let id = id.map(|id| id.parse().unwrap_or(Uuid::nil()));
    app.store.kit(company_id, id).await
}

fn name_duplicate(refusal: Refusal) -> Refusal {
    match refusal.code {
        Code::DuplicateRecord => Refusal {
            code: refusal.code,
            ..Refusal::invalid("external_id", "is already another user's")
        },
        _ => refusal,
    }
}
