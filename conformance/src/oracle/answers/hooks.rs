//! Making, listing and revoking hooks.

use chrono::TimeDelta;
use serde_json::Value;

use super::case::Case;
use super::{access, agreement, shown_state};
use crate::oracle::demand::{Demand, Form};
use crate::oracle::exchange::CLOCK_ERROR;
use crate::oracle::history::Effect;
use crate::oracle::json::{compact, id_of, instant, unwrapped};
use crate::oracle::judge::{Judge, Shape};
use crate::oracle::route::Route;
use crate::oracle::state::{HandedOut, Holder, KnownHook};

/// How far a delivery's timestamp may be from the deployment's clock.
pub const WINDOW_SECONDS: i64 = 300;
const NEW_SHAPES: &[(&str, Shape, &str)] =
    &[("subscription_id", Shape::Text, "HOOK-1"), ("secret", Shape::Text, "HOOK-1")];
const ROW_SHAPES: &[(&str, Shape, &str)] = &[
    ("subscription_id", Shape::Text, "HOOK-2"),
    ("url", Shape::Text, "HOOK-2"),
    ("active", Shape::Flag, "HOOK-2"),
    ("last_event_at", Shape::OrNull(&Shape::Instant), "HOOK-2"),
];

/// What comes before the slug.
pub fn is_in_folder(path: &str, folder: &str) -> bool {
    path.rsplit_once('/').is_some_and(|(before, slug)| before.ends_with(folder) && !slug.is_empty())
}

pub fn end_creation(case: &mut Case) {
    let exchange = case.exchange;
    let record = unwrapped(exchange.json, "webhook");
    let is_readable = access::is_readable(case);
    let id = id_of(record).filter(|id| is_readable && case.holder(id) == Holder::Unknown);
    if is_readable || exchange.status == 501 && exchange.code() == "feature_not_configured" {
        agreement::read_ingress(case, is_readable);
    }
    let Case { world, agent, judge, .. } = case;
    if id.is_some() || exchange.effect() == Effect::Refused {
        agent.hooks.open_creations = agent.hooks.open_creations.saturating_sub(1);
    }
    if !is_readable {
        return;
    }
    judge.field("HOOK-1", (record, "id"), id.is_some(), "the id of a new hook");
    judge.shapes(record, NEW_SHAPES);
    judge.is("HOOK-1", (record, "agent_id"), agent.id.as_str(), "as in the path");
    // Hooks may follow the real clock, and not a child project's.
    let is_now =
        |made| made <= exchange.clock.latest && exchange.sent.time - made <= TimeDelta::seconds(10);
    judge.field(
        "HOOK-1",
        (record, "created_at"),
        instant(&record["created_at"]).is_some_and(is_now),
        "the time of the request",
    );
    let url = record["url"].as_str().unwrap_or_default();
    leads_to_the_receiver(judge, record);

    // Another client may revoke it, or deliver to it.
    let Some(id) = id.filter(|_| !world.is_shared) else { return };
    let hook = KnownHook {
        made: exchange.span.to,
        secret: record["secret"].as_str().filter(|secret| secret.len() < 1_024).map(str::to_owned),
        url: compact(&record["url"]),
        subscription_id: compact(&record["subscription_id"]),
        ..KnownHook::default()
    };
    agent.hooks.known.insert(id.to_owned(), hook);
    world.note_holder(id, agent);
    world.note_url(
        Route::Deliver,
        url,
        HandedOut { agent: agent.id.clone(), item: id.to_owned(), at: exchange.span.from },
    );
}

fn leads_to_the_receiver(judge: &mut Judge, hook: &Value) {
    let url = url::Url::parse(hook["url"].as_str().unwrap_or_default());
    let path = url.map(|url| url.path().to_owned()).unwrap_or_default();
    let holds = is_in_folder(&path, "/webhooks/hooks");
    let ruling =
        judge.field("HOOK-1", (hook, "url"), holds, "a URL that ends in /webhooks/hooks/<slug>");
    ruling.defect("webhook-url-unroutable", is_in_folder(&path, "/wh"));
}

pub fn read_list(case: &mut Case) {
    let exchange = case.exchange;
    if !access::is_readable(case)
        || !case.judge.shapes(exchange.json, &[("webhooks", Shape::List, "HOOK-2")])
    {
        return;
    }
    let rows = exchange.json["webhooks"].as_array().map_or(&[][..], Vec::as_slice);
    for row in rows {
        let id = id_of(row).unwrap_or_default();
        case.in_row("webhooks", id, |case| {
            if case.judge.shapes(row, &[("id", Shape::Text, "HOOK-2")])
                && access::is_own_row(case, id, row)
            {
                read_row(case, id, row);
            }
        });
    }
    let is_owed =
        |hook: &KnownHook| hook.made <= exchange.span.from && !hook.revocation.may_have_happened();
    let count = |id: &str| rows.iter().filter(|row| row["id"] == id).count();
    let amiss = case.agent.hooks.known.iter().find(|(id, hook)| is_owed(hook) && count(id) != 1);
    if let Some(id) =
        amiss.map(|(id, _)| id.clone()).filter(|_| !case.agent.deletion.may_have_happened())
    {
        case.in_row("webhooks", &id, |case| {
            case.judge.field(
                "HOOK-2",
                (&Value::Null, "id"),
                false,
                format_args!("one row for {id}, which was not revoked"),
            );
        });
    }
}

fn read_row(case: &mut Case, id: &str, row: &Value) {
    if case.world.is_shared {
        leads_to_the_receiver(case.judge, row);
        shown_state::read_hook(case, row);
    }
    let Case { agent, exchange, judge, .. } = case;
    judge.shapes(row, ROW_SHAPES);
    judge.is("HOOK-2", (row, "agent_id"), agent.id.as_str(), "as in the path");
    let Some(hook) = agent.hooks.known.get(id) else {
        let holds = agent.hooks.open_creations > 0 || !agent.was_made_in_sight;
        judge.field("HOOK-2", (row, "id"), holds, "no hook but those that were made");
        return;
    };
    if hook.revocation.happened_before(exchange.span.from) {
        judge.is("HOOK-6", (row, "active"), false, "or no row, since it was revoked");
    } else if !hook.revocation.may_have_happened() && !agent.deletion.may_have_happened() {
        judge.is("HOOK-2", (row, "active"), true, "since it was not revoked");
        judge.is("HOOK-2", (row, "secret_set"), true, "since it was given a secret");
    }
    for (name, made) in [("url", &hook.url), ("subscription_id", &hook.subscription_id)] {
        judge.field(
            "HOOK-2",
            (row, name),
            made.is_null() || compact(&row[name]) == *made,
            format_args!("{made}, as it was made"),
        );
    }
    let field = (row, "last_event_at");
    let Some(first_called) = hook.first_called else {
        judge.is("HOOK-2", field, Value::Null, "since nothing was delivered");
        return;
    };
    // It may be the time that the delivery itself gave.
    let slack = TimeDelta::seconds(WINDOW_SECONDS) + CLOCK_ERROR;
    let holds = match instant(&row["last_event_at"]) {
        Some(shown) => first_called - shown <= slack && shown - exchange.clock.latest <= slack,
        None => !hook.deliveries.happened_before(exchange.settled()),
    };
    judge.field("HOOK-2", field, holds, "the time of the last delivery");
}

fn hook<'a>(case: &'a mut Case) -> Option<&'a mut KnownHook> {
    case.agent.hooks.known.get_mut(&case.exchange.target.item)
}

pub fn begin_revocation(case: &mut Case) {
    if let Some(hook) = hook(case) {
        hook.revocation.begin();
    }
}

pub fn review_revocation(case: &mut Case, demand: &mut Demand) {
    let from = case.exchange.span.from;
    match hook(case) {
        Some(hook) if hook.revocation.happened_before(from) => {
            demand.refuse("HOOK-6", Form::Coded(404, &[]), "the hook was revoked before");
        }
        Some(hook) => demand.may_be_denied |= hook.revocation.count() > 1,
        None => {}
    }
}

pub fn end_revocation(case: &mut Case) {
    let exchange = case.exchange;
    if let Some(hook) = hook(case) {
        hook.revocation.end(exchange.effect(), exchange.span.to);
    }
}
