//! Deliveries to a hook: which verify, and the task that each one owes.

use super::case::Case;
use super::hooks::{WINDOW_SECONDS, is_in_folder};
use crate::client::hmac_hex;
use crate::oracle::Place;
use crate::oracle::demand::{Demand, Form};
use crate::oracle::exchange::{CLOCK_ERROR, Exchange};
use crate::oracle::history::Effect;
use crate::oracle::json::{any_part, compact, mentions};
use crate::oracle::state::Delivery;

/// A larger body may be refused, or shortened in the task's text.
const LARGEST_PLAIN_BODY: usize = 4_000;

pub fn begin(case: &mut Case) {
    let exchange = case.exchange;
    let Some(hook) = case.agent.hooks.known.get_mut(&exchange.target.item) else { return };
    hook.first_called.get_or_insert(exchange.sent.time);
    hook.deliveries.begin();
    let mut words = Vec::new();
    if is_plain(&exchange) {
        any_part(&exchange.body, &mut |part| {
            let word = part.as_str().filter(|text| {
                text.len() <= 64 && text.bytes().all(|byte| byte.is_ascii_alphanumeric())
            });
            words.extend(word.map(str::to_owned));
            false
        });
    }
    let payload = exchange.body.is_object().then(|| compact(&exchange.body));
    let delivery = Delivery {
        call: exchange.id,
        accepted: None,
        subscription_id: hook.subscription_id.clone(),
        payload,
        words,
    };
    case.agent.begin_work(&exchange, None, false);
    case.agent.hooks.deliveries.push(delivery);
}

fn is_plain(exchange: &Exchange) -> bool {
    exchange.body.is_object()
        && exchange.raw.body.len() <= LARGEST_PLAIN_BODY
        && !mentions(&exchange.body, "\0")
}

pub fn judge_status(case: &mut Case) {
    let exchange = case.exchange;
    let Some(hook) = case.agent.hooks.known.get(&exchange.target.item) else { return };
    if is_in_folder(exchange.handed_out_path(), "/wh") && exchange.status == 404 {
        let ruling =
            case.judge.whole("HOOK-1", ("the status", 404), false, "the receiver's answer");
        ruling.placed(Place::Status).defect("webhook-url-unroutable", true);
        return;
    }
    let mut demand =
        Demand { may_be_denied: hook.revocation.may_have_happened(), ..Demand::default() };
    demand.open_if(
        !is_plain(&exchange)
            || case.agent.deletion.may_have_happened()
            || case.world.has_conditions(case.agent),
    );
    let is_revoked = hook.revocation.happened_before(exchange.span.from);
    if is_revoked {
        demand.may_be_denied = false;
        demand.refuse("HOOK-6", Form::Coded(404, &[]), "the hook was revoked");
    }
    match hook.secret.as_deref().and_then(|secret| verifies(&exchange, secret)) {
        Some(true) => {}
        // A hook that never existed has no secret, so nothing that takes one may tell a revoked one from it.
        Some(false) if is_revoked && looks_right(&exchange) => {}
        Some(false) => {
            _ = demand.refuse("HOOK-4", Form::Any, "its signature or its timestamp is wrong")
        }
        None => demand.open_if(true),
    }
    demand.judge(&exchange, case.judge, "HOOK-3", None);
}

/// Whether only the secret could show that it is wrong.
fn looks_right(exchange: &Exchange) -> bool {
    let digits = exchange.header("x-naive-signature").map(without_prefix).unwrap_or_default();
    digits.len() == 64
        && digits.bytes().all(|digit| digit.is_ascii_hexdigit())
        && is_timely(exchange) == Some(true)
}

fn without_prefix(signature: &str) -> &str {
    signature.strip_prefix("sha256=").or(signature.strip_prefix("v1,")).unwrap_or(signature)
}

fn seconds_signed(exchange: &Exchange) -> Option<i64> {
    let timestamp = exchange.header("x-naive-timestamp")?;
    timestamp.parse::<i64>().ok().filter(|seconds| seconds.to_string() == timestamp)
}

/// None at the edge of the five minutes, and for spellings that no page speaks of.
fn verifies(exchange: &Exchange, secret: &str) -> Option<bool> {
    let (Some(timestamp), Some(header)) =
        (exchange.header("x-naive-timestamp"), exchange.header("x-naive-signature"))
    else {
        return Some(false);
    };
    let right = hmac_hex(secret, &[timestamp.as_bytes(), b".", &exchange.raw.body].concat());
    if without_prefix(header) != right {
        let may_be_right = !header.starts_with("t=")
            && (seconds_signed(exchange).is_none() || header.to_lowercase().contains(&right));
        return (!may_be_right).then_some(false);
    }
    is_timely(exchange)
}

fn is_timely(exchange: &Exchange) -> Option<bool> {
    let seconds = seconds_signed(exchange);
    let distances =
        [exchange.sent.time, exchange.time].map(|now| Some(now.timestamp().abs_diff(seconds?)));
    let error = CLOCK_ERROR.num_seconds();
    if distances.iter().all(|it| it.is_some_and(|it| it < (WINDOW_SECONDS - error).unsigned_abs()))
    {
        Some(true)
    } else {
        distances
            .iter()
            .all(|it| *it > Some((WINDOW_SECONDS + error).unsigned_abs()))
            .then_some(false)
    }
}

pub fn end(case: &mut Case) {
    let (exchange, hooks) = (case.exchange, &mut case.agent.hooks);
    if let Some(hook) = hooks.known.get_mut(&exchange.target.item) {
        hook.deliveries.end(exchange.effect(), exchange.span.to);
    }
    match (exchange.effect(), hooks.deliveries.iter().position(|it| it.call == exchange.id)) {
        (Effect::Applied, Some(index)) => hooks.deliveries[index].accepted = Some(exchange.span.to),
        (Effect::Refused, Some(index)) => _ = hooks.deliveries.remove(index),
        _ => {}
    }
    case.agent.end_work(&exchange);
}
