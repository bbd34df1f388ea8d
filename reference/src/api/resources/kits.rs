//! Account Kits.

use axum::Json;
use axum::http::{Method, StatusCode};
use schemars::JsonSchema;
use serde::Serialize;
use uuid::Uuid;

use crate::api::access::{Admin, Subject};
use crate::api::routes::Routes;
use crate::api::wire::{Body, Deleted, Patch};
use crate::api::{App, State};
use crate::domain::refusal::{Refusal, Result};
use crate::domain::tenant::{Kit, KitConfig};

pub fn add(routes: &mut Routes) {
    let (all, one) = ("/v1/account-kits", "/v1/account-kits/{kit_id}");
    routes.add(Method::POST, all, create, "Create a kit").body::<KitConfig>().answers::<Kit>(201);
    routes.add(Method::GET, all, list, "List kits").answers::<Kits>(200);
    routes.add(Method::GET, one, read, "Read a kit").answers::<Kit>(200);
    routes
        .add(Method::PATCH, one, update, "Update a kit")
        .body::<Patch<KitConfig>>()
        .answers::<Kit>(200);
    routes
        .add(Method::DELETE, one, delete, "Delete a kit that is not in use")
        .answers::<Deleted>(200);
}

#[derive(Serialize, JsonSchema)]
struct Kits {
    account_kits: Vec<Kit>,
}

async fn create(
    app: State,
    Admin(subject): Admin,
    Body(config): Body<KitConfig>,
) -> Result<(StatusCode, Json<Kit>)> {
    let kit = Kit { id: Uuid::now_v7(), is_default: false, config };
    app.store.create_kit(subject.caller.company_id, &kit).await?;
    Ok((StatusCode::CREATED, Json(kit)))
}

async fn list(app: State, Admin(subject): Admin) -> Result<Json<Kits>> {
    Ok(Json(Kits { account_kits: app.store.kits(subject.caller.company_id).await? }))
}

async fn read(app: State, Admin(subject): Admin) -> Result<Json<Kit>> {
    named_kit(&app, &subject).await.map(Json)
}

async fn update(
    app: State,
    Admin(subject): Admin,
    Body(patch): Body<Patch<KitConfig>>,
) -> Result<Json<Kit>> {
    let mut kit = named_kit(&app, &subject).await?;
    kit.config = patch.onto(&kit.config)?;
    app.store.update_kit(&kit).await?;
    Ok(Json(kit))
}

async fn delete(app: State, Admin(subject): Admin) -> Result<Json<Deleted>> {
    let kit = named_kit(&app, &subject).await?;
    if kit.is_default {
        return Err(Refusal::invalid(
            "account_kit_id",
            "names the default kit, which cannot be deleted",
        ));
    }
    app.store.delete_kit(kit.id).await?;
    Ok(Deleted::answer(kit.id))
}

async fn named_kit(app: &App, subject: &Subject) -> Result<Kit> {
    let kit = app.store.kit(subject.caller.company_id, Some(subject.ids.id("kit")?)).await?;
    kit.ok_or_else(|| Refusal::not_found("kit"))
}
