//! How a requested tool becomes an effective one.

use super::create::bare_agent;
use crate::checks::prelude::*;
use crate::oracle::TOOLS;

const REASONS: [&str; 4] =
    ["no_substrate", "not_configured", "credential_rejected", "credential_foreign"];

pub fn checks() -> Vec<Check> {
    vec![
        Check::new(
            "agents/toggles/shape",
            "Each tool reads as requested and effective, with a known reason",
            ["AGENT-10"],
            shape,
        ),
        Check::new(
            "agents/toggles/none-by-default",
            "A kit switches on no tool that was not requested",
            ["AGENT-10"],
            none_by_default,
        ),
        Check::new(
            "agents/toggles/kit-narrows",
            "A kit takes tools away, and leaves `requested` as it was sent",
            ["AGENT-10"],
            kit_narrows,
        )
        .needs(Need::OwnProject)
        .requests(6),
    ]
}

/// A tool's two values: off, then on.
fn states(tool: &str) -> [Value; 2] {
    if tool == "sandbox" { [json!("none"), json!("auto")] } else { [json!(false), json!(true)] }
}

fn all_requested() -> Value {
    let tools: Value = TOOLS.into_iter().map(|tool| (tool, states(tool)[1].clone())).collect();
    json!({"tools": tools})
}

async fn shape(cx: Cx) -> Checked {
    let agent = cx.agent(all_requested()).await?;

    for tool in TOOLS {
        let (toggle, [off, on]) = (agent.created.at("tools").at(tool), states(tool));
        cx.expect(toggle.at("requested")).is(on.clone());
        cx.expect(toggle.at("effective")).is_one_of([off, on]);
        if !toggle.at("unavailable_reason").value().is_null() {
            cx.expect(toggle.at("unavailable_reason")).is_one_of(REASONS);
        }
    }
    Ok(())
}

async fn none_by_default(cx: Cx) -> Checked {
    let agent = bare_agent(&cx, json!({})).await?;

    for tool in TOOLS {
        let [off, _] = states(tool);
        cx.expect(agent.at("tools").at(tool).at("effective")).is_one_of([off, Value::Null]);
    }
    Ok(())
}

async fn kit_narrows(cx: Cx) -> Checked {
    let (on, off) = (json!({"enabled": true}), json!({"enabled": false}));
    cx.move_to_new_kit(json!({"agents": on, "search": off, "sandbox": off})).await?;

    let agent = cx.agent(all_requested()).await?;

    for tool in ["web_search", "sandbox"] {
        let [off, on] = states(tool);
        cx.expect(agent.created.at("tools").at(tool))
            .includes(json!({"requested": on, "effective": off}));
    }
    Ok(())
}
