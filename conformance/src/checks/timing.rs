//! Schedules that fire at a known minute, and waiting for that minute.

use chrono::{DateTime, DurationRound, TimeDelta, Utc};

use super::prelude::*;
use crate::client::TimedStep;

/// What a schedule entry says. It has no digit, so that a count of fires stands out in it.
pub const SCHEDULED_TEXT: &str = "This is a scheduled check. Reply with the one word: ok.";

fn whole_minute_after(instant: DateTime<Utc>) -> DateTime<Utc> {
    instant.duration_round_up(TimeDelta::minutes(1)).unwrap_or(instant)
}

/// A minute that no run lives to see.
pub fn days_ahead(days: i64) -> DateTime<Utc> {
    whole_minute_after(Utc::now() + TimeDelta::days(days))
}

/// A minute that a [slow](Check::slow) check can reach. Until it does, its set-up is a timed step.
pub struct ComingFire {
    pub at: DateTime<Utc>,
    step: TimedStep,
}

pub async fn next_fire(cx: &Cx) -> Result<ComingFire, Stop> {
    let step = cx.timed_step().await?;
    let margin =
        if cx.capabilities().control { TimeDelta::hours(1) } else { TimeDelta::seconds(20) };
    Ok(ComingFire { at: whole_minute_after(cx.now().await? + margin), step })
}

/// A schedule entry for one date and minute, [`merged`] with `changes`.
pub fn entry_at(fire: DateTime<Utc>, changes: Value) -> Value {
    merged(json!({"cron": cron_at(fire), "text": SCHEDULED_TEXT}), changes)
}

/// The task that a fire makes on an agent with no other work.
pub async fn fired_task(cx: &Cx, agent: &Agent, fire: ComingFire) -> Result<Observed, Stop> {
    if cx.now().await? >= fire.at {
        return Err(Stop::inconclusive("the set-up took until after the minute of the fire"));
    }
    drop(fire.step);
    cx.reach(fire.at).await?;
    // No runtime fires on the dot, so a look at once would be wasted.
    cx.wait_out_quiet_period().await;
    let board = cx.poll("a schedule to fire", agent.tasks(), |board| board.at("items.0").exists());
    Ok(board.await?.at("items.0"))
}

/// An agent whose progress shows that the runtime has come to some work, so that another agent's stillness means
/// something. The usual model refuses its `flex` tasks at no cost, so each is only a risky task.
pub async fn witness(project: &Project, changes: Value) -> Result<Agent, Stop> {
    project.agent(merged(json!({"completion_window": "flex"}), changes)).await
}

/// Lets the minute of a fire pass, until a [`witness`] with the same minute has fired.
pub async fn pass_fire(cx: &Cx, fire: ComingFire) -> Checked {
    let witness = witness(cx, json!({"schedule": entry_at(fire.at, json!({}))})).await?;
    fired_task(cx, &witness, fire).await.map(drop)
}

/// Expects the board to stay empty.
pub async fn expect_no_fire(cx: &Cx, agent: &Agent) -> Checked {
    cx.wait_out_quiet_period().await;
    cx.expect(agent.tasks().read().await?.at("items")).is(json!([]));
    Ok(())
}

pub fn expect_next_wake(cx: &Cx, agent: &Observed, fire: DateTime<Utc>) -> Judged {
    cx.expect(agent.at("next_wake_at")).is_instant(fire)
}
