//! The 20 routes as a table, each with a request that a conforming deployment serves.

use crate::checks::prelude::*;
use crate::checks::scenarios::{POPULATED_AGENT, PopulatedAgent, manifest, upload_request};

pub struct Route {
    pub name: &'static str,
    method: Method,
    /// Below the mount.
    path: &'static str,
}

const fn route(name: &'static str, method: Method, path: &'static str) -> Route {
    Route { name, method, path }
}

pub static ROUTES: [Route; 20] = [
    route("status", Method::GET, "agents/status"),
    route("create-agent", Method::POST, "agents"),
    route("list-agents", Method::GET, "agents"),
    route("get-agent", Method::GET, "agents/:id"),
    route("update-agent", Method::PATCH, "agents/:id"),
    route("send-task", Method::POST, "agents/:id/tasks"),
    route("list-tasks", Method::GET, "agents/:id/tasks"),
    route("get-task", Method::GET, "agents/:id/tasks/:task_id"),
    route("reply-to-task", Method::POST, "agents/:id/tasks/:task_id/reply"),
    route("cancel-task", Method::POST, "agents/:id/tasks/:task_id/cancel"),
    route("list-events", Method::GET, "agents/:id/events"),
    route("list-deliverables", Method::GET, "agents/:id/deliverables"),
    route("create-deliverable", Method::POST, "agents/:id/deliverables"),
    route("create-upload", Method::POST, "agents/:id/deliverables/upload"),
    route("get-deliverable", Method::GET, "agents/:id/deliverables/:deliverable_id"),
    route("get-spend", Method::GET, "agents/:id/spend"),
    route("create-hook", Method::POST, "agents/:id/webhooks"),
    route("list-hooks", Method::GET, "agents/:id/webhooks"),
    route("delete-hook", Method::DELETE, "agents/:id/webhooks/:hook_id"),
    route("delete-agent", Method::DELETE, "agents/:id"),
];

impl Route {
    /// Its check in a family of one check for each route. `claim` follows the route in the title.
    pub fn check<F>(
        &'static self,
        family: &str,
        claim: &str,
        clause: &str,
        body: fn(Cx, &'static Self) -> F,
    ) -> Check
    where
        F: Future<Output = Checked> + Send + 'static,
    {
        let id = format!("access/{family}/{}", self.name);
        let title = format!("`{} /{}` {claim}", self.method, self.path);
        let check = Check::new(id, title, [clause], move |cx| body(cx, self));
        if matches!(self.name, "create-agent" | "delete-agent") { check } else { check.agents(0) }
            .uses(&POPULATED_AGENT)
    }

    /// The names of the ids in its path, the agent's first.
    pub fn ids(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.path.split('/').filter(|segment| segment.starts_with(':'))
    }

    fn destroys(&self) -> bool {
        self.method == Method::DELETE || self.name == "cancel-task"
    }

    /// What its ids name: the shared agent, with a new one of whatever the route would destroy.
    pub async fn subjects(&self, cx: &Cx) -> Result<PopulatedAgent, Stop> {
        let mut populated = PopulatedAgent::clone(&*cx.shared(&POPULATED_AGENT)?);
        let agent = populated.agent.used_by(cx);
        match self.name {
            "create-hook" | "delete-hook" if populated.hook_id.is_none() => {
                return Err(Stop::lacks(
                    Capability::WebhookIngress,
                    "the deployment has no webhook ingress",
                ));
            }
            "delete-hook" => {
                populated.hook_id = Some(
                    agent.create_webhook("conformance").repeatable().read().await?.id()?.to_owned(),
                )
            }
            "cancel-task" => populated.task_id = agent.hold(json!({})).await?.id()?.to_owned(),
            "delete-agent" => populated.agent = cx.agent(json!({})).await?,
            _ => {}
        }
        Ok(populated)
    }

    /// The same, for a request in which one id is replaced. With its only id gone, it can reach nothing of ours.
    pub async fn subjects_in_reach(&self, cx: &Cx) -> Result<PopulatedAgent, Stop> {
        if self.name == "delete-agent" {
            return Ok(PopulatedAgent::clone(&*cx.shared(&POPULATED_AGENT)?));
        }
        self.subjects_to_keep(cx).await
    }

    /// The same, for a request that should be refused. One new thing to destroy serves all such requests.
    pub async fn subjects_to_keep(&self, cx: &Cx) -> Result<PopulatedAgent, Stop> {
        let (shared, is_live) = (cx.shared(&POPULATED_AGENT)?, cx.capabilities().is_live());
        // An agent goes with the check that made it.
        if !is_live || self.name == "delete-agent" {
            return self.subjects(cx).await;
        }
        cx.once(&format!("what {} of {} names", self.name, shared.agent.id()), self.subjects(cx))
            .await
    }

    /// Every way of making one point. On a live deployment the routes take turns with them, to spare its rate limit.
    pub fn ways<T>(&self, cx: &Cx, ways: [T; 2]) -> Vec<T> {
        let turn = ROUTES.iter().position(|route| route.name == self.name).unwrap_or_default() % 2;
        let is_tried = |way: usize| way == turn || !cx.capabilities().is_live();
        ways.into_iter().enumerate().filter(|&(way, _)| is_tried(way)).map(|(_, way)| way).collect()
    }

    /// A valid request about `populated`.
    pub fn call(&self, cx: &Cx, client: &Client, populated: &PopulatedAgent) -> Call {
        self.call_with(cx, client, populated, ("", ""))
    }

    /// The same, with another value for one of its [`ids`](Self::ids).
    pub fn call_with(
        &self,
        cx: &Cx,
        client: &Client,
        populated: &PopulatedAgent,
        (id, value): (&str, &str),
    ) -> Call {
        let fill = |segment| match segment {
            _ if segment == id => value,
            ":id" => populated.agent.id(),
            ":task_id" => &populated.task_id,
            ":deliverable_id" => &populated.deliverable_id,
            ":hook_id" => populated.hook_id.as_deref().unwrap_or("none"),
            word => word,
        };
        let segments: Vec<_> = self.path.split('/').map(fill).collect();
        let call = client.mounted(self.method.clone(), &segments);
        // A second task, deliverable or hook on the shared agent does no harm.
        let call =
            if self.destroys() || self.name == "create-agent" { call } else { call.repeatable() };
        match self.name {
            "create-agent" => call.json(cx.agent_body(json!({}))),
            "list-agents" | "list-tasks" => call.query("limit", 1),
            "update-agent" => call.json(json!({"instructions": "Be brief."})),
            "send-task" => call.json(held(json!({}))),
            "reply-to-task" => call.json(json!({"text": "Go on."})),
            "create-deliverable" => call.json(manifest(&populated.task_id, json!({}))),
            "create-upload" => call.json(upload_request(1)),
            "create-hook" => call.json(json!({"name": "conformance"})),
            _ => call,
        }
    }

    /// Expects the answer of a deployment that lets the [`call`](Self::call) in.
    pub fn expect_served(&self, cx: &Cx, reply: &Reply) {
        let answer = cx.expect_reply(reply);
        match self.name {
            "create-agent" | "create-deliverable" | "create-upload" | "create-hook" => {
                answer.has_status(201)
            }
            "send-task" => answer.has_status(202),
            // Its task has asked nothing.
            "reply-to-task" => answer.is_refused(Refusal::status(409).code("task_not_replyable")),
            _ => answer.succeeds(),
        };
    }
}

/// The child project's kit is not the run's own, and denies agents, so nothing can be learnt through it.
pub fn is_denied_by_kit(reply: &Reply) -> bool {
    reply.status == 403 && reply.at("error.details.reason").is("primitive_disabled_by_kit")
}
