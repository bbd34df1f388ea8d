//! A hook on an agent, and deliveries to it.

use crate::checks::prelude::*;
use crate::checks::scenarios::SHORT_BOARD;

pub const UNROUTABLE: &str = "webhook-url-unroutable";

/// A body for a delivery, and the number in it by which its task is found.
pub fn numbered_body() -> (String, String) {
    let number = rand::random_range(10_u64.pow(14)..10_u64.pow(15)).to_string();
    (format!(r#"{{"action":"opened","number":{number}}}"#), number)
}

/// Declares that a check sends so many deliveries that could make a task.
pub fn delivering(check: Check, deliveries: u64) -> Check {
    check.hidden_by(UNROUTABLE).risky_tasks(deliveries).at_once(1, 1)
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
    /// On a paused agent of its own.
    pub async fn new(cx: &Cx) -> Result<Self, Stop> {
        Self::on(cx.paused_agent(json!({})).await?).await
    }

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

    /// Expects so many tasks on the agent's board that have `mark` in them, and returns them. A delivery is answered only
    /// once its task is stored.
    pub async fn expect_tasks(
        &self,
        cx: &Cx,
        mark: &str,
        count: usize,
    ) -> Result<Vec<Observed>, Stop> {
        let first_page = self.agent.tasks().await?;
        let mut tasks = self.agent.tasks().all_from(first_page.clone()).await?;
        tasks.retain(|task| task.mentions(mark));
        // That a row comes only once is not documented.
        tasks.dedup_by_key(|task| task.at("id").to_string());
        cx.expect(first_page.derive("the tasks on the board", tasks.len())).is(count).or_stop()?;
        Ok(tasks)
    }
}

pub async fn mint(agent: &Agent) -> Result<Reply, Stop> {
    let reply = agent.create_webhook("conformance").await?;
    if reply.status == 501 {
        return Err(Stop::skip("the deployment has no webhook ingress"));
    }
    Ok(reply)
}
