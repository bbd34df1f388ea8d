//! Liveness and readiness, for load balancers.

use axum::Json;
use axum::http::Method;
use schemars::JsonSchema;
use serde::Serialize;

use crate::api::app::AppState;
use crate::api::routes::Routes;
use crate::domain::refusal::{Refusal, Result};

pub fn add(routes: &mut Routes) {
    routes.add(Method::GET, "/healthz", live, "Whether the process is up");
    routes.add(Method::GET, "/readyz", ready, "Whether it can serve requests");
}

#[derive(Serialize, JsonSchema)]
struct Health {
    ok: bool,
}

async fn live() -> Json<Health> {
    Json(Health { ok: true })
}

async fn ready(app: AppState) -> Result<Json<Health>> {
    if app.stopping.is_cancelled() {
        return Err(Refusal::unavailable("The server is stopping"));
    }
    app.store.ping().await?;
    Ok(live().await)
}
