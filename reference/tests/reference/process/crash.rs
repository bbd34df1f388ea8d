use std::time::Duration;

use super::load::Load;
use crate::support::*;

/// The audit also holds each task that got a 202 to one ending, and each finished call to one charge.
#[apply(on_both_databases)]
async fn event_10_all_that_was_acknowledged_or_seen_survives_kill_9(database: TestDatabase) {
    let mut command = Process::command(&database.location);
    let mut server = [Process::start(command.args(["--lease", "1"])).await];
    let load = Load::start(join_all((0..6).map(|_| server[0].agent(json!({})))).await, &server);
    load.progress().await;

    let mut kills = 0;
    while kills < 3 || load.interruptions() == 0 {
        assert!(kills < 12, "no kill fell within a model call");
        // A task has just ended, so each kill falls at another point of the next.
        tokio::time::sleep(Duration::from_millis(50) * kills).await;
        server[0].end("KILL").await;
        kills += 1;
        server = [Process::start(&mut command).await];
        load.move_to(&server);
        load.progress().await;
    }

    load.audit(&server[0]).await;
}
