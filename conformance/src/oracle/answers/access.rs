//! Who may reach what: keys, child projects, and ids that belong to another.

use serde_json::Value;

use super::case::Case;
use super::kits;
use crate::oracle::demand::{Demand, Form, NOT_FOUND};
use crate::oracle::json::hash;
use crate::oracle::route::Route;
use crate::oracle::state::Holder;
use crate::oracle::vocabulary::NOBODYS_ID;
use crate::oracle::{Caller, Place};

/// False if no more can be said of the status.
pub fn review(case: &mut Case, demand: &mut Demand) -> bool {
    let exchange = case.exchange;
    let (target, caller) = (&exchange.request.target, exchange.raw.caller);
    if caller == Caller::Nobody {
        let shown = ("the status", exchange.status);
        let ruling = case.judge.whole(
            "AUTH-1",
            shown,
            !exchange.is_success(),
            "a refusal, since no key was sent",
        );
        ruling.placed(Place::Status);
        return false;
    }
    if !target.route.is_of_agents() {
        return caller == Caller::OurKey;
    }
    let project = target.user.as_ref().and_then(|user| case.world.projects.get(user));
    let has_access = project.is_some_and(|it| it.served_to.contains(&caller) && !it.was_changed);
    demand.may_be_denied |= !has_access || case.world.is_shared;
    // A request that names two child projects may be refused for that.
    demand.open_if(target.named_users.len() > 1);
    // A key may be false, and only a sealed one creates an agent without naming a child project.
    demand.open_if(caller != Caller::OurKey && !has_access);
    demand.open_if(target.route == Route::CreateAgent && target.user.is_none());
    if let Some(user) = target.user.as_ref().filter(|_| exchange.is_success() && !has_access) {
        let served_to = &mut case.world.project(user).served_to;
        served_to.extend(Some(caller).filter(|caller| !served_to.contains(caller)));
    }

    review_seal(case, demand);
    kits::review_gate(case, demand);
    if !target.agent.is_empty() {
        review_agent(case, demand);
        compare_with_an_unknown_agent(case);
    }
    if !target.item.is_empty() {
        review_item(case, demand);
    }
    demand.may_be_denied &= !(exchange.status == 404 && was_served_before(case));
    true
}

/// In shared traffic such a 404 is a fault only if the agent is served again afterwards, which the feed waits for.
fn was_served_before(case: &Case) -> bool {
    let (agent, exchange) = (&*case.agent, &case.exchange);
    case.world.is_shared
        && exchange.raw.caller == Caller::OurKey
        && agent.first_served.is_some()
        && is_within_reach(case)
        && (exchange.target.item.is_empty()
            || case.holder(&exchange.target.item) == Holder::ThisAgent)
}

/// Another key that is served a child project of ours can only be sealed to it.
fn review_seal(case: &mut Case, demand: &mut Demand) {
    let (target, caller) = (&case.exchange.request.target, case.exchange.raw.caller);
    if let Some(own) = case.world.sealed_keys.get(&caller) {
        if target.named_users.iter().any(|named| named != own) {
            demand.refuse(
                "AUTH-8",
                Form::Coded(403, &[]),
                "the key is sealed to another child project",
            );
        }
    } else if let Some(user) = &target.user
        && caller != Caller::OurKey
        && case.exchange.is_success()
        && case.world.projects.get(user).is_some_and(|project| project.is_ours)
    {
        case.world.sealed_keys.insert(caller, user.clone());
    }
}

fn review_item(case: &Case, demand: &mut Demand) {
    let (agent, target, activity) = (&*case.agent, &case.exchange.target, case.activity());
    let id = &target.item;
    // A deployment may read an id in either case.
    let is_like = |known: &String| known.eq_ignore_ascii_case(id);
    let (is_known, may_exist) = match target.route {
        Route::DeleteHook => {
            let known = &agent.hooks.known;
            (known.contains_key(id), agent.hooks.open_creations > 0 || known.keys().any(is_like))
        }
        Route::GetDeliverable => {
            let known = &agent.manifests.known;
            (
                known.contains_key(id),
                agent.manifests.open_creations > 0
                    || activity.may_have_run
                    || known.keys().any(is_like),
            )
        }
        _ if agent.board.tasks.contains_key(id) => (true, true),
        _ => (
            false,
            !agent.knows_all_tasks(activity)
                || activity.may_have_run
                || agent.board.tasks.keys().any(is_like),
        ),
    };
    let (clause, reason) = match case.holder(id) {
        Holder::OtherTenant => ("AUTH-4", "the id is another tenant's"),
        _ if is_known => return,
        _ if may_exist || !agent.was_made_in_sight => {
            demand.may_be_denied = true;
            return;
        }
        _ if target.route == Route::DeleteHook => ("HOOK-6", "there is no such hook"),
        _ => ("AUTH-4", "nothing has that id"),
    };
    demand.refuse(clause, NOT_FOUND, reason);
}

fn review_agent(case: &Case, demand: &mut Demand) {
    match (&case.exchange.target.user, &case.agent.owner) {
        (Some(named), Some(owner)) if named != owner => {
            demand.refuse("AUTH-6", NOT_FOUND, "the agent is another child project's");
        }
        // Whether a deleted agent stays readable is not documented.
        _ if case.agent.deletion.count()
            > usize::from(case.exchange.target.route == Route::DeleteAgent) =>
        {
            demand.open_if(true);
        }
        _ => demand.may_be_denied |= !case.agent.was_made_in_sight,
    }
}

/// Any difference tells a stranger that the agent exists, even one between two refusals.
fn compare_with_an_unknown_agent(case: &mut Case) {
    let Case { world, agent, exchange, judge } = case;
    let (target, raw) = (&exchange.target, &exchange.raw);
    let Some(user) = target.user.as_ref().filter(|_| matches!(exchange.status, 400 | 404)) else {
        return;
    };
    let rest = hash(&(target.route, user, &target.item, &raw.query, &raw.body, raw.caller));
    let answer = (exchange.status, exchange.code().to_owned());
    if !agent.was_made_in_sight {
        if target.agent == NOBODYS_ID {
            world.answers_to_unknown_agents.insert(rest, answer);
        }
    } else if agent.owner.as_ref().is_some_and(|owner| owner != user)
        && let Some(unknown @ (status, code)) = world.answers_to_unknown_agents.get(&rest)
    {
        let shown = format!("{} {}", answer.0, answer.1);
        let expected = format_args!("{status} {code}, as for an agent that does not exist");
        let subject = "the refusal for another tenant's agent";
        let ruling = judge.whole("AUTH-4", (subject, shown), *unknown == answer, expected);
        ruling.placed(if *status == answer.0 { Place::Elsewhere } else { Place::Status });
    }
}

/// For a task's id in a query or a body. Call it last: it compares the statuses of requests that have no other flaw.
pub fn review_task_id(case: &mut Case, demand: &mut Demand, id: &str) {
    let (holder, exchange) = (case.holder(id), case.exchange);
    let is_comparable =
        demand.is_plain() && !demand.may_be_denied && matches!(exchange.status, ..402 | 404);
    let place = (exchange.target.route, id.len());
    demand.open_if(holder != Holder::ThisAgent);
    if !is_comparable {
        return;
    }
    if holder == Holder::Unknown && case.agent.knows_all_tasks(case.activity()) {
        case.world.answers_to_unknown_ids.insert(place, exchange.status);
    } else if holder == Holder::OtherTenant
        && let Some(&status) = case.world.answers_to_unknown_ids.get(&place)
    {
        let shown = ("the status for another tenant's task", exchange.status);
        let expected = format_args!("{status}, as for a task that does not exist");
        case.judge
            .whole("AUTH-4", shown, status == exchange.status, expected)
            .placed(Place::Status);
    }
}

/// Whether the answer is about something that the caller has a right to. If not, its status has been reported.
pub fn is_within_reach(case: &Case) -> bool {
    let target = &case.exchange.target;
    let is_foreign =
        target.user.as_ref().zip(case.agent.owner.as_ref()).is_some_and(|(a, b)| a != b);
    !is_foreign && !case.holder(&target.item).is_another()
}

/// Whether there is a successful answer that is worth reading.
pub fn is_readable(case: &Case) -> bool {
    case.exchange.has_content() && is_within_reach(case)
}

/// Whether a row is the agent's own, as far as is known.
pub fn is_own_row(case: &mut Case, id: &str, row: &Value) -> bool {
    let is_own = !case.holder(id).is_another();
    case.judge.field("AUTH-4", (row, "id"), is_own, "nothing of another agent's").held()
}
