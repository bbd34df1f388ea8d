//! The control routes. They are not judged, but they change what is possible, and what has to be refused.

use serde_json::Value;

use super::case::Case;
use crate::oracle::Place;
use crate::oracle::demand::{Demand, Form};
use crate::oracle::history::History;
use crate::oracle::route::Route;

pub fn begin_move(case: &mut Case) {
    let request = case.exchange.request;
    if let Some(user) = &request.target.user {
        let by = request.body["advance_ms"].as_i64().unwrap_or_default();
        case.world.project(user).begin_move(request.id, by);
    }
}

pub fn end_move(case: &mut Case) {
    let exchange = case.exchange;
    if let Some(user) = &exchange.target.user {
        case.world.project(user).end_move(exchange.id, exchange.effect(), exchange.span.to);
    }
}

pub fn begin_conditions(case: &mut Case) {
    let request = case.exchange.request;
    let Some(user) = &request.target.user else { return };
    let project = case.world.project(user);
    project.has_conditions = true;
    for (name, history) in
        [("runtime", &mut project.runtime), ("balance_micro_usd", &mut project.balance)]
    {
        if let Some(value) = request.body.get(name) {
            history.begin_write(request.id, request.sent.elapsed, Some(value.clone()));
        }
    }
}

pub fn end_conditions(case: &mut Case) {
    let exchange = case.exchange;
    if let Some(project) = exchange.target.user.as_ref().map(|user| case.world.project(user)) {
        for history in [&mut project.runtime, &mut project.balance] {
            history.end_write(exchange.id, exchange.effect(), exchange.span.to);
        }
    }
}

/// An agent loses its configuration by the control routes, and an update restores it.
pub fn begin_configuration(case: &mut Case) {
    let (request, history) = (case.exchange.request, &mut case.agent.is_configured);
    let is_restored = request.target.route == Route::UpdateAgent;
    if !is_restored {
        history.get_or_insert_default();
    }
    if let Some(history) = history {
        history.begin_write(request.id, request.sent.elapsed, Some(is_restored.into()));
    }
}

pub fn end_configuration(case: &mut Case) {
    let exchange = case.exchange;
    if let Some(history) = &mut case.agent.is_configured {
        history.end_write(exchange.id, exchange.effect(), exchange.span.to);
    }
}

fn is(case: &Case, history: Option<&History>, value: impl Into<Value>) -> bool {
    history.and_then(|it| it.sure(case.exchange.span)) == Some(&value.into())
}

/// Whether its child project may be suspended or without a runtime, so that the agent cannot wake.
pub fn may_be_held(case: &Case) -> bool {
    case.world.project_of(case.agent).is_some_and(|project| {
        let may_be_cut_off =
            project.has_conditions && !is(case, Some(&project.runtime), "reachable");
        project.was_changed || may_be_cut_off
    })
}

/// For new work, and for reading spend.
pub fn review_runtime(case: &Case, demand: &mut Demand) {
    let project = case.world.project_of(case.agent);
    if is(case, project.map(|it| &it.runtime), "unreachable") {
        demand.refuse("ERR-6", Form::Coded(503, &[]), "the runtime is out of reach");
    }
}

/// For a send that is no replay.
pub fn review_new_work(case: &mut Case, demand: &mut Demand) {
    review_runtime(case, demand);
    let project = case.world.project_of(case.agent);
    let (balance, is_configured) =
        (project.map(|it| &it.balance), case.agent.is_configured.as_ref());
    if is(case, balance, 0) {
        demand.refuse("ERR-8", Form::Coded(402, &[]), "the balance is empty");
    }
    if is(case, is_configured, false) {
        demand.refuse(
            "ERR-7",
            Form::Coded(409, &["agent_not_configured"]),
            "its configuration is lost",
        );
    }
    let mended = [
        ("ERR-8", "insufficient_credits", is(case, balance, Value::Null)),
        ("ERR-7", "agent_not_configured", is(case, is_configured, true)),
    ];
    for (clause, code, _) in mended.into_iter().filter(|(.., is_mended)| *is_mended) {
        let (shown, holds) = (("the status", case.exchange.status), case.exchange.code() != code);
        let expected = format_args!("no {code}, since the cause of that is gone");
        case.judge.whole(clause, shown, holds, expected).placed(Place::Status);
    }
}
