//! The HTTP interface.

mod access;
mod call_rate;
mod resources;
mod routes;
mod wire;

use std::collections::HashSet;
use std::sync::Arc;

use axum::Router;
use uuid::Uuid;

pub use self::call_rate::CallRateLimiter;
use crate::domain::conditions::CallRate;
use crate::domain::defect::Defect;
use crate::log::Logs;
use crate::runtime::Runtime;
use crate::sink::LocalSigner;

/// What every handler is given.
pub struct App {
    pub runtime: Arc<Runtime>,
    pub logs: Arc<Logs>,
    /// The companies whose keys are accepted; with none named, all that the database knows.
    pub companies: Option<HashSet<Uuid>>,
    /// Where clients reach this server, with no trailing slash.
    pub public_url: String,
    pub local_signer: Arc<LocalSigner>,
    pub max_agents_per_user: usize,
    /// For each company.
    pub call_rate: Option<CallRate>,
    pub rate_limiter: CallRateLimiter,
    pub has_control_routes: bool,
}

impl std::ops::Deref for App {
    type Target = Runtime;

    fn deref(&self) -> &Runtime {
        &self.runtime
    }
}

impl App {
    fn exhibits(&self, defect: Defect) -> bool {
        self.defects.has(defect)
    }
}

type AppState = axum::extract::State<Arc<App>>;

pub fn router(app: App) -> Router {
    let mut routes = routes::Routes::default();
    resources::add_public(&mut routes);
    if app.has_control_routes {
        resources::add_control(&mut routes);
    }
    let envelope = axum::middleware::from_fn_with_state(app.defects, wire::envelope);
    routes.into_router().layer(envelope).with_state(Arc::new(app))
}
