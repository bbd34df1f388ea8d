//! Creating, reading, updating and deleting one agent.

use serde_json::Value;

use super::case::Case;
use super::{access, agent_limit, agent_record, control, fires};
use crate::oracle::demand::Demand;
use crate::oracle::history::{Effect, History};
use crate::oracle::json::{hash, id_of, instant, unwrapped};
use crate::oracle::judge::Shape;
use crate::oracle::requests::agent::review_slice;
use crate::oracle::requests::settings::SETTINGS;
use crate::oracle::state::{KnownAgent, KnownPeriod};

pub fn begin_creation(case: &mut Case) {
    let request = case.exchange.request;
    if let Some(user) = &request.target.user {
        case.world.project(user).open_creations += 1;
    } else {
        // It may land in any child project that a key is sealed to.
        case.world.projects.values_mut().for_each(|project| project.is_private = false);
    }
    if let Some(name) = request.body["name"].as_str() {
        case.world.name_uses.entry(hash(name)).or_default().begin();
    }
}

pub fn end_creation(case: &mut Case, demand: &Demand) {
    let exchange = case.exchange;
    let record = unwrapped(exchange.json, "agent");
    let id = id_of(record).filter(|_| exchange.has_content());
    if let Some(user) = exchange
        .target
        .user
        .as_ref()
        .filter(|_| id.is_some() || exchange.effect() == Effect::Refused)
    {
        case.world.project(user).open_creations -= 1;
    }
    if let Some(name) = exchange.body["name"].as_str() {
        case.world
            .name_uses
            .entry(hash(name))
            .or_default()
            .end(exchange.effect(), exchange.span.to);
    }
    if exchange.status == 429 {
        agent_limit::judge_refusal(case);
    }
    if exchange.has_content() {
        case.judge.shapes(record, &[("id", Shape::Text, "AGENT-1")]);
    }
    let Some(id) = id else { return };
    // In shared traffic, a list may have shown it before this answer came.
    let is_new = case.world.agents.get(id).is_none_or(|known| {
        case.world.is_shared && known.first_served.is_none_or(|served| served > exchange.span.from)
    });
    if !case.judge.field("AGENT-1", (record, "id"), is_new, "the id of a new agent").held() {
        return;
    }
    agent_limit::judge_admission(case);

    let shown_owner = record["tenant_user_id"].as_str().filter(|user| user.len() <= 256);
    let mut agent = KnownAgent::unknown(id);
    agent.owner = exchange.target.user.as_deref().or(shown_owner).map(str::to_owned);
    let stored = SETTINGS.iter().map(|setting| setting.stored_by(&exchange.body, demand));
    agent.settings = stored
        .map(|value| History::starting_as(value.filter(|_| exchange.body.is_object())))
        .collect();
    (agent.was_made_in_sight, agent.made) = (true, exchange.span.to);
    case.about(&mut agent, |case| {
        case.agent.period = KnownPeriod::first(case.exchange.clock.earliest);
        fires::note_schedule(case, demand);
        agent_record::read(case, record);
    });
    if case.world.is_shared {
        // Requests that overlap this one may have begun to change it.
        let mut known = case.world.take_agent(id, agent.owner.as_deref(), Some(exchange.span.to));
        for (history, first) in known.settings.iter_mut().zip(&agent.settings) {
            first
                .sure(exchange.span)
                .into_iter()
                .for_each(|value| history.allow(exchange.span, value));
        }
        return case.world.put_back(known);
    }
    if let Some(owner) = &agent.owner {
        case.world.project(owner).agents.push(id.to_owned());
    }
    case.world.agents.insert(id.to_owned(), Box::new(agent));
}

pub fn read(case: &mut Case) {
    if access::is_readable(case) {
        let record = unwrapped(case.exchange.json, "agent");
        case.judge.is("AGENT-1", (record, "id"), case.agent.id.as_str(), "as in the path");
        agent_record::read(case, record);
    }
}

pub fn begin_update(case: &mut Case, demand: &Demand) {
    fires::count_around_an_update(case);
    let (call, sent, body) =
        (case.exchange.id, case.exchange.span.from, &case.exchange.request.body);
    for (setting, history) in SETTINGS.iter().zip(&mut case.agent.settings) {
        if !body.is_object() {
            history.begin_write(call, sent, None);
        } else if setting.is_set_by(body) {
            history.begin_write(call, sent, setting.stored_by(body, demand));
        }
    }

    control::begin_configuration(case);
    case.agent.has_woken |= body["paused"] == false;
    if let Some(name) = body["name"].as_str() {
        case.world.name_uses.entry(hash(name)).or_default().begin();
    }
    fires::note_schedule(case, demand);
}

pub fn review_update(case: &mut Case, demand: &mut Demand) {
    let (agent, exchange) = (&*case.agent, &case.exchange);
    review_slice(&exchange.body["limits"], demand, |key| {
        agent.setting(&format!("limits.{key}")).bounds(exchange.span)
    });
    let Some(sent) = exchange.body["budget"].get("period_start") else { return };
    let stored =
        agent.period.shown_start.sure(exchange.span).filter(|_| agent.is_in_known_period(exchange));
    match (stored, stored.and_then(instant), instant(sent)) {
        (Some(stored), ..) if stored == sent => {}
        // It may have been read in an earlier period.
        (_, Some(stored), Some(sent)) if sent < stored && agent.period.start.is_some() => {
            demand.open_if(true);
        }
        (_, Some(stored), Some(sent)) if (stored - sent).num_milliseconds() != 0 => {
            demand.invalid("AGENT-9", "budget.period_start", "is not the one that was read");
        }
        _ => demand.open_if(true),
    }
}

pub fn end_update(case: &mut Case) {
    let exchange = case.exchange;
    let end_at = |agent: &mut KnownAgent, at| {
        agent.settings.iter_mut().for_each(|it| it.end_write(exchange.id, exchange.effect(), at));
    };
    case.agent.end_work(&exchange);
    fires::count_around_an_update(case);
    control::end_configuration(case);
    // Its own answer shows the write as done. Any other may not, until now.
    end_at(case.agent, exchange.span.from);
    read(case);
    end_at(case.agent, exchange.span.to);
}

pub fn end_deletion(case: &mut Case) {
    let exchange = case.exchange;
    case.agent.deletion.end(exchange.effect(), exchange.span.to);
    if access::is_readable(case) {
        case.judge.is("AGENT-14", (exchange.json, "id"), case.agent.id.as_str(), "as in the path");
        case.judge.is(
            "AGENT-14",
            (exchange.json, "deleted"),
            Value::Bool(true),
            "since it was deleted",
        );
        if !case.world.is_shared {
            case.agent.log = Default::default();
        }
    }
}
