//! After a call: meter it and decide what follows, in one commit, so that a crash can neither meter it
//! twice nor forget a limit that it crossed.

use std::sync::Arc;

use serde_json::json;

use super::Outcome;
use super::admit::{Admission, Request};
use crate::domain::desk::Desk;
use crate::domain::event::Kind;
use crate::domain::gate::Gate;
use crate::domain::meter::{Component, Tally};
use crate::domain::money::MicroUsd;
use crate::domain::price::{Card, Usage, tokens_in};
use crate::domain::task::{Ending, Task, TaskError};
use crate::domain::transcript::Message;
use crate::domain::window::Window;
use crate::model::Completion;
use crate::runtime::run::Halt;

pub(super) enum Reply {
    Complete { text: String, completion: Box<Completion> },
    BrokenOff { bytes_seen: usize, error: Box<TaskError> },
    Refused(Box<TaskError>),
}

/// Returns what follows, and the message that the call adds to its thread.
pub(super) fn settle(
    desk: &mut Desk,
    task: &mut Task,
    request: &Request,
    admission: &Admission,
    reply: Reply,
) -> Result<(Outcome, Option<Arc<Message>>), Halt> {
    task.progress.call_in_flight = false;
    let failed = |desk: &mut Desk, task: &mut Task, error| {
        Ok((Outcome::Concluded(Err(request.fail(desk, task, error)?)), None))
    };
    // A window that the model does not serve gets this far only under a defect, and buys no discount.
    let window =
        if request.window.is_served_on(&request.model) { request.window } else { Window::Asap };

    let (mut text, completion) = match reply {
        Reply::Complete { text, completion } => (text, completion),
        Reply::Refused(error) => return failed(desk, task, error),
        Reply::BrokenOff { bytes_seen, error } => {
            let output_tokens = tokens_in(bytes_seen).min(admission.max_output_tokens);
            let usage = Usage {
                input_tokens: request.prompt_tokens,
                cached_input_tokens: 0,
                output_tokens,
            };
            let cost =
                admission.quote.rates.map(|rates| Card::flat(rates).cost(usage, window).total());
            meter(desk, task, request, usage, cost, true);
            return failed(desk, task, error);
        }
    };

    let Completion { calls, usage, is_estimate, cost, continues } = *completion;
    let cost =
        cost.or_else(|| Some(request.card?.cost(usage, window))).filter(|_| !admission.is_unpriced);
    meter(desk, task, request, usage, cost.map(|cost| cost.total()), is_estimate);
    let Some(cost) = cost else {
        let message = format!(
            "A call to {} came back with no cost and there is no card for it, so no cap could bind",
            request.model
        );
        let error = TaskError::new("model_not_priceable", message, json!({"model": request.model}));
        return Err(request.lineage.end(desk, task, Ending::Failed(error)));
    };
    if let Some(paid) = cost.implied_rates(usage, window) {
        let highest = desk.agent.state.observed_rates.entry(request.model.clone()).or_default();
        *highest = highest.highest(paid);
    }
    if admission.quote.rates.is_none() {
        let gate = Gate::new(&desk.agent, task, desk.now, desk.defects);
        gate.settle().map_err(|ending| request.lineage.end(desk, task, ending))?;
    }

    if calls.is_empty() && !continues {
        if !request.lineage.is_root() {
            return Ok((Outcome::Concluded(Ok(text)), None));
        }
        let ending = if desk.is_cancelling(task) {
            Ending::Cancelled
        } else {
            Ending::Done { answer: text }
        };
        return Err(request.lineage.end(desk, task, ending));
    }
    // The thread holds this until its slice ends.
    text.shrink_to_fit();
    let message = Arc::new(Message::Assistant { text, calls });
    if request.lineage.is_root() {
        desk.transcribe(task, message.clone());
    }
    Ok((Outcome::Continues { at: desk.now }, Some(message)))
}

fn meter(
    desk: &mut Desk,
    task: &mut Task,
    request: &Request,
    usage: Usage,
    cost: Option<MicroUsd>,
    is_estimate: bool,
) {
    desk.charge(task, Component::Inference, Tally::call(cost));
    let mut data = json!(usage);
    data["model"] = json!(request.model);
    data["costMicroUsd"] = json!(cost);
    data["estimated"] = json!(is_estimate);
    desk.emit(task, Kind::Usage, data);
}
