//! Holds each company to `--call-rate`, and says on every answer where it stands.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::access::authenticate;
use super::app::App;
use crate::domain::conditions::CallRate;

/// Each with its description in the OpenAPI document.
pub const RATE_HEADERS: [(&str, &str); 3] = [
    ("X-RateLimit-Limit", "The calls that the company may make in a minute"),
    ("X-RateLimit-Remaining", "The calls that are left in this window"),
    ("X-RateLimit-Reset", "When this window closes, in seconds since the epoch, rounded up"),
];

/// Stands before the routes, so that a call to one that does not exist is counted and answered alike.
pub async fn limit(
    State((app, rate)): State<(Arc<App>, CallRate)>,
    mut request: Request,
    next: Next,
) -> Response {
    let caller = authenticate(request.headers(), &app).await;
    request.extensions_mut().insert(caller.clone());
    let Ok(caller) = caller else { return next.run(request).await };

    let quota = app.rate_limiter.count(caller.company_id, rate);
    let response = match quota.admission {
        Ok(()) => next.run(request).await,
        Err(refusal) => refusal.into_response(),
    };
    // Rounded up, so that a client that waits until then finds the window closed.
    let reset_s = quota.resets_at.plus_ms(999).seconds();
    let [limit, remaining, reset] = RATE_HEADERS.map(|(name, _)| name);
    ([(limit, rate.calls), (remaining, quota.remaining)], [(reset, reset_s)], response)
        .into_response()
}
