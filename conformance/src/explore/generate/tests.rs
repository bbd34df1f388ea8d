use std::collections::BTreeSet;

use super::*;
use crate::explore::routes::{name, route_of};
use crate::safety::is_deferred;
use crate::steps::variables::{GIVEN, used_by};

const PAUSED: Scope = Scope { runs_tasks: false, has_second_project: true };
const RUNNING: Scope = Scope { runs_tasks: true, has_second_project: true };
const CONFINED: Scope = Scope { runs_tasks: false, has_second_project: false };

fn sequences(scope: Scope) -> impl Iterator<Item = Vec<Step>> {
    (0..120).map(move |number| sequence(number / 20, number % 20, scope))
}

#[test]
fn a_seed_gives_one_sequence_and_another_seed_another() {
    assert_eq!(sequence(7, 3, RUNNING), sequence(7, 3, RUNNING));
    assert_ne!(sequence(7, 3, RUNNING), sequence(8, 3, RUNNING));
}

#[test]
fn the_first_sequence_reaches_all_the_routes() {
    for (seed, scope) in (0..20).zip([PAUSED, RUNNING, CONFINED].into_iter().cycle()) {
        let reached: BTreeSet<_> = sequence(seed, 0, scope).iter().filter_map(route_of).collect();
        assert_eq!(reached, agents_fixtures::routes().iter().map(name).collect());
    }
}

#[test]
fn a_sequence_uses_only_variables_that_it_sets() {
    for scope in [PAUSED, RUNNING, CONFINED] {
        for steps in sequences(scope) {
            let second = scope.has_second_project.then_some(SECOND_USER);
            let mut set: BTreeSet<_> = GIVEN.into_iter().chain(second).map(str::to_owned).collect();
            for step in &steps {
                set.extend(step.set.keys().cloned());
                assert!(used_by(step).is_subset(&set), "{step:?}");
                set.extend(step.keep.keys().cloned());
            }
        }
    }
}

#[test]
fn no_write_leaves_an_agent_without_the_mark_of_its_run() {
    for steps in sequences(RUNNING) {
        for made in steps.iter().filter(|step| route_of(step).as_deref() == Some("POST /agents")) {
            let body = made.body.clone().unwrap();
            let (field, mark) = match body["metadata"]["conformance_run"] == "$run" {
                true => ("metadata", "$run"),
                false => ("name", "$name"),
            };
            let agent = made.keep.keys().next().map(|variable| format!("/${variable}"));
            let updates = steps.iter().filter(|step| {
                step.method == "PATCH" && agent.as_ref().is_some_and(|it| step.path.ends_with(it))
            });
            let written = updates.chain([made]).filter_map(|step| step.body.as_ref()?.get(field));
            written.for_each(|value| assert!(value.to_string().contains(mark), "{value}"));
        }
    }
}

#[test]
fn where_tasks_must_not_run_each_is_deferred_and_no_hook_or_schedule_makes_one() {
    for step in sequences(PAUSED).flatten() {
        let body = step.body.clone().unwrap_or_default();
        assert!(step.secret.is_none(), "{step:?}");
        assert!(
            route_of(&step).as_deref() != Some("POST /agents/:id/tasks") || is_deferred(&body),
            "{step:?}"
        );
        let schedule = body.get("schedule").cloned().unwrap_or(serde_json::json!([]));
        for entry in schedule.as_array().cloned().unwrap_or_else(|| vec![schedule]) {
            assert!(entry["cron"].as_str().unwrap().ends_with(" 29 2 *"), "{step:?}");
        }
    }
}
