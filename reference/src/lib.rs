//! A server that implements the Naive agents API, and can exhibit each documented defect on request.
//!
//! ```
//! use agents_reference::{Defect, Defects, Embedded, Profile};
//!
//! # #[tokio::main] async fn main() -> anyhow::Result<()> {
//! let server = Embedded::start(Defects::new(Profile::Spec, [Defect::KindFilterIgnored])?).await?;
//! let status = reqwest::Client::new().get(format!("{}/v1/agents/status", server.url()));
//! assert_eq!(status.bearer_auth(server.key()).send().await?.status(), 200);
//! server.stop().await;
//! # Ok(()) }
//! ```
//!
//! Each module uses only those below it: `connections`, `api`, `runtime`, `commit`, `log`, the ports (`model`, `sink`,
//! `sandbox`), `store`, `clock`, `domain`.

mod api;
pub mod cli;
mod clock;
mod commit;
mod connections;
mod domain;
mod embedded;
mod log;
mod model;
mod runtime;
mod sandbox;
mod server;
mod settings;
mod sink;
mod store;

pub use self::api::CorsOrigin;
pub use self::connections::ClientTimeouts;
pub use self::domain::defect::{ConflictingDefects, Defect, Defects, Profile};
pub use self::embedded::Embedded;
pub use self::model::ModelEndpoint;
pub use self::runtime::Capacity;
pub use self::server::Server;
pub use self::settings::Settings;
pub use self::sink::Storage;
pub use self::store::Database;

/// For this workspace's benchmarks. No release keeps these as they are.
#[doc(hidden)]
pub mod internals {
    pub use crate::clock::now;
    pub use crate::commit::{CommitterThread, Lease, Writer};
    pub use crate::domain::agent::Agent;
    pub use crate::domain::event::{EventDrafts, EventKind};
    pub use crate::log::{EventFilter, FollowUntil, Logs};
    pub use crate::store::{CurrentCompany, GrantedLease, LiveAgent, Paging, Store};
}
