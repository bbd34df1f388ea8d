//! Outbound notifications: subscribing, and what arrives.

use std::collections::BTreeSet;

use chrono::{TimeDelta, Utc};

use super::prelude::*;
use crate::client::hmac_hex;

const JOB_COMPLETE: &str = "agent.job_complete";
const BUDGET_REACHED: &str = "agent.budget_reached";

pub fn checks() -> Vec<Check> {
    let [subscribe, unsubscribe, announced @ ..] = [
        Check::new(
            "notifications/subscribe",
            "A subscription shows its secret once",
            ["NOTIFY-1"],
            subscribe,
        ),
        Check::new(
            "notifications/unsubscribe",
            "A subscription can be deleted",
            ["NOTIFY-1"],
            unsubscribe,
        ),
        Check::new(
            "notifications/test",
            "A test notification can be sent, and is signed",
            ["NOTIFY-1", "NOTIFY-2"],
            test,
        ),
        Check::new(
            "notifications/job-complete",
            "A finished task is announced to each subscription, with its answer",
            ["NOTIFY-2", "NOTIFY-1"],
            job_complete,
        )
        .model_tasks(1),
        Check::new(
            "notifications/budget-reached",
            "A braked task is announced",
            ["NOTIFY-2"],
            budget_reached,
        )
        .model_tasks(1)
        .risky_tasks(1),
        Check::new(
            "notifications/retry",
            "A failed notification is sent again, and does not hold up its task",
            ["NOTIFY-2"],
            retry,
        )
        .model_tasks(1),
    ];
    let title = "The event types include no warning about a budget";
    let types = Check::new("notifications/event-types", title, ["NOTIFY-1"], no_budget_warning);
    [types.agents(0)]
        .into_iter()
        .chain([subscribe, unsubscribe].map(|check| {
            check.needs(Need::OwnProject).does_more_with(&[Need::Callback], 0).requests(3)
        }))
        .chain(announced.map(|check| check.needs(Need::Callback)))
        .collect()
}

/// The shape of the answer is not documented, so every dotted word in it counts as a type.
fn event_types(answer: &Reply) -> BTreeSet<String> {
    let is_type = |word: &&str| {
        word.contains('.') && word.chars().all(|c| c.is_ascii_lowercase() || "._".contains(c))
    };
    answer.value().to_string().split('"').filter(is_type).map(str::to_owned).collect()
}

async fn advertising(cx: &Cx) -> Result<Reply, Stop> {
    cx.once("the event types", async { Ok(cx.client().event_types().await?) }).await
}

/// With no `event`, any that is advertised will do.
async fn advertised(cx: &Cx, event: Option<&str>) -> Result<String, Stop> {
    let types = event_types(&advertising(cx).await?.success()?);
    let found = types.into_iter().find(|advertised| event.is_none_or(|event| event == advertised));
    found.ok_or_else(|| Stop::Skip(format!("{} is not advertised", event.unwrap_or("any event"))))
}

/// The fields that a new subscription was sent, and its record. Its child project is empty, so nothing is announced,
/// and without a receiver an address on the deployment itself will do.
async fn quiet_subscription(cx: &Cx) -> Result<(Value, Observed), Stop> {
    let (event, has_receiver) = (advertised(cx, None).await?, cx.has(Need::Callback));
    let unused = || format!("{}/{}", cx.client().url().trim_end_matches('/'), cx.unique_name());
    let url = if has_receiver { cx.inbox()?.url.clone() } else { unused() };
    let reply = cx.client().subscribe(&url, &[&event]).await?;
    if !has_receiver && matches!(reply.status, 400 | 403 | 422) {
        return Err(Stop::lacks(
            Capability::CallbackUrl,
            "needs a callback URL: pass --callback-url",
        ));
    }
    Ok((json!({"url": url, "eventTypes": [event]}), reply.success()?.record("webhook")))
}

struct Subscription {
    inbox: Inbox,
    event: String,
    reply: Reply,
}

impl Subscription {
    /// For the check's own child project alone.
    async fn to(cx: &Cx, event: Option<&str>) -> Result<Self, Stop> {
        let (inbox, event) = (cx.inbox()?, advertised(cx, event).await?);
        let reply = cx.client().subscribe(&inbox.url, &[&event]).await?.success()?;
        Ok(Self { inbox, event, reply })
    }

    fn record(&self) -> Observed {
        self.reply.record("webhook")
    }

    fn expect_signed(&self, cx: &Cx, notification: &Notification) -> Checked {
        let signature = hmac_hex(self.record().at("secret").text()?, &notification.body);
        let sent = notification.header("x-naive-signature");
        cx.expect(&sent).to_be("the hex HMAC-SHA256 of the body", sent.is(signature));
        Ok(())
    }

    async fn expect_nothing(&self, cx: &Cx, why: &str) {
        cx.wait_out_quiet_period().await;
        for notification in self.inbox.received() {
            cx.expect(&notification.json).to_be(format!("not sent to a subscription {why}"), false);
        }
    }

    /// Waits for notification number `count`, and holds it to what every one must be.
    async fn expect_announced(&self, cx: &Cx, count: usize) -> Result<Observed, Stop> {
        let notification = self.inbox.awaited(count).await?.swap_remove(count - 1);
        self.expect_signed(cx, &notification)?;
        cx.expect(notification.header("x-naive-event")).is(self.event.as_str());
        let body = notification.json;
        cx.expect(&body)
            .includes(json!({"event": self.event, "data": {"tenant_user_id": cx.user_id()}}));
        let age =
            body.at("ts").value().as_i64().map(|ts| Utc::now().timestamp_millis().abs_diff(ts));
        let is_today =
            age.is_some_and(|age| age < TimeDelta::days(1).num_milliseconds().unsigned_abs());
        cx.expect(body.at("ts")).to_be("the time, in milliseconds since the epoch", is_today);
        Ok(body.at("data"))
    }
}

async fn no_budget_warning(cx: Cx) -> Checked {
    let reply = advertising(&cx).await?;
    cx.expect_reply(&reply).succeeds().or_stop()?;

    if event_types(&reply).is_empty() {
        return Err(Stop::inconclusive("found no event type in the answer"));
    }
    let warns = |name: &String| {
        name.contains("budget")
            && ["alert", "warn", "threshold"].iter().any(|word| name.contains(word))
    };
    let warnings: Vec<_> = event_types(&reply).into_iter().filter(warns).collect();
    cx.expect(reply.derive("the types that warn about a budget", warnings)).is(json!([]));
    Ok(())
}

async fn subscribe(cx: Cx) -> Checked {
    let (sent, record) = quiet_subscription(&cx).await?;

    let (url, event) = (sent["url"].as_str(), sent["eventTypes"][0].as_str());
    let again = cx.client().subscribe(url.unwrap_or_default(), event.as_slice());
    let repeated = again.await?.json();
    let listed = cx.client().subscriptions().read().await?;

    cx.expect(&record).includes(merged(sent, json!({"active": true})));
    cx.expect(record.at("secret")).is_set().or_stop()?;
    cx.expect(&listed).mentions(record.id()?);
    for later in [repeated, listed] {
        cx.expect(&later).omits("free of the secret", record.at("secret").text()?);
    }
    Ok(())
}

async fn unsubscribe(cx: Cx) -> Checked {
    let (_, record) = quiet_subscription(&cx).await?;

    cx.expect_reply(&cx.client().unsubscribe(record.id()?).await?).succeeds().or_stop()?;

    let listing = cx.client().subscriptions().await?.success()?;
    let is_live = |row: &Observed| row.at("id").is(record.at("id")) && !row.at("active").is(false);
    cx.expect(listing.json())
        .to_be("without the subscription", !listing.rows("webhooks")?.iter().any(is_live));
    Ok(())
}

async fn test(cx: Cx) -> Checked {
    let subscription = Subscription::to(&cx, None).await?;

    let reply = cx.client().test_subscription(subscription.record().id()?).await?;

    cx.expect_reply(&reply).succeeds().or_stop()?;
    subscription.expect_signed(&cx.under("NOTIFY-2"), &subscription.inbox.awaited(1).await?[0])?;
    for later in [reply.json(), cx.client().subscriptions().read().await?] {
        cx.expect(&later).omits("free of the secret", subscription.record().at("secret").text()?);
    }
    Ok(())
}

async fn job_complete(cx: Cx) -> Checked {
    let subscription = Subscription::to(&cx, Some(JOB_COMPLETE)).await?;
    let (second, deleted) = (
        Subscription::to(&cx, Some(JOB_COMPLETE)).await?,
        Subscription::to(&cx, Some(JOB_COMPLETE)).await?,
    );
    cx.client().unsubscribe(deleted.record().id()?).await?.success()?;
    let agent = cx.agent(json!({})).await?;
    // The answer is not in the question, which a notification may also carry.
    let words = "Name the capital of Portugal, in one word. Do not call any tool.";

    let task = agent.complete(scripted(words, json!([{"text": "Lisbon"}]))).await?;

    let data = subscription.expect_announced(&cx, 1).await?;
    second.expect_announced(&cx, 1).await?;
    deleted.expect_nothing(&cx.under("NOTIFY-1"), "once it is deleted").await;
    let log = agent.log_of(&task).await?;
    let said: String = log
        .iter()
        .filter(|event| event.at("kind").is("text_delta"))
        .filter_map(|event| event.value()["data"]["text"].as_str())
        .collect();
    if !said.contains("Lisbon") {
        return Err(Stop::inconclusive("the model did not give the answer that it was asked for"));
    }
    cx.expect(data).mentions("Lisbon");
    Ok(())
}

async fn budget_reached(cx: Cx) -> Checked {
    let subscription = Subscription::to(&cx, Some(BUDGET_REACHED)).await?;
    let agent = cx.agent(json!({"budget": {"cap_micro_usd": 1}})).await?;

    // Where the cap is checked only on admission, it is the second task that is braked.
    for _ in 0..2 {
        if agent.run(json!({})).await?.at("status").is("braked") {
            return subscription.expect_announced(&cx, 1).await.map(drop);
        }
    }
    Err(Stop::inconclusive("no task was braked under a cap of 1 micro-USD"))
}

async fn retry(cx: Cx) -> Checked {
    let subscription = Subscription::to(&cx, Some(JOB_COMPLETE)).await?;
    let other = Subscription::to(&cx, Some(BUDGET_REACHED)).await.ok();
    subscription.inbox.refuse_first(usize::MAX);
    let agent = cx.agent(json!({})).await?;

    let task = agent.complete(json!({})).await?;

    let (first, second) = (
        subscription.expect_announced(&cx, 1).await?,
        subscription.expect_announced(&cx, 2).await?,
    );
    cx.expect(second).is(first);
    if let Some(other) = other {
        other.expect_nothing(&cx, "for another type of event").await;
    }
    cx.expect(agent.reread(&task).await?.at("status")).is("done");
    Ok(())
}
