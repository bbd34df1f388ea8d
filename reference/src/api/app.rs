//! What every handler is given.

use std::collections::HashSet;
use std::sync::Arc;

use uuid::Uuid;

use super::call_rate::CallRateLimiter;
use super::cors::CorsOrigin;
use super::large_bodies::LargeBodies;
use super::wire::StreamRoom;
use crate::domain::conditions::CallRate;
use crate::domain::defect::Defect;
use crate::log::Logs;
use crate::runtime::Runtime;
use crate::sink::LocalSigner;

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
    pub large_bodies: LargeBodies,
    pub has_control_routes: bool,
    pub cors_origins: Vec<CorsOrigin>,
    pub streams: StreamRoom,
}

impl std::ops::Deref for App {
    type Target = Runtime;

    fn deref(&self) -> &Runtime {
        &self.runtime
    }
}

impl App {
    pub(super) fn exhibits(&self, defect: Defect) -> bool {
        self.defects.has(defect)
    }
}

pub(super) type AppState = axum::extract::State<Arc<App>>;
