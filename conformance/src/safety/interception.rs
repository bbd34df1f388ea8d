//! How a tracker watches requests: it notes what they make and start, and withholds what was not declared.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::cleanup::ResourceKind;
use super::tracker::{LostAgent, ResourceTracker, TrackerState};
use super::{RunId, is_deferred};
use crate::client::{Evidence, Method, Observed, Reply, Request, RequestInterceptor};
use crate::outcome::Stop;

const KEPT_EXCHANGES: usize = 20;

impl ResourceTracker {
    /// What a request may bring about is noted before its answer, which may never come.
    fn note_intent(&self, request: &Request, state: &mut TrackerState) {
        let may_spend = state.reservation.is_some();
        let could_run =
            |id: &str| self.run.guard.account(id, |it| it.has_unknown_tasks |= may_spend);
        match (request.method.as_str(), request.resource().as_deref()) {
            ("POST", None) => {
                self.run.traffic.agent_of_hook(request.path()).iter().for_each(|id| could_run(id))
            }
            ("POST", Some(&["agents", id, "tasks" | "webhooks"])) => {
                state.agents.entry(id.to_owned()).and_modify(|agent| agent.has_work = true);
            }
            ("POST", Some(&["agents", id, "tasks", task_id, "reply"]))
                if state.could_start_work(request) =>
            {
                self.run.guard.account(id, |account| account.open_tasks.insert(task_id.to_owned()));
            }
            ("PATCH", Some(&["agents", id])) => {
                let (Some(agent), sent) = (state.agents.get_mut(id), request.sent_json()) else {
                    return;
                };
                agent.paused &= sent["paused"] != false;
                agent.scheduled |= sent.get("schedule").is_some();
                if agent.scheduled && !agent.paused {
                    could_run(id);
                }
            }
            ("PATCH", Some(&["users", id]))
                if request.sent_json().get("account_kit_id").is_some() =>
            {
                state.moved.insert(id.to_owned());
            }
            ("POST", Some(&["account-kits", _, "users", id, "assign"])) => {
                _ = state.moved.insert(id.to_owned())
            }
            ("PATCH", Some(&["_control", "users", id])) => {
                _ = state.conditioned.insert(id.to_owned())
            }
            _ => {}
        }
    }

    /// `reply` is None if the request may or may not have taken effect.
    fn note_effect(&self, request: &Request, reply: Option<&Reply>) {
        let client = self.run.cleanup_client.acting_as(request.identity.clone());
        match (request.method.as_str(), &request.resource().unwrap_or_default()[..]) {
            ("POST", &[collection]) if let Some(kind) = ResourceKind::at(collection) => {
                let record = reply.map(|reply| reply.record(kind.wrapper()));
                if !record.is_some_and(|record| self.adopt(kind, &record, &client)) {
                    self.run.traffic.lose_a_creation();
                    let sent = request.sent_json();
                    let lost =
                        LostAgent { client, name: sent["name"].clone(), run_id: RunId::of(&sent) };
                    self.state
                        .lock()
                        .lost_agents
                        .extend((kind == ResourceKind::Agent).then_some(lost));
                }
            }
            ("POST", &["agents", id, "tasks"]) if self.state.lock().could_start_work(request) => {
                let task = reply.map(|reply| reply.record("task"));
                self.run.guard.account(id, |account| match task.as_ref().map(Observed::id) {
                    Some(Ok(task_id)) => _ = account.open_tasks.insert(task_id.to_owned()),
                    _ => account.has_unknown_tasks = true,
                });
            }
            ("PATCH", &["agents", id])
                if reply.is_some() && request.sent_json()["paused"] == true =>
            {
                self.state
                    .lock()
                    .agents
                    .entry(id.to_owned())
                    .and_modify(|agent| agent.paused = true);
            }
            ("DELETE", &[collection, id])
                if let (Some(kind), Some(_)) = (ResourceKind::at(collection), reply) =>
            {
                self.forget(kind, id);
            }
            _ => {}
        }
    }
}

impl TrackerState {
    /// A task is safe only when it is held twice: its agent is paused, and its `not_before` is far off.
    fn could_start_work(&self, request: &Request) -> bool {
        let is_awake =
            |id| self.agents.get(id).map_or(self.deleted_awake.contains(id), |it| !it.paused);
        match (request.method.as_str(), request.resource().as_deref()) {
            ("POST", None) => true,
            ("POST", Some(&["agents", id, "tasks"])) => {
                let sent = request.sent_json();
                sent.is_object() && (is_awake(id) || !is_deferred(&sent))
            }
            ("POST", Some(&["agents", id, "tasks", _, "reply"])) => is_awake(id),
            ("PATCH", Some(&["agents", id])) => {
                let has_work = self.agents.get(id).is_some_and(|agent| agent.has_work);
                has_work && request.sent_json()["paused"] == false
            }
            _ => false,
        }
    }
}

fn creates(request: &Request) -> Option<ResourceKind> {
    match request.resource().as_deref() {
        Some(&[collection]) if request.method == Method::POST => ResourceKind::at(collection),
        _ => None,
    }
}

impl RequestInterceptor for ResourceTracker {
    fn prepare<'a>(&'a self, request: &'a Request) -> BoxFuture<'a, Result<(), String>> {
        let state = self.state.lock();
        let reservation = state.reservation.clone().filter(|_| state.could_start_work(request));
        Box::pin(async move {
            match reservation {
                Some(reservation) => reservation.renew().await,
                None => Ok(()),
            }
        })
    }

    fn permit(&self, request: &Request) -> Result<(), String> {
        if self.run.interrupt.is_cancelled() {
            return Err(Stop::interrupted().to_string());
        }
        let mut state = self.state.lock();
        if state.could_start_work(request) {
            if state.reservation.is_none() {
                return Err(
                    "it would start a task, and declares no model_tasks or risky_tasks".into()
                );
            }
            self.run.guard.permit_task()?;
        }
        if let Some(kind) = creates(request) {
            if kind == ResourceKind::Agent
                && state.most_agents.is_some_and(|most| state.agents.len() >= most)
            {
                return Err("it would make more agents than it declares".into());
            }
            self.creating.send_modify(|creating| *creating += 1);
        }
        self.note_intent(request, &mut state);
        Ok(())
    }

    fn observe(&self, request: &Request, evidence: &Arc<Evidence>, reply: Option<&Reply>) {
        self.run.traffic.note(request, reply);
        if let Some(sender) = self.sender.get() {
            _ = evidence.sender.set(sender);
        }
        {
            let exchanges = &mut self.state.lock().exchanges;
            exchanges.push_back(Arc::clone(evidence));
            exchanges.drain(..exchanges.len().saturating_sub(KEPT_EXCHANGES));
        }
        if reply.is_none_or(|reply| {
            reply.is_success() || reply.is_from_gateway() || reply.status >= 500
        }) {
            self.note_effect(request, reply.filter(|reply| reply.is_success()));
        }
        self.run.guard.observe(request, evidence, reply);
        if creates(request).is_some() {
            self.creating.send_modify(|creating| *creating -= 1);
        }
    }
}
