//! Gives the committer a thread of its own.
//!
//! A commit waits for the database several times. Among other tasks, it would each time wait again behind all that
//! are ready, such as a thousand followers.

use std::thread::{self, JoinHandle};

use tokio::runtime;
use tokio_util::sync::CancellationToken;

/// Dropping it ends the work, and waits for that, so that the database is free for whoever opens it next.
pub struct CommitterThread {
    stop: CancellationToken,
    thread: Option<JoinHandle<()>>,
}

impl CommitterThread {
    pub fn start(work: impl Future<Output = ()> + Send + 'static) -> std::io::Result<Self> {
        let stop = CancellationToken::new();
        let work = stop.clone().run_until_cancelled_owned(work);
        let runtime = runtime::Builder::new_current_thread().enable_all().build()?;
        let run = move || {
            runtime.block_on(work);
            runtime.shutdown_background();
        };
        let thread = thread::Builder::new().name("committer".to_owned()).spawn(run)?;
        Ok(Self { stop, thread: Some(thread) })
    }
}

impl Drop for CommitterThread {
    fn drop(&mut self) {
        self.stop.cancel();
        _ = self.thread.take().map(JoinHandle::join);
    }
}
