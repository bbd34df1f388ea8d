//! A task that is shown before any answer has named it: what can have made it, and what it must then hold.

use serde_json::Value;

use super::case::Case;
use super::fires;
use crate::oracle::json::{compact, same};
use crate::oracle::state::{Delivery, KnownTask, Origin, TASK_INPUTS};

pub fn explain(case: &mut Case, record: &Value) -> KnownTask {
    let mut task = KnownTask { made: case.exchange.ever(), ..KnownTask::default() };
    if !case.agent.was_made_in_sight {
        for (name, _) in TASK_INPUTS {
            task.set_input(name, record.get(name).map(compact));
        }
        return task;
    }
    let may_be_sent = case.agent.board.may_have_another_task();
    let is_fired = case.activity().may_have_fired
        && case.agent.fires.entries.iter().any(|entry| entry.fits(record));
    let subscription = &record["metadata"]["trigger_subscription_id"];
    let is_delivered =
        case.agent.hooks.deliveries.iter().any(|it| it.subscription_id == *subscription);
    match record["source"].as_str().unwrap_or_default() {
        "webhook" => delivered(case, record, &mut task),
        "schedule" => fires::read_task(case, record),
        "agent" | "self" if case.activity().may_have_run => {}
        _ if is_delivered => delivered(case, record, &mut task),
        _ if may_be_sent => task.origin = Origin::OpenSend,
        _ if is_fired => fires::read_task(case, record),
        _ if !subscription.is_null() => delivered(case, record, &mut task),
        _ => {
            let text = compact(&record["text"]);
            let is_a_twin = case.agent.board.keys.values().any(|first| first.body["text"] == text);
            let expected = "no task but those of the sends that were accepted, one for each key";
            case.judge.field(
                if is_a_twin { "TASK-7" } else { "TASK-1" },
                (record, "id"),
                false,
                expected,
            );
        }
    }
    task
}

fn delivered(case: &mut Case, record: &Value, task: &mut KnownTask) {
    let Case { agent, judge, .. } = case;
    let (payload, subscription) =
        (compact(&record["payload"]), &record["metadata"]["trigger_subscription_id"]);
    let misfit = |delivery: &Delivery| {
        let payload_misfit =
            delivery.payload.as_ref().map_or(1, |sent| if same(sent, &payload) { 0 } else { 4 });
        (
            payload_misfit + 2 * u8::from(delivery.subscription_id != *subscription),
            delivery.accepted.is_none(),
            delivery.accepted,
        )
    };
    let deliveries = &mut agent.hooks.deliveries;
    let Some(index) = (0..deliveries.len()).min_by_key(|&index| misfit(&deliveries[index])) else {
        judge.field(
            "HOOK-4",
            (record, "id"),
            false,
            "no task but one for each delivery that was accepted",
        );
        return;
    };
    let delivery = deliveries.remove(index);
    (task.origin, task.is_due_at_once) = (Origin::Delivery, true);
    let because = "since a delivery made it";
    judge
        .is("HOOK-5", (record, "source"), "webhook", because)
        .defect(fires::ALWAYS_API, record["source"] == "api");
    judge.is("HOOK-5", (record, "metadata.event_type"), "webhook.received", because);
    judge.is(
        "HOOK-5",
        (record, "metadata.trigger_subscription_id"),
        delivery.subscription_id,
        "that of its hook",
    );
    if let Some(sent) = delivery.payload {
        task.set_input("payload", [sent]);
    }
    task.set_input("window", agent.possible("completion_window", task.made).unwrap_or_default());
    let text = record["text"].as_str().unwrap_or_default();
    let holds = delivery.words.iter().all(|word| text.contains(word));
    judge.field("HOOK-5", (record, "text"), holds, "a text with the body of the delivery in it");
}
