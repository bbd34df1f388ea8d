//! What a check arranges on a deployment: child projects, agents, scenarios, waits and a receiver of notifications.

mod agent;
mod agent_quota;
mod bodies;
mod capabilities;
mod deployment;
mod follower;
mod oracle_feed;
mod placement;
mod project;
mod receiver;
mod requirements;
mod scenario;
mod scenario_cache;
mod settings;
mod shared_project;
mod teardown;
mod tracked_work;
mod wait;

pub use agent::Agent;
pub use bodies::{CAP_MICRO_USD, DISTANT, brief, cron_at, held, merged, scripted};
pub use capabilities::Capabilities;
pub use deployment::Deployment;
pub use oracle_feed::{FindingWithEvidence, OracleFeed, sent_request};
pub use placement::EndedWork;
pub use project::Project;
pub use receiver::{Inbox, Notification};
pub use requirements::{Need, Requirements};
pub use scenario::{AnyScenario, PRICE_PROBE, Scenario, WINDOW_PROBE};
pub use settings::{Callback, Settings};
pub use wait::Wait;
