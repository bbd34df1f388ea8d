//! Rules that hold on every exchange, whatever its route.

use memchr::memmem;

use super::case::Case;
use crate::oracle::exchange::Exchange;
use crate::oracle::json::{hash, unwrapped};
use crate::oracle::judge::Shape;
use crate::oracle::route::Route;
use crate::oracle::state::Holder;
use crate::oracle::{Place, Rule};

const MAX_SECRETS: usize = 200;
const STATUSES: [(&str, u16); 13] = [
    ("invalid_input", 400),
    ("invalid_model", 400),
    ("insufficient_credits", 402),
    ("forbidden", 403),
    ("resource_not_found", 404),
    ("not_found", 404),
    ("agent_not_configured", 409),
    ("task_not_replyable", 409),
    ("duplicate_request", 409),
    ("duplicate_idempotency_key", 409),
    ("rate_limited", 429),
    ("feature_not_configured", 501),
    ("agent_runtime_unavailable", 503),
];

pub fn judge(case: &mut Case) {
    let route = case.exchange.target.route;
    if route.is_under_v1() || route == Route::Deliver {
        server_error(case);
    }
    if route.is_under_v1() {
        envelope(case);
        secrets(case);
    }
}

fn server_error(case: &mut Case) {
    let exchange = case.exchange;
    let holds = matches!(exchange.status, 0..=499 | 501 | 503)
        || (exchange.status, exchange.code()) == (502, "provider_error");
    let defect = documented_500(case).filter(|_| exchange.status == 500);
    case.judge.under(Rule::NoServerError, |judge| {
        let ruling =
            judge.whole("ERR-3", ("the status", exchange.status), holds, "no 5xx but 501 or 503");
        ruling.placed(Place::Status).defect(defect.unwrap_or_default(), defect.is_some());
    });
}

fn documented_500(case: &Case) -> Option<&'static str> {
    let Exchange { request, .. } = case.exchange;
    let (item, cursor) = (&request.target.item, request.query("cursor"));
    match request.target.route {
        Route::CreateDeliverable if request.body["final"] == true => Some("final-deliverable-500"),
        Route::ListAgents | Route::ListDeliverables
            if cursor.is_some_and(|cursor| !case.world.cursors.contains(&hash(cursor))) =>
        {
            Some("bad-cursor-500")
        }
        Route::GetDeliverable
            if case.holder(item) == Holder::Unknown
                && (item.len() != 36 || uuid::Uuid::try_parse(item).is_err()) =>
        {
            Some("deliverable-id-500")
        }
        _ => None,
    }
}

fn envelope(case: &mut Case) {
    let exchange = case.exchange;
    let (answer, error) = (exchange.json, exchange.error());
    // The answer to a wrong method or an oversized body is not documented. A refusal for call rate has its own check,
    // which shared traffic does not pass through.
    let is_for_call_rate = exchange.status == 429
        && (exchange.code().is_empty() || error["retry_after_seconds"].is_number());
    if is_for_call_rate && case.world.is_shared && !exchange.code().is_empty() {
        let ruling = case.judge.field(
            "ERR-1",
            (answer, "error.request_id"),
            error["request_id"].is_string(),
            Shape::Text,
        );
        ruling.defect("rate-limit-envelope", true);
    }
    if matches!(exchange.status, 0..=399 | 405 | 413 | 414 | 431) || is_for_call_rate {
        return;
    }
    // The vendor's sample of a 401 has no `request_id`.
    let fields = ["error.code", "error.message", "error.request_id"]
        .map(|path| (path, Shape::Text, "ERR-1"));
    case.judge.shapes(answer, &fields[..if exchange.status == 401 { 2 } else { 3 }]);

    // A manifest may be refused with any 4xx.
    let documented = STATUSES.iter().find(|(code, _)| *code == exchange.code());
    if let Some((code, status)) =
        documented.filter(|_| exchange.target.route != Route::CreateDeliverable)
    {
        let expected = format_args!("{status}, which goes with {code}");
        let shown = ("the status of a code", exchange.status);
        case.judge
            .whole("ERR-3", shown, *status == exchange.status, expected)
            .placed(Place::Status);
    }
}

fn secrets(case: &mut Case) {
    let (exchange, secrets) = (case.exchange, &mut case.world.secrets);
    let clause = match exchange.target.route {
        Route::Subscribe | Route::Platform => "NOTIFY-1",
        _ => "HOOK-2",
    };
    if !secrets.is_empty() {
        let repeats =
            secrets.iter().any(|secret| memmem::find(exchange.bytes, secret.as_bytes()).is_some());
        case.judge.under(Rule::SecretsShownOnce, |judge| {
            judge.whole(
                clause,
                ("the answer", "a secret that was shown before"),
                !repeats,
                "no secret",
            );
        });
    }
    if matches!(exchange.target.route, Route::CreateHook | Route::Subscribe)
        && secrets.len() < MAX_SECRETS
    {
        let secret = unwrapped(exchange.json, "webhook")["secret"].as_str();
        secrets
            .extend(secret.filter(|secret| (8..1024).contains(&secret.len())).map(str::to_owned));
    }
}
