//! Turns the first Ctrl-C or SIGTERM into an orderly end, and a repeat of it into an exit.

use std::io;

use tokio_util::sync::CancellationToken;

use super::note;
use crate::outcome::ExitStatus;

/// From now on, a signal cancels the token instead of killing the process.
pub fn on_signal() -> io::Result<CancellationToken> {
    let (interrupt, mut signals) = (CancellationToken::new(), Signals::new()?);
    let token = interrupt.clone();
    tokio::spawn(async move {
        let first = signals.next().await;
        token.cancel();
        note("Interrupted: cleaning up. Interrupt again to leave at once.");
        // A CI system follows SIGINT with SIGTERM, and the seconds until its SIGKILL are still of use.
        while signals.next().await != first {}
        note(
            "Left without cleaning up. `agents-conformance cleanup --run ID` removes what the run made.",
        );
        std::process::exit(u8::from(ExitStatus::NotEstablished).into());
    });
    Ok(interrupt)
}

#[cfg(unix)]
struct Signals([tokio::signal::unix::Signal; 2]);

#[cfg(unix)]
impl Signals {
    fn new() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
    }

    /// Which of the two came.
    async fn next(&mut self) -> usize {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => 0,
            _ = terminate.recv() => 1,
        }
    }
}

#[cfg(windows)]
struct Signals(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Signals {
    fn new() -> io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    async fn next(&mut self) {
        self.0.recv().await;
    }
}
