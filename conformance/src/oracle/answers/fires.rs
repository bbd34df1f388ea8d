//! Each task that a schedule made has a fire behind it, and each fire makes a task.

use chrono::TimeDelta;
use serde_json::Value;

use super::case::Case;
use crate::oracle::demand::Demand;
use crate::oracle::exchange::CLOCK_ERROR;
use crate::oracle::json::instant;
use crate::oracle::requests::schedule::{self, NextFire, next_fire};
use crate::oracle::requests::settings::SETTINGS;
use crate::oracle::state::{PossibleFire, ScheduleEntry};
use crate::oracle::vocabulary::ENDED_STATUSES;

pub const ALWAYS_API: &str = "source-always-api";
/// An entry that is armed in the very minute that it names may still fire.
const GRACE: TimeDelta = TimeDelta::minutes(1);

/// For a creation, or an update that is being sent.
pub fn note_schedule(case: &mut Case, demand: &Demand) {
    let Case { agent, exchange, .. } = case;
    agent.fires.counted_until.get_or_insert((exchange.span.from, exchange.clock));
    let entries = schedule::in_full(&exchange.body["schedule"]);
    let due = match next_fire(&entries, exchange.clock.earliest) {
        NextFire::Never => return,
        NextFire::At(fire) => Some(fire),
        NextFire::Unknown => None,
    };
    agent.begin_work(exchange, due, true);
    let setting = SETTINGS.iter().find(|setting| setting.path == "schedule");
    let stored = setting.and_then(|setting| setting.stored_by(&exchange.body, demand));
    for fields in schedule::entries(&entries).iter().filter(|entry| entry["enabled"] != false) {
        agent
            .fires
            .entries
            .push(ScheduleEntry { fields: fields.clone(), schedule: stored.clone() });
    }
}

/// An update may pause the agent or arm its entries anew, and so do away with a fire that has just come due.
pub fn count_around_an_update(case: &mut Case) {
    count(case);
    case.agent.fires.possible.iter_mut().for_each(|fire| fire.owed = None);
}

/// Adds the fires since the last count.
fn count(case: &mut Case) {
    let Case { agent, exchange, .. } = case;
    let (now, clock) = (exchange.span.to, exchange.clock);
    let Some((then, before)) = agent.fires.counted_until.replace((now, clock)) else { return };
    let span = exchange.span.since(then);
    let (paused, schedule) = (agent.setting("paused"), agent.setting("schedule"));
    if !paused.may_be(span, &false.into()) {
        return;
    }
    let armed = schedule.sure(span).filter(|_| paused.sure(span).is_some());
    let may_be_armed =
        |entry: &ScheduleEntry| entry.schedule.as_ref().is_none_or(|it| schedule.may_be(span, it));
    let mut found = Vec::new();
    for (index, entry) in agent.fires.entries.iter().enumerate().filter(|it| may_be_armed(it.1)) {
        let due_after = |time| match next_fire(&entry.fields, time) {
            NextFire::At(fire) if fire > clock.latest => NextFire::Never,
            fire => fire,
        };
        let at = match due_after(before.earliest - GRACE) {
            NextFire::Never => continue,
            NextFire::At(fire) => Some(fire).filter(|_| due_after(fire) == NextFire::Never),
            NextFire::Unknown => None,
        };
        let was_armed = armed.is_some() && armed == entry.schedule.as_ref();
        let owed = match due_after(before.latest) {
            NextFire::At(fire) if was_armed && fire < clock.earliest => Some((fire, now)),
            _ => None,
        };
        found.push(PossibleFire { entry: index, at, not_before: then, owed });
    }
    for fire in found {
        let known = &mut agent.fires.possible;
        match known.iter_mut().find(|it| (it.entry, it.at) == (fire.entry, fire.at)) {
            Some(same) => same.owed = fire.owed.or(same.owed),
            None => known.push(fire),
        }
    }
}

/// For a task that only a schedule can have made.
pub fn read_task(case: &mut Case, record: &Value) {
    count(case);
    let Case { agent, exchange, judge, .. } = case;
    agent.fires.tasks += 1;
    let fires = &agent.fires;
    let has_a_fire =
        fires.tasks <= fires.possible.len() || fires.possible.iter().any(|it| it.at.is_none());
    let expected = "no task but one for each time that an armed entry came due";
    if !judge.field("SCHED-3", (record, "source"), has_a_fire, expected).held() {
        return;
    }
    let because = "since a schedule made it";
    judge
        .is("SCHED-3", (record, "source"), "schedule", because)
        .defect(ALWAYS_API, record["source"] == "api");
    judge.is("SCHED-3", (record, "mode"), "act", because);
    let fitting = || fires.possible.iter().filter(|fire| fires.entries[fire.entry].fits(record));
    let expected = "the text of an armed entry that has come due";
    if judge.field("SCHED-3", (record, "text"), fitting().next().is_some(), expected).held() {
        let shown = &record["window"];
        let gives_it = |fire: &PossibleFire| match &fires.entries[fire.entry].fields["window"] {
            Value::Null => {
                let span = exchange.span.since(fire.not_before).trailing(exchange.lag);
                agent.setting("completion_window").may_be(span, shown)
            }
            window => window == shown,
        };
        let expected = "its entry's window, or else the one that its agent then had";
        judge
            .field("SCHED-4", (record, "window"), fitting().any(gives_it), expected)
            .defect("schedule-window-dropped", shown == "asap");
    }
}

/// For a page that holds the whole board. A fire may wait for the tasks before it, or be counted into one.
pub fn read_board(case: &mut Case, rows: &[(&str, &Value)]) {
    count(case);
    let Case { world, agent, exchange, judge } = case;
    let has_ended =
        |(_, row): &(&str, &Value)| ENDED_STATUSES.iter().any(|it| row["status"] == *it);
    let is_free = rows.iter().all(has_ended) && !world.has_conditions(agent);
    let Some(patience) = world.patience.filter(|_| is_free) else { return };
    for fire in &agent.fires.possible {
        let (Some((due, since)), entry) = (fire.owed, &agent.fires.entries[fire.entry]) else {
            continue;
        };
        let is_its_task = |(_, row): &(&str, &Value)| {
            entry.fits(row) && instant(&row["ended_at"]).is_none_or(|end| due - end <= CLOCK_ERROR)
        };
        if !rows.iter().any(is_its_task) {
            let holds = exchange.span.from.saturating_sub(since) < patience;
            world.awaits_a_task |= holds;
            let expected = format_args!("one, since an entry came due at {}", due.to_rfc3339());
            judge.whole("SCHED-3", ("the tasks of a fire", 0), holds, expected);
        }
    }
}
