//! An agent with a sandbox, and the calls that use it.
//!
//! The log need hold only a digest of a tool's result, so what is in a sandbox is read by having it delivered.

use crate::checks::prelude::*;
use crate::checks::scenarios::{TaskWithDeliveries, call};
use crate::checks::tools::offered::is_effective;

pub async fn sandboxed_agent(project: &Project) -> Result<Agent, Stop> {
    let agent = project.agent(json!({"tools": {"sandbox": "auto", "storage": true}})).await?;
    if is_effective(&agent.created, "sandbox") {
        return Ok(agent);
    }
    Err(Stop::lacks(
        Capability::Sandbox,
        format!("needs a sandbox, which reads {}", agent.created.at("tools.sandbox")),
    ))
}

pub fn bash(command: &str) -> Value {
    call("bash", json!({"command": command}))
}

pub fn deliver_copy() -> Value {
    call("deliver", json!({"title": "Copy", "file": "copy.txt", "kind": "doc", "final": true}))
}

/// A task that makes each of these calls in a turn of its own.
pub fn step_by_step(calls: &[Value]) -> Value {
    let words = format!(
        "Make exactly these tool calls, one in each turn, even if one fails: {}",
        Value::from(calls)
    );
    scripted(&words, calls.iter().map(|call| json!({"calls": [call]})).collect())
}

/// The text of the task's one deliverable, if that is listed.
pub async fn content(
    project: &Project,
    agent: &Agent,
    delivered: &TaskWithDeliveries,
) -> Result<Option<Observed>, Stop> {
    let Some(manifest) = delivered.manifests.last() else { return Ok(None) };
    let read = agent.deliverable(manifest.id()?).read().await?;
    if read.at("content").text().is_ok() {
        return Ok(Some(read.at("content")));
    }
    let download =
        project.client().follow(Method::GET, read.at("download_url").text()?)?.await?.success()?;
    Ok(Some(download.derive("the file", String::from_utf8_lossy(&download.body))))
}

pub fn listed(copy: Option<Observed>) -> Result<Observed, Stop> {
    copy.ok_or(Stop::inconclusive("the delivered file is not listed"))
}
