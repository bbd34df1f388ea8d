//! Pausing holds execution, and refuses no input.

use crate::checks::prelude::*;
use crate::checks::scenarios::{RESUMED_QUEUE, RunningTask};
use crate::checks::timing::{
    days_ahead, entry_at, expect_next_wake, expect_no_fire, next_fire, pass_fire,
};

pub fn checks() -> Vec<Check> {
    vec![
        Check::new(
            "agents/pause/holds-work",
            "Work for a paused agent stays queued, and runs on resume",
            ["AGENT-13"],
            holds_work,
        )
        .agents(0)
        .uses(&RESUMED_QUEUE),
        Check::new(
            "agents/pause/disarms",
            "A paused agent arms no wake, and arms it again on resume",
            ["AGENT-13"],
            disarms,
        )
        .hidden_by("wake-fields-frozen"),
        Check::new(
            "agents/pause/drops-fires",
            "A fire that comes due during a pause is not run, then or later",
            ["AGENT-13"],
            drops_fires,
        )
        .risky_tasks(2)
        .at_once(2, 1)
        .slow(),
        Check::new(
            "agents/pause/spares-the-slice",
            "A pause does not abort the slice that is running",
            ["AGENT-13"],
            spares_the_slice,
        )
        .needs(Need::SimulatedModel)
        .model_tasks(1),
    ]
}

async fn holds_work(cx: Cx) -> Checked {
    let queue = cx.shared(&RESUMED_QUEUE)?;

    cx.expect_reply(&queue.sent).has_status(202);
    cx.expect(queue.while_paused.at("status")).is("queued");
    cx.expect(queue.tasks[0].at("status")).is_not("cancelled");
    Ok(())
}

async fn disarms(cx: Cx) -> Checked {
    let fire = days_ahead(30);
    let agent = cx.agent(json!({"schedule": entry_at(fire, json!({}))})).await?;

    cx.expect(agent.pause().await?.at("next_wake_at")).is_null();
    cx.expect(agent.get().read().await?.at("next_wake_at")).is_null();
    expect_next_wake(&cx, &agent.resume().await?, fire);
    Ok(())
}

async fn drops_fires(cx: Cx) -> Checked {
    let fire = next_fire(&cx).await?;
    let agent = cx.paused_agent(json!({"schedule": entry_at(fire.at, json!({}))})).await?;

    pass_fire(&cx, fire).await?;

    expect_no_fire(&cx, &agent).await?;
    agent.resume().await?;
    expect_no_fire(&cx, &agent).await
}

async fn spares_the_slice(cx: Cx) -> Checked {
    let busy = RunningTask::start(&cx, json!({})).await?;

    busy.agent.pause().await?;

    // Two more turns begin, so neither the turn under way nor the slice was cut short.
    let (turn, mut wait) = (busy.turns().await? + 2, cx.wait("a task to take a turn"));
    loop {
        let turns = busy.turns().await?;
        let status = busy.agent.reread(&busy.task).await?.at("status");
        cx.expect(status).is_one_of(["running", "done"]).or_stop()?;
        if turns >= turn {
            return Ok(());
        }
        wait.tick().await?;
    }
}
