//! What is offered follows the agent's effective toggles and the task's mode.

use crate::checks::prelude::*;
use crate::checks::reading::of_kind;
use crate::checks::scenarios::{AGENT_WITH_HISTORY, TaskWithEvents};

const PHANTOM: &str = "phantom-tools-offered";

/// Each toggle, and the tools that it adds.
const TOGGLES: [(&str, &[&str]); 4] = [
    ("web_search", &["web_search", "web_read"]),
    ("browser", &["browser"]),
    ("connections", &["connection_search", "connection_call"]),
    ("sandbox", &["bash", "read", "edit"]),
];

/// An agent that requests every toggle but `delegation`, has a delegate model, and has run a task in each mode.
pub struct AgentWithTools {
    pub agent: Observed,
    pub act: TaskWithEvents,
    pub ask: TaskWithEvents,
}

pub static AGENT_WITH_TOOLS: Scenario<AgentWithTools> = Scenario::recording(
    "agent-with-tools",
    Requirements::LIGHT.agents(1).model_tasks(2),
    |project| {
        Box::pin(async move {
            let tools = json!({
                "web_search": true, "browser": true, "connections": true,
                "sandbox": "auto", "storage": true, "delegation": false,
            });
            let changes = json!({"tools": tools, "delegate_models": [project.settings().model]});
            let agent = project.agent(changes).await?;
            let act = TaskWithEvents::on(&agent, json!({"mode": "act"})).await?;
            let ask = TaskWithEvents::on(&agent, json!({"mode": "ask"})).await?;
            Ok(AgentWithTools { agent: agent.created, act, ask })
        })
    },
);

pub fn checks() -> Vec<Check> {
    let toggles = TOGGLES.map(|(toggle, tools)| {
        Check::new(
            format!("tools/offered/{}", toggle.replace('_', "-")),
            format!("The tools of `{toggle}` are offered if it is effective, and only then"),
            ["AGENT-10", "TASK-18"],
            move |cx| requested(cx, toggle, tools),
        )
        .recognises(PHANTOM)
        .uses(&AGENT_WITH_TOOLS)
    });
    let others = [
        Check::new(
            "tools/offered/unrequested",
            "A toggle that is off adds no tool",
            ["AGENT-10", "TASK-18"],
            unrequested,
        )
        .hidden_by(PHANTOM)
        .uses(&AGENT_WITH_HISTORY),
        Check::new(
            "tools/offered/kit-narrows",
            "A kit without `search` keeps the search tools from the model",
            ["AGENT-10"],
            kit_narrows,
        )
        .hidden_by(PHANTOM)
        .needs(Need::OwnProject)
        .model_tasks(1),
        Check::new(
            "tools/offered/deliver",
            "Mode `act` offers `deliver`, with no toggle on",
            ["TASK-18"],
            deliver,
        )
        .uses(&AGENT_WITH_HISTORY),
        Check::new(
            "tools/offered/ask",
            "Mode `ask` offers neither `bash` nor `edit`",
            ["TASK-3"],
            ask,
        )
        .uses(&AGENT_WITH_TOOLS),
    ];
    toggles.into_iter().chain(others).collect()
}

/// The names in a log's first `tools_offered` event, whose shape is not documented: a list of names, or of schemas.
pub fn offered(log: &[Observed]) -> Result<Observed, Stop> {
    let names = |event: &Observed| {
        let data = &event.value()["data"];
        let likely = [data, &data["tools"], &data["names"], &data["offered"]];
        let mut lists =
            likely.into_iter().chain(data.as_object().into_iter().flat_map(|data| data.values()));
        let tools = lists.find_map(Value::as_array)?.iter();
        let names = tools.map(|tool| {
            [tool, &tool["name"], &tool["function"]["name"]].into_iter().find_map(Value::as_str)
        });
        let names = event.derive("", names.collect::<Option<Vec<_>>>()?);
        // Where the event has them as plain names, a report can point there.
        let places =
            ["data", "data.tools", "data.names", "data.offered"].map(|path| event.at(path));
        let plain = places.into_iter().find(|list| list.is(&names));
        Some(plain.unwrap_or(names).called("the tools offered"))
    };
    let found = of_kind(log, "tools_offered").first().and_then(names);
    found.ok_or(Stop::inconclusive("found no list of tools in a tools_offered event"))
}

pub fn expect_offer(cx: &Cx, offered: &Observed, tool: &str, is_due: bool) -> Judged {
    let is_offered = offered.value().as_array().is_some_and(|names| names.contains(&tool.into()));
    let (words, comparison) = match is_due {
        true => ("a list with", Comparison::Has(tool.into())),
        false => ("a list without", Comparison::Lacks(tool.into())),
    };
    cx.expect(offered)
        .to_be(format!("{words} \"{tool}\""), is_offered == is_due)
        .in_steps(offered, comparison)
}

pub fn is_effective(agent: &Observed, toggle: &str) -> bool {
    let effective = agent.at(&format!("tools.{toggle}.effective"));
    effective.is(true) || effective.is("auto")
}

async fn requested(cx: Cx, toggle: &str, tools: &[&str]) -> Checked {
    let equipped = cx.shared(&AGENT_WITH_TOOLS)?;
    let (offered, state) = (offered(&equipped.act.log)?, equipped.agent.at("tools").at(toggle));
    if toggle == "web_search" {
        cx.measure(
            PHANTOM,
            "web_search",
            format!("effective: {}; offered: {offered}", state.at("effective")),
        );
    }

    for tool in tools {
        if is_effective(&equipped.agent, toggle) {
            expect_offer(&cx.under("TASK-18"), &offered, tool, true).given(&state.at("effective"));
        } else {
            // The vendor's runtime had nothing behind any of these but the sandbox's.
            expect_offer(&cx, &offered, tool, false)
                .given(&state.at("effective"))
                .defect(PHANTOM, toggle != "sandbox");
        }
    }
    Ok(())
}

async fn unrequested(cx: Cx) -> Checked {
    let history = cx.shared(&AGENT_WITH_HISTORY)?;
    let offered = offered(&history.log)?;

    for (toggle, tools) in TOGGLES {
        let is_due = is_effective(&history.agent.created, toggle);
        for tool in tools {
            expect_offer(
                &cx.under(if is_due { "TASK-18" } else { "AGENT-10" }),
                &offered,
                tool,
                is_due,
            )
            .given(&history.agent.created.at(&format!("tools.{toggle}.effective")));
        }
    }
    Ok(())
}

async fn kit_narrows(cx: Cx) -> Checked {
    let primitives = json!({"agents": {"enabled": true}, "search": {"enabled": false}});
    cx.move_to_new_kit(primitives).await?;
    let agent = cx.agent(json!({"tools": {"web_search": true}})).await?;

    let offered = offered(&TaskWithEvents::on(&agent, json!({})).await?.log)?;

    for tool in TOGGLES[0].1 {
        expect_offer(&cx, &offered, tool, false);
    }
    Ok(())
}

async fn deliver(cx: Cx) -> Checked {
    expect_offer(&cx, &offered(&cx.shared(&AGENT_WITH_HISTORY)?.log)?, "deliver", true);
    Ok(())
}

async fn ask(cx: Cx) -> Checked {
    let offered = offered(&cx.shared(&AGENT_WITH_TOOLS)?.ask.log)?;

    for tool in ["bash", "edit"] {
        expect_offer(&cx, &offered, tool, false);
    }
    Ok(())
}
