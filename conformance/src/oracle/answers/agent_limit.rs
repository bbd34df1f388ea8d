//! The limit on a child project's agents, from both sides.

use super::case::Case;
use crate::oracle::Place;
use crate::oracle::json::mentions;

/// A creation is refused for the number of agents only if there may be that many.
pub fn judge_refusal(case: &mut Case) {
    let Case { world, agent, exchange, judge } = case;
    let project = exchange.target.user.as_ref().and_then(|user| world.projects.get(user));
    let Some(project) = project.filter(|it| it.is_private && !world.has_conditions(agent)) else {
        return;
    };
    let Some((limit, others)) = project.agent_limit.zip(project.most_others) else { return };
    // The keys of the count and the limit are not documented. A refusal for call rate says how long to wait.
    let details = exchange.error()["details"].as_object().into_iter().flatten();
    let counts = details.filter_map(|(_, value)| value.as_i64());
    if counts.filter(|count| (1..=limit.saturating_add(1)).contains(count)).count() < 2
        || mentions(exchange.json, "retry_after")
    {
        return;
    }
    let may_exist = |id: &&String| {
        world.agents.get(*id).is_none_or(|it| !it.deletion.happened_before(exchange.settled()))
    };
    let ours = project.agents.iter().filter(may_exist).count() + project.open_creations;
    let most = others.saturating_add(ours as i64);
    let expected = format_args!("201, since at most {most} of {limit} agents exist");
    judge.whole("AGENT-15", ("the status", 429), most >= limit, expected).placed(Place::Status);
}

/// For one that was accepted, before its agent is counted.
pub fn judge_admission(case: &mut Case) {
    let Case { world, exchange, judge, .. } = case;
    let project = exchange.target.user.as_ref().and_then(|user| world.projects.get(user));
    let Some((project, limit)) = project.and_then(|it| Some((it, it.agent_limit?))) else { return };
    let exists = |id: &&String| {
        world.agents.get(*id).is_some_and(|agent| agent.has_existed_since(exchange.span.to))
    };
    let least = project.agents.iter().filter(exists).count() as i64;
    let expected = format_args!("429, since {least} of {limit} agents exist");
    let shown = ("the status", exchange.status);
    judge.whole("AGENT-15", shown, least < limit, expected).placed(Place::Status);
}
