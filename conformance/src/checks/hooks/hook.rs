//! A hook on an agent, and deliveries to it.

use crate::checks::prelude::*;
use crate::checks::scenarios::SHORT_BOARD;

pub const UNROUTABLE: &str = "webhook-url-unroutable";

/// A body for a delivery, and the number in it by which its task is found.
pub fn numbered_body() -> (String, String) {
    let number = rand::random_range(10_u64.pow(14)..10_u64.pow(15)).to_string();
    (format!(r#"{{"action":"opened","number":{number}}}"#), number)
}

/// Declares that a check sends so many deliveries that could make a task on the [`SHORT_BOARD`].
pub fn delivering(check: Check, deliveries: u64) -> Check {
    on_the_short_board(check).hidden_by(UNROUTABLE).risky_tasks(deliveries).at_once(1, 1)
}

/// Declares that it has no agent of its own.
pub fn on_the_short_board(check: Check) -> Check {
    check.agents(0).uses(&SHORT_BOARD)
}

#[derive(Clone)]
pub struct Hook {
    pub agent: Agent,
    /// The answer that created it.
    pub minted: Reply,
    pub id: String,
    pub url: String,
    pub secret: String,
}

impl Hook {
    /// The one on the [`SHORT_BOARD`], whose tasks are those of several checks.
    pub async fn shared(cx: &Cx) -> Result<Self, Stop> {
        let agent = cx.shared_agent(&SHORT_BOARD)?;
        let hook = cx.once(&format!("a hook of {}", agent.id()), Self::on(agent.clone())).await?;
        Ok(Self { agent, ..hook })
    }

    pub async fn on(agent: Agent) -> Result<Self, Stop> {
        let minted = mint(&agent).await?.success()?;
        let record = minted.record("webhook");
        let field = |name| record.at(name).text().map(str::to_owned);
        Ok(Self { id: field("id")?, url: field("url")?, secret: field("secret")?, agent, minted })
    }

    /// Sends a body, rightly signed.
    pub async fn deliver(&self, cx: &Cx, body: &str) -> Result<Reply, Stop> {
        Ok(cx.client().deliver(&self.url, &self.secret, body.to_owned())?.await?)
    }

    /// Delivers a new body, and returns the number in it.
    pub async fn expect_delivery(&self, cx: &Cx) -> Result<String, Stop> {
        let (body, number) = numbered_body();
        cx.expect_reply(&self.deliver(cx, &body).await?).succeeds().or_stop()?;
        Ok(number)
    }
}

pub async fn mint(agent: &Agent) -> Result<Reply, Stop> {
    let reply = agent.create_webhook("conformance").await?;
    if reply.status == 501 {
        return Err(Stop::lacks(
            Capability::WebhookIngress,
            "the deployment has no webhook ingress",
        ));
    }
    Ok(reply)
}

/// An agent's whole board. A delivery is answered only once its task is stored, so that is on it at once.
#[derive(Clone)]
pub struct Board {
    first_page: Reply,
    tasks: Vec<Observed>,
}

impl Board {
    pub async fn of(agent: &AgentClient) -> Result<Self, Stop> {
        let first_page = agent.tasks().await?;
        Ok(Self { tasks: agent.tasks().all_from(first_page.clone()).await?, first_page })
    }

    fn tasks_of(&self, number: &str) -> Vec<&Observed> {
        let mut tasks: Vec<_> = self.tasks.iter().filter(|task| task.mentions(number)).collect();
        // That a row comes only once is not documented.
        tasks.sort_by_key(|task| task.at("id").to_string());
        tasks.dedup_by_key(|task| task.at("id").to_string());
        tasks
    }

    /// Expects so many tasks from the body with this number.
    pub fn expect_tasks(&self, cx: &Cx, number: &str, count: usize) {
        let made = self.first_page.derive("the tasks on the board", self.tasks_of(number).len());
        cx.expect(made.read_as(format!("items[payload.number={number}] | count"))).is(count);
    }
}

/// The task of one delivery to the shared hook. Its body claims a source of its own, which must count for nothing.
pub async fn hook_task(cx: &Cx) -> Result<Observed, Stop> {
    let hook = Hook::shared(cx).await?;
    let delivery = async {
        let (mut body, number) = numbered_body();
        body.insert_str(1, r#""source":"schedule","head":{"draft":false},"#);
        hook.deliver(cx, &body).await?.success()?;
        let board = Board::of(&hook.agent).await?;
        let task = board
            .tasks_of(&number)
            .pop()
            .ok_or(Stop::inconclusive("found no task that holds the delivery's body"))?;
        hook.agent.reread(task).await
    };
    cx.once(&format!("the task of a delivery to {}", hook.id), delivery).await
}
