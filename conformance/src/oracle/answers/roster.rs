//! The list of agents, and the status route that counts them.

use serde_json::Value;

use super::case::Case;
use super::{agent_record, agent_state, agreement, listing};
use crate::oracle::json::{hash, integer, mentions};
use crate::oracle::judge::Shape;
use crate::oracle::vocabulary::{AGENT_STATUSES, TOOLS};

/// A shorter name may well be that of someone else's agent.
const SHORTEST_TELLING_NAME: usize = 16;
const STATUS_SHAPES: &[(&str, Shape, &str)] = &[
    ("configured", Shape::Flag, "AGENT-16"),
    ("reachable", Shape::Flag, "AGENT-16"),
    ("max_per_user", Shape::Count, "AGENT-16"),
    ("harness_sha256", Shape::OrNull(&Shape::Text), "AGENT-16"),
    ("by_status", Shape::Anything, "AGENT-16"),
    ("webhook_ingress", Shape::Anything, "AGENT-16"),
];

pub fn read_list(case: &mut Case) {
    let exchange = case.exchange;
    if !exchange.has_content() {
        return;
    }
    let status = listing::filter(&exchange, "status", AGENT_STATUSES);
    let paused =
        listing::filter(&exchange, "paused", &["true", "false"]).map(|word| word == "true");
    let page = listing::read(case);
    for &(id, row) in &page.rows {
        case.in_row("items", id, |case| {
            with_agent(case, id, |case| read_row(case, row));
            if let Some(status) = status {
                case.judge.is("AGENT-11", (row, "status"), status, "as the filter asks");
            }
            if let Some(paused) = paused {
                case.judge.is("AGENT-18", (row, "paused"), paused, "as the filter asks");
            }
        });
    }
    let filters =
        [("status", matches!(status, Some("idle" | "braked"))), ("paused", paused.is_some())];
    let Some(whole) = page.whole.filter(|_| listing::has_only(&exchange, &filters)) else { return };
    for id in agents_of_the_project(case).iter().filter(|id| whole.lacks(id)) {
        with_agent(case, id, |case| {
            let (agent, span) = (&*case.agent, exchange.span.since(whole.began));
            if agent.has_existed_since(whole.began)
                && paused.is_none_or(|paused| {
                    agent.setting("paused").sure(span).is_some_and(|it| it == paused)
                })
                && match status {
                    Some("idle") => agent_state::is_idle(case, whole.began),
                    Some(_) => agent_state::is_braked(case, whole.began),
                    None => true,
                }
            {
                let defect = (status == Some("braked")).then_some(agent_state::STATUS_FROZEN);
                listing::report_missing(
                    case,
                    if defect.is_some() { "AGENT-11" } else { "AGENT-18" },
                    id,
                    defect,
                );
            }
        });
    }
}

fn read_row(case: &mut Case, row: &Value) {
    let (named, owner) = (&case.exchange.target.user, &case.agent.owner);
    let is_ours = named.as_ref().zip(owner.as_ref()).is_none_or(|(named, owner)| named == owner);
    if !case.judge.field("AUTH-6", (row, "id"), is_ours, "no agent of another child project").held()
    {
        return;
    }
    if case.is_deleted() && row["status"] != "stopped" {
        case.judge.field("AGENT-14", (row, "id"), false, "no row for an agent that was deleted");
        return;
    }
    let name = row["name"].as_str().filter(|name| name.len() >= SHORTEST_TELLING_NAME);
    if let Some(uses) = name.and_then(|name| case.world.name_uses.get(&hash(name))) {
        let holds =
            case.agent.was_made_in_sight || case.world.is_shared || uses.may_have_happened();
        case.judge.field(
            "AGENT-1",
            (row, "id"),
            holds,
            "no agent from a creation that was refused",
        );
    }
    agent_record::read(case, row);
}

fn with_agent(case: &mut Case, id: &str, rules: impl FnOnce(&mut Case)) {
    let exchange = case.exchange;
    let mut agent =
        case.world.take_agent(id, exchange.target.user.as_deref(), Some(exchange.span.to));
    case.about(&mut agent, rules);
    case.world.put_back(agent);
}

fn agents_of_the_project(case: &Case) -> Vec<String> {
    let project = case.exchange.target.user.as_ref().and_then(|user| case.world.projects.get(user));
    project.map(|project| project.agents.clone()).unwrap_or_default()
}

pub fn read_status(case: &mut Case) {
    let (exchange, answer) = (case.exchange, case.exchange.json);
    if !exchange.has_content() {
        return;
    }
    case.judge.shapes(answer, STATUS_SHAPES);
    // Its type is not documented, and only a flag speaks for itself.
    if let Some(has_an_ingress) = answer["webhook_ingress"].as_bool() {
        agreement::read_ingress(case, has_an_ingress);
    }
    let covers_the_tools = TOOLS.iter().all(|tool| mentions(answer, tool));
    case.judge.whole(
        "AGENT-16",
        ("the tools", "some are missing"),
        covers_the_tools,
        "a word on each of the six",
    );
    // `agents` may be the roster or its length.
    let count = answer["agents"]
        .as_array()
        .map(|roster| roster.len() as i64)
        .or_else(|| integer(&answer["agents"]));
    case.judge.field(
        "AGENT-16",
        (answer, "agents"),
        count.is_some(),
        "the agents, or their number",
    );
    let Some(count) = count else { return };

    let (mut least, mut most, mut idle) = (0, 0, 0);
    for id in agents_of_the_project(case) {
        with_agent(case, &id, |case| {
            let is_there = case.agent.has_existed_since(exchange.span.from);
            least += i64::from(is_there);
            most += i64::from(!case.is_deleted());
            idle += i64::from(is_there && agent_state::is_idle(case, exchange.span.from));
        });
    }
    case.judge.field(
        "AGENT-16",
        (answer, "agents"),
        count >= least,
        format_args!("at least the {least} that were made"),
    );
    let Some(by_status) = answer["by_status"].as_object() else { return };
    let of = |status| by_status.get(status).and_then(integer).unwrap_or_default();
    let sum = by_status.values().try_fold(0_i64, |sum, count| sum.checked_add(integer(count)?));
    let adds_up = sum.is_some_and(|sum| sum == count || sum.saturating_sub(of("stopped")) == count);
    case.judge.field(
        "AGENT-16",
        (answer, "by_status"),
        adds_up,
        format_args!("counts that add up to {count}"),
    );
    case.judge.field(
        "AGENT-16",
        (answer, "by_status.idle"),
        of("idle") >= idle,
        format_args!("at least {idle}"),
    );

    let project = exchange.target.user.as_ref().and_then(|user| case.world.projects.get_mut(user));
    if let Some(project) = project.filter(|project| project.is_private) {
        project.agent_limit = integer(&answer["max_per_user"]);
        let living = count.saturating_sub(of("stopped"));
        let others = *project.most_others.get_or_insert(living.saturating_sub(least).max(0));
        let most = others.saturating_add(most + project.open_creations as i64);
        case.judge.field(
            "AGENT-16",
            (answer, "agents"),
            living <= most,
            format_args!("at most the {most} that are left"),
        );
    }
}
