//! Repeats an operation on several connections, for as long as a schedule has more.

use std::sync::Arc;
use std::time::Instant;

use futures_util::future::LocalBoxFuture;
use tokio::task::JoinSet;

use super::Schedule;
use super::recorder::Recorder;
use super::verify::Result;
use crate::outcome::Stop;

/// What one connection does, again and again.
pub(super) trait Operation: Send + 'static {
    /// Does it once, verifies it, and records it as begun at `due`.
    fn run(
        &mut self,
        due: Instant,
        recorder: &mut Recorder,
    ) -> impl Future<Output = Result<()>> + Send;

    /// Why it cannot be done again, if it cannot.
    fn stop_reason(&self) -> Option<String> {
        None
    }
}

/// The connections of one workload, whatever its operation.
pub(super) trait Connections {
    fn count(&self) -> usize;

    fn stop_reason(&self) -> Option<String>;

    /// Keeps the first `count` of them to the schedule. The first error ends them all, for good.
    fn drive(
        &mut self,
        count: usize,
        schedule: Arc<Schedule>,
    ) -> LocalBoxFuture<'_, Result<Recorder>>;
}

impl<O: Operation> Connections for Vec<O> {
    fn count(&self) -> usize {
        self.len()
    }

    fn stop_reason(&self) -> Option<String> {
        self.iter().find_map(O::stop_reason)
    }

    fn drive(
        &mut self,
        count: usize,
        schedule: Arc<Schedule>,
    ) -> LocalBoxFuture<'_, Result<Recorder>> {
        Box::pin(async move {
            // Each is a task, so that they spread over the runtime's threads.
            let mut running = JoinSet::new();
            for (index, connection) in self.drain(..count).enumerate() {
                let repeating = repeat(Arc::clone(&schedule), connection);
                running.spawn(async move { (index, repeating.await) });
            }
            let (mut sum, mut ended) = (Recorder::default(), Vec::new());
            while let Some(joined) = running.join_next().await {
                let (index, outcome) = joined.map_err(|panic| Stop::Error(panic.to_string()))?;
                let (connection, recorder) = outcome?;
                ended.push((index, connection));
                sum.add(&recorder);
            }
            // In their old order, so that a count always means the same logs and boards.
            ended.sort_by_key(|(index, _)| *index);
            self.splice(..0, ended.into_iter().map(|(_, connection)| connection));
            Ok(sum)
        })
    }
}

async fn repeat<O: Operation>(schedule: Arc<Schedule>, mut connection: O) -> Result<(O, Recorder)> {
    let mut recorder = Recorder::default();
    while connection.stop_reason().is_none()
        && let Some(due) = schedule.next().await
    {
        // The backlog behind a rate limit is no more the server's doing than the wait for it.
        let due = if recorder.was_held_back { Instant::now() } else { due };
        recorder.operations += 1;
        connection.run(due, &mut recorder).await?;
    }
    Ok((connection, recorder))
}
