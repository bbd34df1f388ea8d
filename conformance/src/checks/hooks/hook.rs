//! A hook on an agent, and deliveries to it.

use crate::checks::prelude::*;

pub const UNROUTABLE: &str = "webhook-url-unroutable";
pub const BODY: &str = r#"{"action":"opened","number":412}"#;

/// Declares that a check sends so many deliveries that could make a task.
pub fn delivering(check: Check, deliveries: u64) -> Check {
    check.hidden_by(UNROUTABLE).risky_tasks(deliveries)
}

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

    pub async fn on(agent: Agent) -> Result<Self, Stop> {
        let minted = mint(&agent).await?.success()?;
        let record = minted.record("webhook");
        let field = |name| record.at(name).text().map(str::to_owned);
        Ok(Self { id: field("id")?, url: field("url")?, secret: field("secret")?, agent, minted })
    }

    /// Sends a body, rightly signed.
    pub async fn deliver(&self, cx: &Cx, body: &'static str) -> Result<Reply, Stop> {
        Ok(cx.client().deliver(&self.url, &self.secret, body)?.await?)
    }

    /// Expects so many tasks on the agent's board, and returns them. A delivery is answered only once its task is stored.
    pub async fn expect_tasks(&self, cx: &Cx, count: usize) -> Result<Vec<Observed>, Stop> {
        let board = self.agent.tasks().read().await?.at("items");
        let tasks = board.list()?;
        cx.expect(board.derive("the tasks on the board", tasks.len())).is(count).or_stop()?;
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
