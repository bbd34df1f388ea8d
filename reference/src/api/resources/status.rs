//! The state of the primitive, before any agent exists.

use std::collections::BTreeMap;

use axum::Json;
use axum::http::Method;
use schemars::JsonSchema;
use serde::Serialize;
use strum::VariantArray;

use super::hooks::RECEIVER_PATH;
use crate::api::access::AgentsEnabled;
use crate::api::app::AppState;
use crate::api::routes::Routes;
use crate::domain::agent::{AgentStatus, HARNESS_SHA256};
use crate::domain::conditions::RuntimeAvailability;
use crate::domain::defect::Defect;
use crate::domain::refusal::{Refusal, Result};
use crate::domain::toggles::Toggle;
use crate::domain::tools::UnavailableReason;

pub fn add(routes: &mut Routes) {
    routes.add(Method::GET, "/status", read, "Read the state of the agents primitive");
}

#[derive(Serialize, JsonSchema)]
struct Status {
    configured: bool,
    reachable: bool,
    agents: u64,
    by_status: BTreeMap<AgentStatus, u64>,
    max_per_user: usize,
    harness_sha256: Option<&'static str>,
    webhook_ingress: HookIngressStatus,
    tools: BTreeMap<Toggle, ToolAvailability>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Ingress")]
struct HookIngressStatus {
    configured: bool,
    url: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Availability")]
struct ToolAvailability {
    available: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    unavailable_reason: Option<UnavailableReason>,
    message: &'static str,
    hint: &'static str,
}

async fn read(app: AppState, AgentsEnabled(auth): AgentsEnabled) -> Result<Json<Status>> {
    let mut counts = app.store.agents_by_status(auth.scope()).await?;
    let agents = counts.values().sum();
    if app.exhibits(Defect::AgentStatusFrozen) {
        counts = [(AgentStatus::Idle, agents)].into();
    }
    let user = match auth.user {
        Some(user) => user,
        None => app.store.user(auth.caller.default_user_id).await?.ok_or_else(Refusal::internal)?,
    };
    let (conditions, grants) = (&user.conditions, app.grants(&user));
    let error = conditions.require_runtime().err().map(|refusal| refusal.message);
    let count = |&status| (status, counts.remove(&status).unwrap_or(0));
    let tool = |&toggle| (toggle, availability(toggle, grants.unavailable(toggle)));
    Ok(Json(Status {
        configured: conditions.runtime != RuntimeAvailability::Absent,
        reachable: error.is_none(),
        agents,
        by_status: AgentStatus::VARIANTS.iter().map(count).collect(),
        max_per_user: app.max_agents_per_user,
        harness_sha256: error.is_none().then_some(&HARNESS_SHA256),
        webhook_ingress: HookIngressStatus {
            configured: conditions.ingress,
            url: conditions.ingress.then(|| format!("{}{RECEIVER_PATH}", app.public_url)),
        },
        tools: Toggle::VARIANTS.iter().map(tool).collect(),
        error,
    }))
}

fn availability(toggle: Toggle, unavailable_reason: Option<UnavailableReason>) -> ToolAvailability {
    let (message, hint) = match (unavailable_reason, toggle) {
        (None, _) => ("This deployment can serve it.", "Nothing needs to be set up."),
        (Some(UnavailableReason::NoSubstrate), _) => {
            ("Nothing in this deployment implements it.", "No setting turns it on.")
        }
        (Some(UnavailableReason::NotConfigured), Toggle::Sandbox) => {
            ("No sandbox is configured.", "Start the server with --sandbox.")
        }
        (Some(UnavailableReason::NotConfigured), _) => {
            ("No storage sink is configured.", "Start the server with --storage.")
        }
    };
    ToolAvailability { available: unavailable_reason.is_none(), unavailable_reason, message, hint }
}
