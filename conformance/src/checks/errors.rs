//! Refusals that no single field causes: an unreadable cursor, the call rate, and the state of the platform.

use futures_util::future::join_all;

use super::prelude::*;
use super::scenarios::POPULATED_AGENT;
use crate::oracle::NOBODYS_ID;

/// How hard a real rate limit is pushed before the check gives up: so many rounds of so many calls at once.
const ROUNDS: usize = 100;
const CALLS_PER_ROUND: usize = 10;
const WINDOW_MS: i64 = 600_000;

pub fn checks() -> Vec<Check> {
    let controlled = [
        Check::new(
            "errors/unreachable/send",
            "Work is refused while the runtime is unreachable",
            ["ERR-6"],
            unreachable_send,
        ),
        Check::new(
            "errors/unreachable/spend",
            "Spend is not read as zero while the runtime is unreachable",
            ["ERR-6"],
            unreachable_spend,
        ),
        Check::new(
            "errors/not-configured",
            "A lost configuration refuses work until the next `PATCH`",
            ["ERR-7"],
            not_configured,
        ),
        Check::new(
            "errors/empty-balance/refuses-work",
            "An empty balance refuses work",
            ["ERR-8"],
            |cx| empty_balance(cx, json!({})),
        ),
        Check::new(
            "errors/empty-balance/binds-first",
            "An empty balance binds before the cap and the ceiling",
            ["ERR-8"],
            |cx| {
                empty_balance(cx, json!({"budget": {"cap_micro_usd": 1, "max_task_micro_usd": 1}}))
            },
        ),
    ];
    let mut checks = vec![
        Check::new(
            "errors/bad-cursor/agents",
            "The list of agents refuses an unreadable cursor",
            ["ERR-5"],
            |cx| async move { bad_cursor(&cx, "agents", cx.client().list_agents()).await },
        )
        .recognises("bad-cursor-500")
        .agents(0),
        Check::new(
            "errors/bad-cursor/deliverables",
            "The list of deliverables refuses an unreadable cursor",
            ["ERR-5"],
            |cx| async move {
                bad_cursor(
                    &cx,
                    "deliverables",
                    cx.shared(&POPULATED_AGENT)?.routes(&cx).deliverables(),
                )
                .await
            },
        )
        .recognises("bad-cursor-500")
        .agents(0)
        .uses(&POPULATED_AGENT),
        Check::new(
            "errors/call-rate",
            "Calling too often is refused, with the time to wait",
            ["ERR-4"],
            call_rate,
        )
        .recognises("rate-limit-envelope")
        .agents(0)
        .extended()
        .last(),
        Check::new(
            "errors/not-found-code",
            "An unknown agent is `resource_not_found`",
            ["ERR-3"],
            not_found,
        )
        .agents(0),
    ];
    checks.extend(controlled.map(|check| check.needs(Need::Control)));
    checks
}

async fn bad_cursor(cx: &Cx, name: &str, listing: Call) -> Checked {
    let listing = listing.query("limit", 1);
    listing.clone().read().await?;

    // A cursor may be opaque, so the vendor's two controls are recorded and not judged.
    for cursor in ["not-a-timestamp", "2026-08-01T00:00:00.000Z", "9999"] {
        let reply = listing.clone().query("cursor", cursor).await?;
        cx.measure("bad-cursor-500", &format!("{name}?cursor={cursor}"), reply.status);
        if cursor == "not-a-timestamp" {
            cx.expect_reply(&reply)
                .is_refused(Refusal::status(400).code("invalid_input"))
                .defect("bad-cursor-500", reply.status == 500);
            if reply.status != 500 {
                break;
            }
        } else if reply.status == 500 {
            reply.evidence().explain();
        }
    }
    Ok(())
}

async fn call_rate(cx: Cx) -> Checked {
    let reply = throttled(&cx).await?;

    let error = reply.at("error");
    let keys = error.value().as_object().into_iter().flatten().map(|(key, _)| key.as_str());
    cx.measure("rate-limit-envelope", "the keys of error", keys.collect::<Vec<_>>().join(", "));
    super::traffic::expect_time_to_wait(&cx, &error);
    if cx.capabilities().control { true_waits(&cx).await } else { Ok(()) }
}

/// Where the window is known to have just begun, each kind of request must be told to wait for nearly all of it.
async fn true_waits(cx: &Cx) -> Checked {
    let client = limited_client(cx, 1).await?;
    let agent = client.agent(NOBODYS_ID);
    client.list_agents().once().await?;
    for call in [
        client.status(),
        agent.watch(),
        agent.update(json!({})),
        agent.cancel_task(NOBODYS_ID),
        agent.delete(),
    ] {
        let wait = call.once().await?.at("error.details.retry_after_ms");
        if wait.exists() {
            cx.expect(&wait).is_at_least(WINDOW_MS / 2);
            cx.expect(&wait).is_at_most(WINDOW_MS * 2);
        }
    }
    Ok(())
}

/// For a new child project, which the control routes allow so many calls.
async fn limited_client(cx: &Cx, calls: u32) -> Result<Client, Stop> {
    let project = cx.another_project().await?;
    project.set_conditions(json!({"call_rate": {"calls": calls, "per_ms": WINDOW_MS}})).await?;
    Ok(project.client().clone())
}

/// Trips a limit that the control routes set, or else the deployment's own. A gateway's refusal does not count.
async fn throttled(cx: &Cx) -> Result<Reply, Stop> {
    let mut client = cx.client().clone();
    if cx.capabilities().control {
        client = limited_client(cx, 2).await?;
    } else if let Some(refusal) = cx.deployment().traffic.throttled().pop() {
        return Ok(refusal);
    } else if let Some(limit) =
        client.pacer().calls_per_minute().filter(|&limit| limit as usize > ROUNDS * CALLS_PER_ROUND)
    {
        return Err(Stop::Skip(format!("a limit of {limit} calls is too high to trip")));
    }
    let call = client.list_agents().query("limit", 1).once();
    for _ in 0..ROUNDS {
        let replies = join_all((0..CALLS_PER_ROUND).map(|_| call.clone().into_future())).await;
        if let Some(refusal) = replies
            .into_iter()
            .flatten()
            .find(|reply| reply.status == 429 && reply.code().is_some())
        {
            return Ok(refusal);
        }
    }
    Err(Stop::Skip(format!("{} calls in a row met no rate limit", ROUNDS * CALLS_PER_ROUND)))
}

async fn not_found(cx: Cx) -> Checked {
    let reply = cx.client().agent(&uuid::Uuid::new_v4().to_string()).get().await?;
    cx.expect_reply(&reply).is_refused(Refusal::status(404).code("resource_not_found"));
    Ok(())
}

fn unavailable() -> Refusal {
    Refusal::status(503).code("agent_runtime_unavailable")
}

async fn unreachable_send(cx: Cx) -> Checked {
    let agent = cx.paused_agent(json!({})).await?;
    cx.set_conditions(json!({"runtime": "unreachable"})).await?;

    for call in [agent.send_job(held(json!({}))), agent.send_message(held(json!({})))] {
        cx.expect_reply(&call.await?).is_refused(unavailable());
    }

    cx.set_conditions(json!({"runtime": "reachable"})).await?;
    cx.expect(agent.tasks().read().await?.at("items")).is(json!([]));
    Ok(())
}

async fn unreachable_spend(cx: Cx) -> Checked {
    let agent = cx.agent(json!({})).await?;
    cx.set_conditions(json!({"runtime": "unreachable"})).await?;

    cx.expect_reply(&agent.spend().await?).is_refused(unavailable());
    Ok(())
}

async fn not_configured(cx: Cx) -> Checked {
    let agent = cx.paused_agent(json!({})).await?;
    cx.client().lose_configuration(cx.user_id(), agent.id()).read().await?;
    let send = agent.send_job(held(json!({})));

    for attempt in [send.clone(), send.clone()] {
        cx.expect_reply(&attempt.await?)
            .is_refused(Refusal::status(409).code("agent_not_configured"));
    }
    agent.update(json!({"instructions": "Be brief."})).read().await?;
    cx.expect_reply(&send.await?).has_status(202);
    Ok(())
}

async fn empty_balance(cx: Cx, changes: Value) -> Checked {
    let agent = cx.paused_agent(changes).await?;
    cx.set_conditions(json!({"balance_micro_usd": 0})).await?;

    let reply = agent.send_job(held(json!({}))).await?;

    cx.expect_reply(&reply).is_refused(Refusal::status(402).code("insufficient_credits"));
    cx.expect(agent.tasks().read().await?.at("items")).is(json!([]));
    cx.set_conditions(json!({"balance_micro_usd": 1_000_000})).await?;
    cx.expect_reply(&agent.send_job(held(json!({}))).await?).has_status(202);
    Ok(())
}
