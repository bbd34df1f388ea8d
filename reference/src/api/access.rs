//! Who may see what. Each extractor here builds on the one before: a key, then a child project, then an agent.

use std::sync::Arc;

use axum::extract::{FromRequestParts, RawPathParams};
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method};
use uuid::Uuid;

use super::app::App;
use crate::domain::defect::Defect;
use crate::domain::refusal::{Code, Refusal, Result};
use crate::domain::tenant::{Caller, User};
use crate::store::{AgentScope, CurrentCompany, LiveAgent};

const USER_HEADER: &str = "x-naive-user-id";

/// The parameters in a request's path.
pub struct PathParams(Option<RawPathParams>);

impl<S: Sync> FromRequestParts<S> for PathParams {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        Ok(Self(RawPathParams::from_request_parts(parts, &()).await.ok()))
    }
}

impl PathParams {
    /// A path that does not decode has only empty parameters, which name nothing.
    pub fn text(&self, name: &str) -> Option<&str> {
        let Some(params) = &self.0 else { return Some("") };
        params.iter().find(|&(key, _)| key == name).map(|(_, value)| value)
    }

    /// The parameter `<thing>_id`. A malformed id is answered as an unknown one is.
    pub fn id(&self, thing: &str) -> Result<Uuid> {
        let mut params = self.0.iter().flatten();
        let id = params.find(|(key, _)| key.strip_suffix("_id") == Some(thing));
        id.and_then(|(_, id)| id.parse().ok()).ok_or_else(|| Refusal::not_found(thing))
    }
}

/// A request with a known key, and the child project that it selects, if any.
pub struct Authenticated {
    pub caller: Caller,
    pub user: Option<Arc<User>>,
    pub path: PathParams,
}

impl FromRequestParts<Arc<App>> for Authenticated {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        // Where companies have a call rate, the key was looked up to count the call.
        let caller = match parts.extensions.remove::<Result<Caller>>() {
            Some(looked_up) => looked_up?,
            None => authenticate(&parts.headers, app).await?,
        };
        app.large_bodies.wait_for_turn(&parts.headers).await;

        let path = PathParams::from_request_parts(parts, app).await?;
        let own = caller.sealed_to.unwrap_or(caller.default_user_id);
        let read = |name: &str| {
            if matches!(name, "default" | "me") { Some(own) } else { name.parse().ok() }
        };
        let in_path = path.text("user_id").map(read);
        let in_header =
            parts.headers.get(USER_HEADER).map(|name| read(name.to_str().unwrap_or_default()));

        let is_other = |named: Option<Option<Uuid>>| named.is_some_and(|id| id != Some(own));
        let path_is_checked = !app.exhibits(Defect::SealedKeyBorrowsSubject);
        if caller.sealed_to.is_some()
            && (is_other(in_header) || is_other(in_path) && path_is_checked)
        {
            let message = "This key is sealed to another child project";
            return Err(Refusal::forbidden("key_subject_mismatch", message));
        }
        let user = match in_path.or(in_header).or(caller.sealed_to.map(Some)) {
            Some(id) => {
                Some(user_of(app, caller, id).await?.ok_or_else(|| Refusal::not_found("user"))?)
            }
            None => None,
        };
        if let (Some(user), Some(_)) = (&user, caller.sealed_to) {
            user.suspension.require_active()?;
        }
        Ok(Self { caller, user, path })
    }
}

impl Authenticated {
    pub fn scope(&self) -> AgentScope {
        let company = AgentScope::Company(self.caller.company_id);
        self.user.as_ref().map_or(company, |user| AgentScope::User(user.id))
    }

    /// For a route that has `:user_id` in its path.
    pub fn named_user(&self) -> Result<&Arc<User>> {
        self.user.as_ref().ok_or_else(|| Refusal::not_found("user"))
    }
}

/// A request with a company's own key.
pub struct Admin(pub Authenticated);

impl FromRequestParts<Arc<App>> for Admin {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        let auth = Authenticated::from_request_parts(parts, app).await?;
        if auth.caller.sealed_to.is_some() {
            let message = "This route needs a company's key, not a sealed one";
            return Err(Refusal::forbidden("key_sealed", message));
        }
        Ok(Self(auth))
    }
}

/// A request to the agents primitive. The selected child project is active, and its kit allows it.
pub struct AgentsEnabled(pub Authenticated);

impl FromRequestParts<Arc<App>> for AgentsEnabled {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        let auth = Authenticated::from_request_parts(parts, app).await?;
        if let Some(user) = &auth.user {
            user.suspension.require_active()?;
            require_agents_enabled(app, user)?;
        }
        Ok(Self(auth))
    }
}

/// A request to one agent that the caller may see.
pub struct TargetAgent {
    pub agent_id: Uuid,
    pub as_found: LiveAgent,
    /// The agent's child project.
    pub user: Arc<User>,
    pub path: PathParams,
}

impl FromRequestParts<Arc<App>> for TargetAgent {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        let AgentsEnabled(Authenticated { caller, user: selected, path }) =
            AgentsEnabled::from_request_parts(parts, app).await?;
        let agent_id = path.id("agent")?;
        let unknown = || Refusal::not_found("agent");
        let as_found = app.store.live_agent(agent_id).await?.ok_or_else(unknown)?;
        let user = match selected {
            Some(user) => Some(user).filter(|user| user.id == as_found.owner_id),
            None => {
                let owner = user_of(app, caller, Some(as_found.owner_id)).await?;
                if let Some(owner) = &owner {
                    // A company can still audit and clean up what a suspended child project has.
                    if !matches!(parts.method, Method::GET | Method::HEAD | Method::DELETE) {
                        owner.suspension.require_active()?;
                    }
                    require_agents_enabled(app, owner)?;
                }
                owner
            }
        };
        Ok(Self { agent_id, as_found, user: user.ok_or_else(unknown)?, path })
    }
}

pub async fn authenticate(headers: &HeaderMap, app: &App) -> Result<Caller> {
    let credentials =
        headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let caller = match credentials {
        Some((scheme, key)) if scheme.eq_ignore_ascii_case("bearer") => {
            app.store.caller(key.trim()).await?
        }
        _ => None,
    };
    let is_accepted =
        |caller: &Caller| app.companies.as_ref().is_none_or(|ids| ids.contains(&caller.company_id));
    let caller = caller.filter(is_accepted);
    caller.inspect(|caller| CurrentCompany::set(caller.company_id)).ok_or_else(|| {
        Refusal::new(Code::Unauthorized, "The API key is missing or unknown")
            .hint("Send it in the Authorization header, as a bearer token")
    })
}

async fn user_of(app: &App, caller: Caller, id: Option<Uuid>) -> Result<Option<Arc<User>>> {
    let Some(id) = id else { return Ok(None) };
    Ok(app.store.user(id).await?.filter(|user| user.company_id == caller.company_id))
}

fn require_agents_enabled(app: &App, user: &User) -> Result<()> {
    if let Some(rate) = user.conditions.call_rate {
        app.rate_limiter.count(user.id, rate).admission?;
    }
    if user.primitives.allows("agents") {
        return Ok(());
    }
    let message = "This child project's Account Kit does not enable agents";
    Err(Refusal::forbidden("primitive_disabled_by_kit", message))
}
