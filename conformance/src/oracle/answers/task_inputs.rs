//! The fields of a task that stay as they were sent.

use serde_json::Value;

use super::case::Case;
use crate::oracle::json::{compact, instant};
use crate::oracle::state::{KnownTask, Origin, TASK_INPUTS};

pub fn read(case: &mut Case, task: &mut KnownTask, record: &Value) {
    let Case { agent, exchange, judge, .. } = case;
    let agents_window =
        |window: &Value| agent.setting_as_seen("completion_window").may_be(task.made, window);
    let (is_asap, is_the_agents) = (record["window"] == "asap", agents_window(&record["window"]));
    for ((name, clause), history) in TASK_INPUTS.into_iter().zip(&mut task.inputs) {
        let (clause, because, defect) = match (name, task.origin) {
            ("window", Origin::Send { names_a_window: false, .. } | Origin::Delivery) => {
                ("WINDOW-3", "the window of its agent", is_asap.then_some("window-not-inherited"))
            }
            // On an `asap` agent two defects look alike. Any other agent tells which it is.
            ("window", Origin::Send { window_is_standard: true, .. })
                if is_asap && is_the_agents =>
            {
                continue;
            }
            ("window", Origin::Send { window_is_standard: true, .. }) => {
                let replaced = is_the_agents.then_some("standard-window-replaced");
                (
                    clause,
                    "as it was sent",
                    replaced.or(is_asap.then_some("standard-window-narrowed")),
                )
            }
            ("payload", Origin::Delivery) => ("HOOK-5", "the body of its delivery", None),
            ("created_at", _) | (_, Origin::Delivery | Origin::OpenSend | Origin::Other) => {
                (clause, "as it was shown before", None)
            }
            _ => (clause, "as it was sent", None),
        };
        let ruling = judge.agrees(
            clause,
            (record, name),
            record.get(name).map(compact),
            (history, exchange.span),
            because,
        );
        ruling.defect(defect.unwrap_or_default(), defect.is_some());
    }
    task.created_at = task.created_at.or(instant(&record["created_at"]));
    if matches!(task.origin, Origin::Send { .. } | Origin::Delivery) {
        judge.is("SCHED-5", (record, "missed_fires"), 0, "since no schedule made it");
    }
}
