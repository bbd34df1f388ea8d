//! What a `PATCH` merges, what it replaces and what it leaves alone.

use crate::checks::prelude::*;

pub fn checks() -> Vec<Check> {
    let mut checks = vec![
        Check::new(
            "agents/update/merges/limits",
            "A `PATCH` merges `limits` by field",
            ["AGENT-8"],
            merges_limits,
        ),
        Check::new(
            "agents/update/merges/tools",
            "A `PATCH` merges `tools` by field",
            ["AGENT-8"],
            merges_tools,
        ),
        Check::new(
            "agents/update/replaces/budget",
            "A `PATCH` replaces `budget` whole",
            ["AGENT-8"],
            replaces_budget,
        ),
        Check::new(
            "agents/update/replaces/schedule",
            "A `PATCH` replaces `schedule` whole",
            ["AGENT-8"],
            replaces_schedule,
        ),
        Check::new(
            "agents/update/keeps-the-rest",
            "A `PATCH` keeps the fields that it does not name",
            ["AGENT-8"],
            keeps_the_rest,
        ),
        Check::new(
            "agents/update/budget-round-trip",
            "A budget can be read, changed and sent back",
            ["AGENT-9"],
            round_trip,
        ),
        Check::new(
            "agents/update/period-start-on-create",
            "A `period_start` that was read cannot start a new agent",
            ["AGENT-9"],
            period_start_on_create,
        ),
    ];
    let replacements = [
        ("metadata", json!({"team": "platform"}), json!({"tier": "gold"})),
        ("secrets", json!(["vault.first", "vault.second"]), json!(["vault.third"])),
        ("connections", json!(["first", "second"]), json!(["third"])),
        ("delegate_models", json!(["example/helper-1"]), json!([])),
    ];
    checks.extend(replacements.map(|(field, before, after)| {
        let id = format!("agents/update/replaces/{}", field.replace('_', "-"));
        Check::new(id, format!("A `PATCH` replaces `{field}` whole"), ["AGENT-8"], move |cx| {
            replaces(cx, field, before.clone(), after.clone())
        })
    }));
    checks
}

/// Makes an agent with `before`, sends it `changes`, and reads it back.
async fn updated(cx: &Cx, before: Value, changes: Value) -> Result<Observed, Stop> {
    let agent = cx.agent(before).await?;
    cx.expect_reply(&agent.update(changes).await?).succeeds().or_stop()?;
    Ok(agent.get().read().await?)
}

async fn merges_limits(cx: Cx) -> Checked {
    let before = json!({"limits": {"maxTurnsPerSlice": 30, "maxPollAttempts": 20}});
    let changes = json!({"limits": {"maxPollAttempts": 10, "maxToolCallsPerTurn": 4}});
    let agent = updated(&cx, before.clone(), changes.clone()).await?;
    cx.expect(agent.at("limits")).includes(merged(before, changes)["limits"].take());
    Ok(())
}

async fn merges_tools(cx: Cx) -> Checked {
    let before = json!({"tools": {"storage": true, "browser": true}});
    let agent =
        updated(&cx, before, json!({"tools": {"browser": false, "web_search": true}})).await?;
    for (tool, requested) in [("storage", true), ("browser", false), ("web_search", true)] {
        cx.expect(agent.at("tools").at(tool).at("requested")).is(requested);
    }
    Ok(())
}

async fn replaces(cx: Cx, field: &'static str, before: Value, after: Value) -> Checked {
    let agent = updated(&cx, json!({field: before}), json!({field: after})).await?;
    cx.expect(agent.at(field)).is(after);
    Ok(())
}

async fn replaces_budget(cx: Cx) -> Checked {
    let budget = json!({"cap_micro_usd": 2_000, "max_task_micro_usd": 1_000, "period": "day"});
    let before = json!({"budget": {"alert_at": 0.5, "hard": false}});
    let agent = updated(&cx, before, json!({"budget": budget})).await?;
    cx.expect(agent.at("budget")).includes(merged(budget, json!({"alert_at": null, "hard": true})));
    Ok(())
}

async fn replaces_schedule(cx: Cx) -> Checked {
    let entries = |texts: &[&str]| -> Value {
        let entry = |text| json!({"cron": "0 0 29 2 *", "text": text, "enabled": false});
        texts.iter().map(entry).collect()
    };
    let (before, after) =
        (entries(&["First.", "Second.", "Third."]), entries(&["Fourth.", "Fifth."]));
    let agent = updated(&cx, json!({"schedule": before}), json!({"schedule": after})).await?;
    cx.expect(agent.at("schedule")).includes(after);
    Ok(())
}

async fn keeps_the_rest(cx: Cx) -> Checked {
    let before = cx.agent_body(json!({
        "instructions": "Be brief.", "completion_window": "flex", "delegate_models": ["example/helper-1"],
        "budget": {"alert_at": 0.5, "hard": false}, "secrets": ["vault.entry"], "connections": ["first"],
    }));
    let changes = json!({"name": cx.unique_name()});
    let agent = updated(&cx, before.clone(), changes.clone()).await?;
    cx.expect(agent).includes(merged(before, changes));
    Ok(())
}

/// Sends back the documented keys alone, since a record may hold more than a request may.
async fn round_trip(cx: Cx) -> Checked {
    let agent = cx.agent(json!({"budget": {"period": "year"}})).await?;
    let read = agent.get().read().await?.at("budget");
    cx.expect(&read).has_fields(&["period_start", "alert_at"]).or_stop()?;
    let mut budget = json!({"cap_micro_usd": 900_000});
    for key in ["max_task_micro_usd", "period", "period_start", "alert_at", "hard"] {
        budget[key] = read.at(key).into();
    }

    let reply = agent.update(json!({"budget": budget})).await?;

    cx.expect_reply(&reply).succeeds().or_stop()?;
    cx.expect(reply.record("agent").at("budget")).includes(budget);
    Ok(())
}

async fn period_start_on_create(cx: Cx) -> Checked {
    let agent = cx.agent(json!({"budget": {"period": "year"}})).await?;
    let budget =
        json!({"period": "year", "period_start": agent.created.at("budget.period_start").text()?});

    let reply = cx.create_agent(cx.agent_body(json!({"budget": budget}))).await?;

    cx.expect_reply(&reply).is_refused(Refusal::status(400).mentioning("period_start"));
    Ok(())
}
