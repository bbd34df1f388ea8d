//! What a task's events say of its tools and its sub-agents, against its mode, its window and its agent.

use serde_json::{Value, json};

use super::case::Case;
use super::event::Event;
use crate::oracle::history::{History, Span};
use crate::oracle::json::any_part;
use crate::oracle::state::KnownTask;

/// The event's task, and the span in which its agent's settings may have been read for it.
fn task_of<'a>(case: &'a Case, event: &Event) -> Option<(&'a KnownTask, Span)> {
    let task = case.agent.board.tasks.get(event.task?)?;
    Some((task, task.settings_span(&case.exchange)))
}

/// Whose window counts is not documented, so the task's and its agent's have to agree.
fn cannot_delegate(case: &Case, task: &KnownTask, life: Span) -> bool {
    let is = |history: &History, value: Value| history.sure(life) == Some(&value);
    let setting = |name| case.agent.setting(name);
    is(task.input("mode"), json!("ask"))
        || is(setting("delegate_models"), json!([]))
        || is(task.input("window"), json!("flex"))
            && is(setting("completion_window"), json!("flex"))
}

/// The form of the list is not documented, and a sub-agent has a list of its own.
pub fn read_offer(case: &mut Case, event: &Event) {
    let offers = |tool: &str| any_part(event.data, &mut |part| part == tool);
    // A switch or a kit may have changed since, but not what the deployment has behind a tool.
    for &tool in
        case.agent.unbacked_tools.iter().filter(|tool| matches!(**tool, "web_search" | "browser"))
    {
        let expected = format_args!("no `{tool}`, which the deployment has nothing to back");
        let ruling = case.judge.field("AGENT-10", (event.record, "data"), !offers(tool), expected);
        ruling.defect("phantom-tools-offered", true);
    }
    let Some((task, life)) = task_of(case, event) else { return };
    let mode = task.input("mode").sure(life).and_then(Value::as_str);
    let (is_asked, is_to_act) = (mode == Some("ask"), mode == Some("act"));
    let (is_alone, field) = (cannot_delegate(case, task, life), (event.record, "data"));
    if is_asked {
        let holds = !offers("bash") && !offers("edit");
        case.judge.field("TASK-3", field, holds, "neither `bash` nor `edit`, in mode `ask`");
    }
    if is_alone {
        let expected = "no `delegate`, given its mode, its window and `delegate_models`";
        case.judge.field("TASK-17", field, !offers("delegate"), expected);
        if is_to_act && offers("message_user") {
            case.judge.field("TASK-18", field, offers("deliver"), "`deliver`, in mode `act`");
        }
    }
}

pub fn read_sub_agent(case: &mut Case, event: &Event) {
    let Some((task, life)) = task_of(case, event) else { return };
    let holds = !cannot_delegate(case, task, life);
    let expected = "no sub-agent, given its mode, its window and `delegate_models`";
    if !case.judge.field("TASK-17", (event.record, "kind"), holds, expected).held() {
        return;
    }
    // No page names the field, but a `model` can mean nothing else.
    let lists = case.agent.possible("delegate_models", life);
    if let Some((model, lists)) = event.data.get("model").filter(|it| it.is_string()).zip(lists) {
        let holds = lists.iter().any(|list| list.as_array().is_none_or(|it| it.contains(model)));
        case.judge.field(
            "TASK-17",
            (event.record, "data.model"),
            holds,
            "one of `delegate_models`",
        );
    }
}
