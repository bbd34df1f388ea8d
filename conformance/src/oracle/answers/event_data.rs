//! What an event of each kind carries, and what it says about its task and the budget.

use serde_json::Value;

use super::case::Case;
use super::event::Event;
use super::{delivered, task_tools};
use crate::oracle::json::integer;
use crate::oracle::judge::Shape;
use crate::oracle::state::Standing;
use crate::oracle::vocabulary::{ENDED_STATUSES, word_of};

const BUDGET_SHAPES: &[(&str, Shape, &str)] = &[
    ("data.spentMicroUsd", Shape::Count, "BUDGET-9"),
    ("data.taskMicroUsd", Shape::Count, "BUDGET-9"),
    ("data.maxOutputTokens", Shape::Count, "BUDGET-9"),
    ("data.reserveSource", Shape::OneOf(&["observed", "card", "none"]), "BUDGET-9"),
];

/// For an event that has not been shown before.
pub fn read(case: &mut Case, event: &Event) {
    match event.kind {
        "text_delta" if event.is_whole => {
            case.judge.field(
                "EVENT-8",
                (event.record, "data.text"),
                event.data["text"].is_string(),
                "a string",
            );
        }
        "tool_call" if event.is_whole => {
            case.judge.shapes(event.record, &[("data.name", Shape::Text, "EVENT-8")]);
            if event.data["name"] == "deliver" {
                case.agent.manifests.last_call_was_inline =
                    event.data["arguments"]["text"].is_string();
            }
        }
        "budget" if event.is_whole => budget(case, event),
        "tools_offered" => task_tools::read_offer(case, event),
        "subagent_started" => task_tools::read_sub_agent(case, event),
        "task_started" | "turn_started" | "usage" => started(case, event),
        "task_finished" => finished(case, event),
        "delivered" => delivered::read_event(case, event),
        _ => {}
    }
}

fn started(case: &mut Case, event: &Event) {
    let activity = case.activity();
    let Case { agent, exchange, judge, .. } = case;
    let task = event.task.and_then(|id| agent.board.tasks.get_key_value(id));
    let is_held = task.is_some_and(|(id, task)| {
        agent.standing(id, task, exchange.span.from, exchange, activity) == Standing::Held
    });
    let is_deferred = task.is_some_and(|(_, task)| {
        task.not_before.is_some_and(|start| start > exchange.clock.latest)
    });
    let clause = if is_deferred {
        "TASK-4"
    } else if activity.may_have_woken {
        "AGENT-13"
    } else {
        "EVENT-1"
    };
    judge.field(
        clause,
        (event.record, "kind"),
        activity.may_have_run && !is_held,
        "no event of work that cannot have started",
    );
}

fn finished(case: &mut Case, event: &Event) {
    let task = event.task.and_then(|id| case.agent.board.tasks.get_mut(id));
    let (Some(task), Some(status)) = (task, word_of(ENDED_STATUSES, event.data["status"].as_str()))
    else {
        return;
    };
    let earlier = task.ending.as_ref().map(|ending| ending.status).or(task.finished_as);
    let expected = format_args!("{:?}, as the task ended", earlier.unwrap_or_default());
    if case
        .judge
        .field(
            "TASK-9",
            (event.record, "data.status"),
            earlier.is_none_or(|it| it == status),
            expected,
        )
        .held()
    {
        task.finished_as = Some(status);
    }
}

fn budget(case: &mut Case, event: &Event) {
    let Case { agent, exchange, judge, .. } = case;
    judge.shapes(event.record, BUDGET_SHAPES);
    let task = event.task.and_then(|id| agent.board.tasks.get(id));
    let sent = task.map(|task| task.made.from).unwrap_or_default();
    for (name, setting) in
        [("capMicroUsd", "budget.cap_micro_usd"), ("maxTaskMicroUsd", "budget.max_task_micro_usd")]
    {
        // A slice that is under way may keep the budget that it began with.
        let span = exchange.span.since(sent).trailing(exchange.lag);
        let holds = event.data.get(name).is_some_and(|shown| {
            agent
                .setting(setting)
                .may_be(span, &integer(shown).map_or_else(|| shown.clone(), Value::from))
        });
        judge.field(
            "BUDGET-9",
            (event.record, &format!("data.{name}")),
            holds,
            format_args!("the agent's `{setting}`"),
        );
    }
    let is_of_this_period = task.map_or(agent.period.start.is_none(), |it| agent.period.holds(it));
    if let Some(spent) = integer(&event.data["spentMicroUsd"])
        && is_of_this_period
        && agent.is_in_known_period(exchange)
    {
        let own = integer(&event.data["taskMicroUsd"]).unwrap_or_default();
        let least = agent.spent_before(sent).saturating_add(own);
        let expected =
            format_args!("at least {least}, which this task and those before it have spent");
        judge.field("BUDGET-9", (event.record, "data.spentMicroUsd"), spent >= least, expected);
    }
}
