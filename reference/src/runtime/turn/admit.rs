//! The turn boundary: all that can stop a task before its next call, in the order in which it binds.

use serde_json::json;

use super::model_error;
use crate::domain::defect::Defect;
use crate::domain::desk::Desk;
use crate::domain::event::Kind;
use crate::domain::gate::{Gate, Quote};
use crate::domain::price::Card;
use crate::domain::task::{Ending, Task, TaskError};
use crate::domain::tools::Tool;
use crate::domain::window::{WINDOW_MODEL, Window};
use crate::runtime::run::{Halt, Lineage};

/// A call that a thread wants to make.
pub(super) struct Request {
    pub model: String,
    pub window: Window,
    pub card: Option<Card>,
    pub prompt_tokens: u64,
    pub output_ceiling: u64,
    pub tools: Vec<Tool>,
    pub lineage: Lineage,
}

pub(super) struct Admission {
    pub quote: Quote,
    /// The control routes have taken away every means of pricing this model.
    pub is_unpriced: bool,
    pub max_output_tokens: u64,
    pub time_allowed_ms: i64,
    /// The name and value of the limit that `time_allowed_ms` comes from.
    pub time_limit: (&'static str, i64),
    pub clock_offset_ms: i64,
}

impl Request {
    /// A fault of the model's fails a task, but is only a tool's error to a task that delegated.
    pub fn fail(
        &self,
        desk: &mut Desk,
        task: &mut Task,
        error: Box<TaskError>,
    ) -> Result<Box<TaskError>, Halt> {
        if self.lineage.is_root() {
            Err(self.lineage.end(desk, task, Ending::Failed(error)))
        } else {
            Ok(error)
        }
    }
}

/// The inner error is a sub-agent's failure.
pub(super) fn admit(
    desk: &mut Desk,
    task: &mut Task,
    request: &Request,
) -> Result<Result<Admission, Box<TaskError>>, Halt> {
    let limits = desk.agent.config.limits;
    let wall_left_ms = limits.task_wall_ms
        - task.progress.wall_start.map_or(0, |start| desk.now.ms_since(start).max(0));
    let stop = if desk.is_cancelling(task) {
        Some(Ending::Cancelled)
    } else if wall_left_ms <= 0 {
        Some(Ending::Failed(TaskError::limit_reached("taskWallMs", limits.task_wall_ms)))
    } else if task.progress.turns >= limits.max_turns_per_task {
        Some(Ending::Failed(TaskError::limit_reached("maxTurnsPerTask", limits.max_turns_per_task)))
    } else {
        None
    };
    if let Some(ending) = stop {
        return Err(request.lineage.end(desk, task, ending));
    }
    if let Some(error) = why_unservable(desk, request) {
        return request.fail(desk, task, error).map(Err);
    }

    let is_unpriced = desk.agent.conditions.unpriced_models.contains(&request.model);
    let card = request.card.filter(|_| !is_unpriced).map(|card| card.rates);
    let quote = Quote::new(desk.agent.state.observed_rates.get(&request.model).copied(), card);
    let gate = Gate::new(&desk.agent, task, desk.now, desk.defects);
    let allowance = gate.size(quote, request.prompt_tokens, request.output_ceiling);
    let budget = &desk.agent.config.budget;
    let report = json!({
        "spentMicroUsd": gate.spent,
        "capMicroUsd": budget.cap_micro_usd,
        "taskMicroUsd": task.progress.spent,
        "maxTaskMicroUsd": budget.max_task_micro_usd,
        "reserveMicroUsd": allowance.reserve,
        "maxOutputTokens": allowance.max_output_tokens,
        "reserveSource": quote.source,
        "reserveClampedByCard": quote.clamped_by_card,
    });
    desk.emit(task, Kind::Budget, report);
    gate.admit(allowance).map_err(|ending| request.lineage.end(desk, task, ending))?;

    desk.agent.state.braked = false;
    task.progress.turns += 1;
    task.progress.call_in_flight = true;
    let turn = json!({"turn": task.progress.turns, "model": request.model, "window": request.window, "depth": request.lineage.0.len()});
    desk.emit(task, Kind::TurnStarted, turn);
    desk.emit(task, Kind::ToolsOffered, json!({"tools": request.tools}));
    Ok(Ok(Admission {
        quote,
        is_unpriced,
        max_output_tokens: allowance.max_output_tokens,
        time_allowed_ms: wall_left_ms.min(limits.turn_wall_ms),
        time_limit: if wall_left_ms <= limits.turn_wall_ms {
            ("taskWallMs", limits.task_wall_ms)
        } else {
            ("turnWallMs", limits.turn_wall_ms)
        },
        clock_offset_ms: desk.agent.conditions.clock_offset_ms,
    }))
}

fn why_unservable(desk: &Desk, Request { model, window, .. }: &Request) -> Option<Box<TaskError>> {
    if !window.is_served_on(model) && !desk.defects.has(Defect::WindowGateBypassed) {
        let message =
            format!("The window {window} is served on {WINDOW_MODEL} alone, not on {model}");
        return Some(TaskError::new(
            "window_unavailable",
            message,
            json!({"window": window, "model": model}),
        ));
    }
    let is_switched_off = desk.agent.conditions.unservable_models.contains(model);
    is_switched_off.then(|| model_error(format!("No provider serves {model}"), false))
}
