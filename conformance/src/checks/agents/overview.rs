//! `GET /status`: the primitive as a whole.

use crate::checks::prelude::*;
use crate::checks::reading::parts;
use crate::checks::scenarios::{POPULATED_AGENT, ROSTER, Roster};
use crate::oracle::TOOLS;

const FIELDS: [&str; 7] = [
    "configured",
    "reachable",
    "agents",
    "by_status",
    "max_per_user",
    "harness_sha256",
    "webhook_ingress",
];

pub fn checks() -> Vec<Check> {
    vec![
        Check::new(
            "agents/overview/fields",
            "The status route has its documented fields",
            ["AGENT-16"],
            fields,
        )
        .agents(0),
        Check::new(
            "agents/overview/tools",
            "The status route covers each tool before any agent exists",
            ["AGENT-16"],
            tools,
        )
        .needs(Need::OwnProject),
        Check::new(
            "agents/overview/counts",
            "The status route counts the agents",
            ["AGENT-16"],
            counts,
        )
        .agents(0)
        .uses(&ROSTER),
        Check::new(
            "agents/overview/reachable",
            "The status route says whether the runtime is reachable",
            ["AGENT-16"],
            reachable,
        )
        .does_more_with(&[Need::Control], 0)
        .agents(0)
        .uses(&POPULATED_AGENT),
        Check::new(
            "agents/overview/ingress",
            "The status route says whether there is a webhook ingress",
            ["AGENT-16"],
            ingress,
        )
        .does_more_with(&[Need::Control], 0)
        .agents(0)
        .uses(&POPULATED_AGENT),
    ]
}

/// The status route, in no particular state.
async fn overview(cx: &Cx) -> Result<Observed, Stop> {
    cx.once("the status route", async { Ok(cx.client().status().read().await?) }).await
}

async fn fields(cx: Cx) -> Checked {
    let status = overview(&cx).await?;
    cx.expect(&status).has_fields(&FIELDS).or_stop()?;
    cx.expect(status.at("max_per_user")).is_at_least(1);
    Ok(())
}

/// Neither the key of the table nor its shape is documented.
async fn tools(cx: Cx) -> Checked {
    let status = cx.client().status().read().await?;
    for tool in TOOLS {
        cx.expect(&status).mentions(format!("\"{tool}\""));
    }
    Ok(())
}

async fn counts(cx: Cx) -> Checked {
    let status = cx.client_for(&cx.shared(&ROSTER)?.neighbour).status().read().await?;

    // `agents` may be the roster or its length.
    let agents = status.at("agents");
    let count = agents.list().map(|roster| roster.len() as i64).or_else(|_| agents.int())?;
    cx.expect(agents.derive("the count of agents", count)).is_at_least(Roster::PAUSED.len() as i64);
    if status.at("by_status").value().is_object() {
        cx.expect(status.at("by_status.idle")).is_at_least(2);
    }
    Ok(())
}

/// Its type is not documented, so it only has to tell the two states apart.
async fn ingress(cx: Cx) -> Checked {
    if !cx.has(Need::Control) {
        let said = overview(&cx).await?.at("webhook_ingress");
        let says_yes = affirms(said.value()).ok_or(Stop::lacks(
            Capability::ControlRoutes,
            "needs the control routes, to learn what its value means",
        ))?;
        let minted_a_hook = cx.shared(&POPULATED_AGENT)?.hook_id.is_some();
        let wanted = if minted_a_hook {
            "an ingress, since a hook was minted"
        } else {
            "none, since a hook was refused"
        };
        return cx.expect(said).to_be(wanted, says_yes == minted_a_hook).or_stop();
    }
    let with = cx.client().status().read().await?.at("webhook_ingress");
    cx.set_conditions(json!({"ingress": false})).await?;

    let without = cx.client().status().read().await?.at("webhook_ingress");

    cx.expect(&without).to_be("no ingress", affirms(without.value()) != Some(true));
    cx.expect(without).is_not(with);
    Ok(())
}

async fn reachable(cx: Cx) -> Checked {
    if !cx.has(Need::Control) {
        // The runtime has accepted the scenario's task.
        let at_work = json!({"configured": true, "reachable": true});
        return cx.expect(overview(&cx).await?).includes(at_work).or_stop();
    }
    for (runtime, reachable) in [("unreachable", false), ("reachable", true)] {
        cx.set_conditions(json!({"runtime": runtime})).await?;
        let reply = cx.client().status().await?;
        cx.expect(reply.json()).includes(json!({"configured": true, "reachable": reachable}));
    }
    Ok(())
}

/// Whether a value of an undocumented shape says yes, if all of its flags and addresses agree.
fn affirms(value: &Value) -> Option<bool> {
    let signs = parts(value).into_iter().filter_map(|(path, part)| match part {
        Value::Null if path.is_empty() => Some(false),
        Value::Bool(flag) => Some(*flag),
        Value::String(text) if text.starts_with("http") => Some(true),
        _ => None,
    });
    let signs: Vec<_> = signs.collect();
    signs.first().copied().filter(|first| signs.iter().all(|sign| sign == first))
}
