//! A task to deliver on, and a file in the sink.

use crate::checks::prelude::*;
use crate::checks::scenarios::{PAUSED_AGENT, upload_request};

/// Every byte value, so that a sink which treats them as text is found out.
pub fn artifact() -> Vec<u8> {
    (0..=u8::MAX).cycle().take(70_000).collect()
}

/// Declares what [`fresh_task`] needs.
pub fn with_fresh_task(check: Check) -> Check {
    check.agents(0).uses(&PAUSED_AGENT)
}

/// A paused agent, and the id of a task of its that has no deliverable yet.
pub async fn fresh_task(cx: &Cx) -> Result<(Agent, String), Stop> {
    let agent = cx.shared_agent(&PAUSED_AGENT)?;
    let task = agent.hold(json!({})).await?;
    Ok((agent, task.id()?.to_owned()))
}

/// The same with a task that several checks put a few drafts on.
pub async fn shared_task(cx: &Cx) -> Result<(Agent, String), Stop> {
    let agent = cx.shared_agent(&PAUSED_AGENT)?;
    let task =
        cx.once(&format!("a task of {} for drafts", agent.id()), agent.hold(json!({}))).await?;
    Ok((agent, task.id()?.to_owned()))
}

/// Puts the [`artifact`] into the sink. Returns the changes that make a manifest point at it, and the sink's answer.
pub async fn upload(cx: &Cx, agent: &AgentClient) -> Result<(Value, Reply), Stop> {
    let bytes = artifact();
    let grant =
        agent.create_deliverable_upload(upload_request(bytes.len())).repeatable().read().await?;
    if grant.at("upload_url").value().is_null() {
        return Err(Stop::lacks(Capability::StorageSink, "the deployment has no storage sink"));
    }
    let changes =
        json!({"text": null, "storage_key": grant.at("storage_key").text()?, "bytes": bytes.len()});
    let put = cx.client().follow(Method::PUT, grant.at("upload_url").text()?)?;
    Ok((changes, put.bytes("text/plain", bytes).await?))
}
