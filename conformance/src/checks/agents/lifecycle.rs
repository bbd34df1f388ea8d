//! Deleting an agent, and how many a child project may have.

use futures_util::future::join_all;

use crate::checks::listing::fill;
use crate::checks::prelude::*;
use crate::checks::timing::{days_ahead, entry_at};

/// A deployment that allows more agents than this is not filled.
const MOST_TO_FILL: i64 = 100;

pub fn checks() -> Vec<Check> {
    vec![
        Check::new(
            "agents/delete/answer",
            "Deleting an agent answers with its id",
            ["AGENT-14"],
            answer,
        ),
        Check::new(
            "agents/delete/cancels-work",
            "Deleting an agent cancels its queued work",
            ["AGENT-14"],
            cancels_work,
        ),
        Check::new(
            "agents/delete/stops-wakes",
            "Deleting an agent leaves no wake armed",
            ["AGENT-14"],
            stops_wakes,
        ),
        Check::new(
            "agents/limit-per-project",
            "A child project holds `max_per_user` agents, and no more",
            ["AGENT-15"],
            limit,
        )
        .needs(Need::OwnProject)
        .requests(55),
    ]
}

/// The id of an agent that had a wake armed, and the answers to deleting it and to reading it then.
async fn deletion(cx: &Cx) -> Result<(String, Reply, Reply), Stop> {
    let deleting = async {
        let agent = cx.agent(json!({"schedule": entry_at(days_ahead(30), json!({}))})).await?;
        Ok((agent.id().to_owned(), agent.delete().await?, agent.get().await?))
    };
    cx.once("the deletion of an agent", deleting).await
}

async fn answer(cx: Cx) -> Checked {
    let (id, reply, _) = deletion(&cx).await?;
    cx.expect_reply(&reply).succeeds().or_stop()?;
    cx.expect(reply.json()).includes(json!({"id": id, "deleted": true}));
    Ok(())
}

/// Whether a deleted agent stays readable is not documented. If it does, the record must have these fields.
fn expect_gone_or(cx: &Cx, reply: &Reply, wrapper: &str, fields: Value) {
    if reply.is_success() {
        cx.expect(reply.record(wrapper)).includes(fields);
    } else {
        cx.expect_reply(reply).is_refused(Refusal::not_found()).among_others();
    }
}

async fn cancels_work(cx: Cx) -> Checked {
    let agent = cx.paused_agent(json!({})).await?;
    let task = agent.hold(json!({})).await?;

    agent.delete().read().await?;

    expect_gone_or(&cx, &agent.task(task.id()?).await?, "task", json!({"status": "cancelled"}));
    Ok(())
}

async fn stops_wakes(cx: Cx) -> Checked {
    let (_, deleted, read) = deletion(&cx).await?;
    deleted.success()?;
    expect_gone_or(&cx, &read, "agent", json!({"next_wake_at": null}));
    Ok(())
}

async fn limit(cx: Cx) -> Checked {
    let limit = cx.client().status().read().await?.at("max_per_user").int()?;
    if limit > MOST_TO_FILL {
        return Err(Stop::Skip(format!("filling the limit would take {limit} agents")));
    }
    let admitted = |made: usize, reply: Reply| {
        if reply.status == 429 {
            let subject = format!("the answer to agent {} of {limit}", made + 1);
            cx.expect(reply.derive(&subject, reply.status)).is(201).or_stop()?;
        }
        Ok(reply.success().map(drop)?)
    };
    let all_but_one = limit.max(1) as usize - 1;
    fill(cx.client().list_agents(), all_but_one, |_| create(&cx, limit), &admitted).await?;
    let rivals = join_all([(); 2].map(|()| create(&cx, limit))).await;
    match &Vec::from_iter(rivals.iter().flatten().filter(|reply| reply.is_success()))[..] {
        [] if rivals.iter().all(Result::is_ok) => admitted(all_but_one, create(&cx, limit).await?)?,
        // One whose answer was lost may have taken the place.
        [] => _ = create(&cx, limit).await?,
        [_] => {}
        [_, second, ..] => {
            let subject = "the answer to one of two that raced for the last place";
            cx.expect(second.derive(subject, second.status)).is(429).or_stop()?;
        }
    }

    let reply = create(&cx, limit).await?;

    cx.expect_reply(&reply).is_refused(Refusal::status(429).code("rate_limited")).or_stop()?;
    // The keys are not documented. The count may or may not include the agent that was refused.
    let details = reply.at("error.details");
    let numbers = || {
        details.value().as_object().into_iter().flatten().filter_map(|(_, value)| value.as_i64())
    };
    let holds = numbers().any(|number| number == limit)
        && numbers().filter(|number| (limit..=limit + 1).contains(number)).count() >= 2;
    cx.expect(&details).to_be(format!("the count of agents, and the limit of {limit}"), holds);

    let Some(last) = rivals.iter().flatten().find(|reply| reply.is_success()) else {
        return Ok(());
    };
    // On the company's mount, where the request does not say whose place it frees.
    let delete = |client: &Client| Ok::<_, Stop>(client.agent(last.record("agent").id()?).delete());
    if !delete(&cx.client().for_company())?.await?.is_success() {
        delete(cx.client())?.read().await?;
    }
    cx.wait_out_quiet_period().await;
    admitted(all_but_one, create(&cx, limit).await?)
}

/// A call-rate refusal may hold figures too, and then looks like the agent limit's. Only that gives way to waiting.
async fn create(cx: &Cx, limit: i64) -> Result<Reply, Stop> {
    let (call, mut wait) = (cx.client().create_agent(cx.agent_body(json!({}))), cx.wait(""));
    loop {
        let reply = call.clone().await?;
        let details = reply.at("error.details");
        let names_the_limit = details
            .value()
            .as_object()
            .is_some_and(|all| all.values().any(|value| *value == limit));
        if reply.status != 429
            || names_the_limit
            || !crate::client::names_a_wait(&reply)
            || wait.tick().await.is_err()
        {
            return Ok(reply);
        }
    }
}
