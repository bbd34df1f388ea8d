//! Periods and fires, on a clock that the control routes move.

use std::time::Duration;

use rstest::rstest;
use serde_json::{Value, json};

use super::dialogue::{Dialogue, LAG};
use super::records::{agent, budget, done, page, spend, task, with};

const TODAY: &str = "2027-03-10T00:00:00Z";
const TOMORROW: &str = "2027-03-11T00:00:00Z";
const FIRST_OF_THE_MONTH: &str = "2027-03-01T00:00:00Z";
const PATIENCE: Duration = Duration::from_secs(10);

fn pass_a_day(dialogue: &mut Dialogue) {
    let day = json!({"advance_ms": 86_400_000});
    dialogue.call("POST /_control/users/u/clock", day, 200, json!({}));
}

fn made_with(fields: Value, shown: Value) -> Dialogue {
    let mut dialogue = Dialogue::new();
    let body = json!({"name": "first", "model": "example/model-1", "budget": budget()});
    dialogue.call("POST /agents", with(body, fields.clone()), 201, agent(with(fields, shown)));
    dialogue
}

#[rstest]
#[case::a_new_day("day", [TODAY, TOMORROW], 0, &[])]
#[case::a_day_that_counts_the_last("day", [TODAY, TOMORROW], 400, &["SPEND-4 the micro_usd of the meter's groups"])]
#[case::the_same_month("month", [FIRST_OF_THE_MONTH; 2], 400, &[])]
#[case::a_month_that_forgets("month", [FIRST_OF_THE_MONTH; 2], 0, &["SPEND-3 spent_micro_usd"])]
#[case::a_month_of_a_day("month", [FIRST_OF_THE_MONTH, TOMORROW], 400, &["SPEND-3 period_start"])]
fn a_day_later_the_meter_shows(
    #[case] period: &str,
    #[case] starts: [&str; 2],
    #[case] spent: i64,
    #[case] findings: &[&str],
) {
    let budget = with(budget(), json!({"period": period}));
    let shown = with(budget.clone(), json!({"hard": true, "period_start": starts[0]}));
    let mut dialogue = made_with(json!({"budget": budget}), json!({"budget": shown}));
    let meter = |spent, start| {
        let mut meter = with(spend("t", spent), json!({"period": period, "period_start": start}));
        meter["groups"][0]["calls"] = i64::from(spent > 0).into();
        meter["metered"]["calls"] = meter["groups"][0]["calls"].clone();
        meter
    };
    dialogue.call("POST /agents/a/tasks", json!({"text": "Work."}), 202, task("t", json!({})));
    dialogue.read("/agents/a/tasks/t", done("t", 400));
    dialogue.wait(LAG);
    dialogue.read("/agents/a/spend?by=task", meter(400, starts[0]));
    dialogue.expect(&[]);

    pass_a_day(&mut dialogue);
    dialogue.read("/agents/a/spend?by=task", meter(spent, starts[1]));
    dialogue.expect(findings);
}

fn schedule(text: &str) -> Value {
    json!({"schedule": [{"cron": "0 18 * * *", "text": text}]})
}

fn scheduled() -> Dialogue {
    let mut dialogue =
        made_with(schedule("Work."), json!({"next_wake_at": "2027-03-10T18:00:00Z"}));
    dialogue.expect_progress_within(PATIENCE);
    dialogue
}

fn fired(id: &str) -> Value {
    let at = "2027-03-11T11:59:59Z";
    with(done(id, 0), json!({"source": "schedule", "created_at": at, "ended_at": at}))
}

#[rstest]
#[case::none(&[], &["SCHED-3 the tasks of a fire"])]
#[case::one(&["t1"], &[])]
#[case::two(&["t1", "t2"], &["SCHED-3 items[].source"])]
fn a_fire_makes_this_many_tasks(#[case] ids: &[&str], #[case] findings: &[&str]) {
    let mut dialogue = scheduled();
    pass_a_day(&mut dialogue);
    dialogue.read("/agents/a/tasks", page(json!([]), None));
    assert!(dialogue.awaits_progress());
    dialogue.wait(PATIENCE);
    dialogue.read("/agents/a/tasks", page(Vec::from_iter(ids.iter().map(|id| fired(id))), None));
    dialogue.expect(findings);
}

#[rstest]
#[case::by_a_pause(json!({"paused": true}), Value::Null, "SCHED-3 source")]
#[case::by_another_schedule(schedule("Rest."), json!("2027-03-10T18:00:00Z"), "SCHED-3 text")]
fn an_entry_is_disarmed(#[case] changes: Value, #[case] next_wake: Value, #[case] finding: &str) {
    let mut dialogue = scheduled();
    let shown = with(with(schedule("Work."), changes.clone()), json!({"next_wake_at": next_wake}));
    dialogue.call("PATCH /agents/a", changes, 200, agent(shown));
    pass_a_day(&mut dialogue);
    dialogue.expect(&[]);

    dialogue.read("/agents/a/tasks/t", fired("t"));
    assert_eq!(dialogue.found()[0], finding);
}
