//! The first contact with a deployment: how far the key reaches, or why it reaches nothing.

use anyhow::bail;

use super::{Client, Reply};

/// Whether the key reaches beyond one child project.
pub async fn lists_users(client: &Client, user_id: Option<&str>) -> anyhow::Result<bool> {
    let is_api = |reply: &Reply| reply.is_success() && !reply.value().is_null();
    let unreachable = |error| anyhow::anyhow!("cannot reach the deployment: {error}");
    let scoped = match user_id {
        Some(user_id) => client.for_user(user_id),
        None if is_api(&client.users().query("limit", 1).await.map_err(unreachable)?) => {
            return Ok(true);
        }
        None => client.clone(),
    };
    let reply = scoped.status().await.map_err(unreachable)?;
    match (reply.status, reply.code()) {
        _ if is_api(&reply) => Ok(false),
        (401 | 403, Some(_)) => bail!("the deployment refused the key in NAIVE_API_KEY: {reply:?}"),
        (404, Some(_)) if user_id.is_some() => bail!("--user-id names no child project: {reply:?}"),
        _ => bail!("the URL does not lead to the agents API: {reply:?}"),
    }
}
