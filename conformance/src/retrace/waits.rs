//! Has the steps wait where the run did.

use std::time::Duration;

use agents_fixtures::{Patience, Step};

use super::cut::Cut;
use super::history::{Entry, answer};
use crate::client::{Awaited, JournalEntry, Pause};
use crate::steps::sets_work_going;

const AT_REST: [&str; 5] = [
    r#"200 status="done" *"#,
    r#"200 status="failed" *"#,
    r#"200 status="cancelled" *"#,
    r#"200 status="braked" *"#,
    r#"200 status="waiting" blocked_reason="*"#,
];
const RUNNING: &str = r#"200 status="running" *"#;
/// By then the minute that `$next_minute` names has begun.
const PAST_THE_NEXT_MINUTE_S: u32 = 75;
/// A run repeats no read for longer while a copy catches up, nor pauses for longer between two looks.
const LONGEST_POLL: Duration = Duration::from_secs(15);
const LONGEST_GAP: Duration = Duration::from_secs(6);

/// `steps` are those of the cut's entries.
pub(super) fn add_waits(cut: &Cut, steps: &mut [Step]) {
    let (pauses, entries) = (cut.history.journal.pauses(), cut.entries().collect::<Vec<_>>());
    let names_the_next_minute =
        steps.iter().any(|it| it.written_body().is_some_and(|it| it.contains("$next_minute")));
    let (mut copies_may_trail, mut has_awaited_a_turn) = (false, false);
    for (index, (step, entry)) in steps.iter_mut().zip(&entries).enumerate() {
        let since = index.checked_sub(1).map_or(u64::MAX, |previous| entries[previous].number);
        let is_between = |number| since < number && number <= entry.number;
        for (_, _, pause) in
            pauses.iter().filter(|(lane, it, _)| cut.lanes.contains(lane) && is_between(*it))
        {
            match pause {
                Pause::QuietPeriod => step.waits_out_lag = true,
                Pause::Sleep(_) if names_the_next_minute => {
                    step.pause_seconds = PAST_THE_NEXT_MINUTE_S
                }
                Pause::Sleep(time) => step.pause_seconds += time.as_secs() as u32 + 1,
            }
        }
        let is_last = entry.number == cut.last.number;
        match entry.awaited.get().filter(|_| entry.is_a_read()) {
            Some(&awaited) => {
                await_as_the_run_did(step, entry, awaited, is_last);
                // The run counted turns, where a step can only give them time.
                step.waits_out_lag = awaited == Awaited::Turn && has_awaited_a_turn;
                has_awaited_a_turn |= awaited == Awaited::Turn;
                copies_may_trail = true;
            }
            None if entry.is_a_read() => {
                step.waits_out_lag |= std::mem::take(&mut copies_may_trail);
                step.pause_seconds += if is_last { seconds_polled(cut, entry) } else { 0 };
            }
            None => copies_may_trail |= sets_work_going(step) || step.path.ends_with("/clock"),
        }
        if entry.is_throttled && entry.is_a_read() {
            (step.patience, step.until) = (Patience::Burst, vec!["429 *".to_owned()]);
        }
    }
}

/// Unless it is the step that judges, the task must also come to what it came to then.
fn await_as_the_run_did(step: &mut Step, entry: &JournalEntry, awaited: Awaited, is_last: bool) {
    let record = answer(entry);
    if let Some(rows) = record["items"].as_array() {
        let newest = format!("items.{}.id", rows.len().saturating_sub(1));
        "Wait for the board to have the task.".clone_into(&mut step.say);
        step.until = vec![format!(r#"200 {newest}="*"#)];
        step.look.insert(0, newest);
        return;
    }
    let is_a_turn = awaited == Awaited::Turn;
    step.say = format!(
        "Wait until the task {}.",
        if is_a_turn { "has begun" } else { "has come to rest" }
    );
    step.look.retain(|field| !["status", "task.status"].contains(&field.as_str()));
    step.look.splice(..0, ["status", "blocked_reason"].map(str::to_owned));
    step.until =
        AT_REST.into_iter().chain(is_a_turn.then_some(RUNNING)).map(str::to_owned).collect();
    let came_to =
        step.until.iter().find(|it| it.contains(&format!(" status={} ", record["status"])));
    if let Some(status) = came_to.filter(|_| !is_last) {
        step.require = vec![status.clone()];
    }
}

/// For how long the run repeated this read, in the hope of another answer.
fn seconds_polled(cut: &Cut, last: &Entry) -> u32 {
    let mut first = last;
    for entry in cut.own_before(last).rev().filter(|entry| entry.lane == last.lane) {
        let gap = (first.sent_at - entry.sent_at).to_std().unwrap_or_default();
        if entry.url() != last.url() || !entry.is_a_read() || gap > LONGEST_GAP {
            break;
        }
        first = entry;
    }
    let polled = (last.sent_at - first.sent_at).to_std().unwrap_or_default();
    polled.min(LONGEST_POLL).as_secs_f64().ceil() as u32
}
