//! Gathers accepted rows that do not get in each other's way, so that one request can carry them all.

use std::sync::LazyLock;

use agents_fixtures::Resource;
use serde_json::Value;

use super::Case;

/// The number of the row's batch, and all the rows in it. A row that goes with no other has a batch to itself.
pub fn batch_of(case: Case) -> (usize, &'static [Case]) {
    static BATCHES: LazyLock<Vec<Vec<Case>>> = LazyLock::new(|| {
        let mut batches: Vec<Vec<Case>> = Vec::new();
        for case in Case::all().into_iter().filter(|case| case.is_accepted()) {
            match batches
                .iter_mut()
                .find(|batch| batch.iter().all(|&other| go_together(case, other)))
            {
                Some(batch) => batch.push(case),
                None => batches.push(vec![case]),
            }
        }
        batches
    });
    let is_it = |other: &Case| std::ptr::eq(other.row, case.row) && other.verb == case.verb;
    let found = BATCHES.iter().enumerate().find(|(_, batch)| batch.iter().any(is_it));
    found.map(|(number, batch)| (number, &batch[..])).expect("every accepted row is in a batch")
}

fn go_together(one: Case, other: Case) -> bool {
    // A key binds its whole body, and a task that could run needs money of its own.
    let stays_alone = |case: Case| {
        case.table.resource == Resource::Deliverable
            || case.field() == "idempotency_key"
            || case.could_run()
    };
    let overlap = |a: &String, b: &String| a.split('.').zip(b.split('.')).all(|(a, b)| a == b);
    (one.table.resource, one.verb) == (other.table.resource, other.verb)
        && !stays_alone(one)
        && !stays_alone(other)
        && !touched(one).iter().any(|a| touched(other).iter().any(|b| overlap(a, b)))
}

/// The dotted paths that a row sets.
fn touched(case: Case) -> Vec<String> {
    let mut paths = vec![case.field()];
    // An agent carries the run's id in its name and its metadata, and must keep one of them for `cleanup` to find it.
    if case.table.resource == Resource::Agent && case.field() == "metadata" {
        paths.push("name".to_owned());
    }
    for (section, fields) in case.rule.with.iter().filter_map(Value::as_object).flatten() {
        match fields.as_object() {
            Some(fields) => paths.extend(fields.keys().map(|key| format!("{section}.{key}"))),
            None => paths.push(section.clone()),
        }
    }
    paths
}
