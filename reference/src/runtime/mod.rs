//! The runtime. The dispatcher claims agents that are due; a wake runs one slice of one task; a slice is a
//! series of turns; a turn is a model call and the tools that it asked for.

mod address;
mod capacity;
mod context;
mod conversation;
mod dispatcher;
mod notification_sender;
mod outbox;
mod slice;
mod slots;
mod task_memory;
mod tool_schemas;
mod tools;
mod turn;
mod wake;

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

pub use self::capacity::Capacity;
pub use self::notification_sender::NotificationSender;
pub use self::task_memory::TaskMemory;
use crate::clock;
use crate::commit::Writer;
use crate::domain::change::AgentChange;
use crate::domain::defect::Defects;
use crate::domain::refusal::{Refusal, Result};
use crate::domain::tenant::User;
use crate::domain::time::Timestamp;
use crate::domain::tools::ToolGrants;
use crate::model::Model;
use crate::sandbox::Sandbox;
use crate::sink::Sink;
use crate::store::{CompanyTurns, Store};

/// How soon a node looks again for work that another node may have made, or after a failure.
const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// An upper bound on any sleep, in case the system clock is set forward.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);

pub struct Runtime {
    pub store: Arc<Store>,
    pub writer: Writer,
    pub model: Arc<dyn Model>,
    pub sink: Option<Sink>,
    pub sandbox: Option<Arc<dyn Sandbox>>,
    pub notifier: NotificationSender,
    pub defects: Defects,
    pub lease_ms: i64,
    pub capacity: Capacity,
    pub task_memory: Arc<TaskMemory>,
    /// At the threads for long computations.
    pub computing: CompanyTurns,
    /// Cancelled when the server begins to stop: no wake starts, and each slice ends with its turn.
    pub stopping: CancellationToken,
}

impl Runtime {
    pub fn grants(&self, user: &User) -> ToolGrants {
        ToolGrants::new(user, self.sandbox.is_some(), self.sink.is_some())
    }

    pub fn sink_for(&self, user: &User) -> Option<&Sink> {
        self.sink.as_ref().filter(|_| self.grants(user).has_sink)
    }

    /// Works out again when each agent of a child project is due. Call once a change to the project is committed.
    pub async fn rearm_agents_of(&self, user_id: Uuid) -> Result<()> {
        for agent_id in self.store.agent_ids(user_id).await? {
            let rearm = |change: &mut AgentChange| {
                change.must_rearm = true;
                Ok(())
            };
            self.writer.change(agent_id, rearm).await.or_else(Refusal::unless_gone)?;
        }
        Ok(())
    }

    /// Call after storing a file, since deleting its agent may have overtaken that. Refuses if so.
    pub async fn discard_files_if_gone(&self, agent_id: Uuid) -> Result<()> {
        let (Some(sink), None) = (&self.sink, self.store.live_agent(agent_id).await?) else {
            return Ok(());
        };
        sink.delete_all_of(agent_id).await?;
        Err(Refusal::not_found("agent"))
    }

    /// Call once a task has ended.
    pub async fn discard_workspace(&self, task_id: Uuid) {
        if let Some(sandbox) = &self.sandbox
            && let Err(error) = sandbox.discard(task_id).await
        {
            tracing::warn!(%error, %task_id, "a workspace could not be deleted");
        }
    }

    /// Sleeps until something is due, or until `due_sooner` says that something may be due sooner.
    async fn sleep_until_due(&self, due: Result<Option<Timestamp>>, due_sooner: &Notify) {
        let longest = if self.store.is_shared() { POLL_INTERVAL } else { LONGEST_SLEEP };
        match due {
            Ok(due) => {
                let time = due.map_or(longest, |due| clock::now().until(due).min(longest));
                _ = tokio::time::timeout(time, due_sooner.notified()).await;
            }
            Err(_) => tokio::time::sleep(POLL_INTERVAL).await,
        }
    }
}
