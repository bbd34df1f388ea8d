//! Reads that are chosen to make a fault show. The oracle holds each to what the plain reads established.

use std::collections::VecDeque;

use super::pages::Pages;
use super::reader::Reader;
use super::roster::Roster;
use super::visit::{ROWS_ON_A_PAGE, Visit};
use crate::client::{Call, Client};

/// For the agent that is visited `index`th. Each starts elsewhere in the list, so that few requests try every kind.
pub fn of_agent(visit: &Visit, index: usize) -> VecDeque<Pages> {
    let (agent, one) = (&visit.agent, Pages::one);
    let Some(dearest) = visit.tasks.iter().max_by_key(|task| task.spent) else {
        return [agent.spend(), agent.webhooks(), agent.get()].map(one).into();
    };
    let (middle, task) = (&visit.tasks[visit.tasks.len() / 2], &dearest.id);
    // Where all rows pass a filter, one that none passes tells more.
    let status = visit
        .tasks
        .iter()
        .map(|task| &*task.status)
        .find(|it| *it != dearest.status)
        .unwrap_or("cancelled");
    let source =
        visit.tasks.iter().map(|task| &*task.source).find(|it| *it != "api").unwrap_or("schedule");
    let filtered =
        |name, value: &str| Pages::of_list(agent.tasks().query(name, value), ROWS_ON_A_PAGE, 1);
    let mut probes = VecDeque::from([
        Pages::of_log(agent.events().query("kind", "task_finished"), 2, 2),
        one(agent.get()),
        Pages::of_list(agent.tasks(), ROWS_ON_A_PAGE, 1),
        one(agent.spend().query("by", "task")),
        one(agent.webhooks()),
        Pages::of_log(agent.events().query("after", visit.some_seq.unwrap_or(0)), 3, 1),
        Pages::of_log(agent.events().query("task", task), ROWS_ON_A_PAGE, 1),
        filtered("status", status),
        filtered("source", source),
        filtered("since", &middle.created_at),
        in_two_pages(agent.tasks(), visit.tasks.len()),
        one(agent.task(task)),
        one(agent.spend().query("task", task)),
        filtered("status", &dearest.status),
    ]);
    if let Some(deliverable) = visit.deliverable_ids.first() {
        probes.push_back(one(agent.deliverable(deliverable)));
        probes.push_back(one(agent.deliverables().query("task", task)));
        probes.push_back(in_two_pages(agent.deliverables(), visit.deliverable_ids.len()));
    }
    probes.rotate_left(index * 5 % probes.len());
    // What the others found stands only if the agent outlives them.
    probes.push_back(one(agent.get()));
    probes
}

/// Those that are sent once for the whole deployment. `lists_all` is false if only some agents were asked for.
pub fn of_deployment(client: &Client, roster: &Roster, lists_all: bool) -> VecDeque<Pages> {
    let Some(first) = roster.visits.iter().find(|visit| !visit.is_gone) else {
        return VecDeque::new();
    };
    let mut calls = vec![
        first.agent.deliverables().query("cursor", "not-a-timestamp"),
        first.agent.deliverable("not-a-uuid"),
        first.agent.tasks().query("source", "no_such_source"),
    ];
    let other_project =
        roster.projects().into_iter().filter(|project| *project != first.project).min();
    calls.extend(
        other_project.map(|project| client.for_user(project).agent(first.agent.id()).get()),
    );
    if lists_all {
        let listed = |name, value| client.list_agents().query(name, value).query("limit", 20);
        calls.extend([client.status(), listed("status", "braked"), listed("paused", "true")]);
    }
    let pages = lists_all.then(|| in_two_pages(client.list_agents(), roster.visits.len()));
    calls.into_iter().map(Pages::one).chain(pages).collect()
}

fn in_two_pages(list: Call, rows: usize) -> Pages {
    Pages::of_list(list, rows.div_ceil(2).clamp(1, ROWS_ON_A_PAGE), 3)
}

/// Sends the next of these. False if there is none. A probe that fails has shown what it can, and is not tried again.
pub async fn send_next(probes: &mut VecDeque<Pages>, reader: &Reader) -> bool {
    let Some(mut probe) = probes.pop_front() else { return false };
    if probe.next(reader).await.is_some() && probe.has_more() {
        probes.push_front(probe);
    }
    true
}
