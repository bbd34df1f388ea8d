//! A gateway as the vendor's platform pages describe one: it limits the call rate, and may be slow or lose calls.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use chrono::{TimeDelta, Utc};
use parking_lot::Mutex;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::json;
use tokio_util::task::AbortOnDropHandle;

use super::serve;

#[derive(Clone, Copy, Default)]
pub struct Conditions {
    pub rate_limit: Option<RateLimit>,
    /// The share of calls that are lost: before or after they act, with a 502, a 520 or a dropped connection.
    pub loss: f64,
    pub seed: u64,
    /// The least and the most, in milliseconds.
    pub latency: (u64, u64),
}

/// Fixed windows, which begin at multiples of their length.
#[derive(Clone, Copy)]
pub struct RateLimit {
    pub calls: u64,
    pub window_s: i64,
    /// Whether answers carry the `X-RateLimit-*` headers.
    pub announced: bool,
    /// Whether a refusal is staging's, which asks for a whole window and has the `rate-limit-envelope` defect.
    pub as_on_staging: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    pub requests: u64,
    pub throttled: u64,
    pub lost: u64,
}

pub struct Gateway {
    pub url: String,
    state: Arc<GatewayState>,
    _server: AbortOnDropHandle<()>,
}

struct GatewayState {
    upstream: String,
    http: reqwest::Client,
    conditions: Conditions,
    random: Mutex<StdRng>,
    counts: Mutex<Counts>,
    /// The end of the current window, and the calls in it.
    window: Mutex<(i64, u64)>,
}

impl Gateway {
    /// It passes `Host` on, so that a [`Proxy`](super::proxy::Proxy) behind it hands out the gateway's address.
    pub async fn start(upstream: &str, conditions: Conditions) -> Self {
        let state = Arc::new(GatewayState {
            upstream: upstream.to_owned(),
            http: reqwest::Client::builder()
                .no_proxy()
                .tls_certs_only([])
                .build()
                .expect("a client"),
            conditions,
            random: Mutex::new(StdRng::seed_from_u64(conditions.seed)),
            counts: Mutex::default(),
            window: Mutex::default(),
        });
        let (url, _server) =
            serve(Router::new().fallback(handle).with_state(Arc::clone(&state))).await;
        Self { url, state, _server }
    }

    pub fn counts(&self) -> Counts {
        *self.state.counts.lock()
    }
}

async fn handle(State(state): State<Arc<GatewayState>>, request: Request) -> Response {
    state.counts.lock().requests += 1;
    let Conditions { loss, latency: (least, most), .. } = state.conditions;
    let (is_lost, acts, form, delay) = {
        let mut random = state.random.lock();
        (
            random.random_bool(loss),
            random.random(),
            random.random_range(0..3),
            random.random_range(least..=most),
        )
    };
    if most > 0 {
        tokio::time::sleep(Duration::from_millis(delay)).await;
    }
    if !is_lost {
        return state.limit_and_forward(request).await;
    }
    state.counts.lock().lost += 1;
    if acts {
        state.limit_and_forward(request).await;
    }
    match form {
        0 => (StatusCode::BAD_GATEWAY, "Bad Gateway").into_response(),
        1 => (StatusCode::from_u16(520).expect("a status"), axum::response::Html("<h1>520</h1>"))
            .into_response(),
        _ => Body::from_stream(futures_util::stream::iter([Err::<Vec<u8>, _>("dropped")]))
            .into_response(),
    }
}

impl GatewayState {
    async fn limit_and_forward(&self, request: Request) -> Response {
        let Some(limit) = self.conditions.rate_limit else { return self.forward(request).await };
        let now = Utc::now();
        let ends = (now.timestamp() / limit.window_s + 1) * limit.window_s;
        let calls = {
            let mut window = self.window.lock();
            *window = (ends, if window.0 == ends { window.1 + 1 } else { 1 });
            window.1
        };
        let mut response = if calls <= limit.calls {
            self.forward(request).await
        } else {
            self.counts.lock().throttled += 1;
            refusal(limit, TimeDelta::milliseconds(ends * 1_000 - now.timestamp_millis()))
        };
        if limit.announced {
            let headers = response.headers_mut();
            headers.insert("x-ratelimit-limit", limit.calls.into());
            headers.insert("x-ratelimit-remaining", limit.calls.saturating_sub(calls).into());
            headers.insert("x-ratelimit-reset", ends.into());
        }
        response
    }

    async fn forward(&self, request: Request) -> Response {
        let (parts, body) = request.into_parts();
        let body = axum::body::to_bytes(body, usize::MAX).await.unwrap_or_default();
        let url = format!("{}{}", self.upstream, parts.uri);
        let Ok(answer) =
            self.http.request(parts.method, url).headers(parts.headers).body(body).send().await
        else {
            return StatusCode::BAD_GATEWAY.into_response();
        };
        let (status, mut headers): (_, HeaderMap) = (answer.status(), answer.headers().clone());
        headers.remove(header::TRANSFER_ENCODING);
        (status, headers, Body::from_stream(answer.bytes_stream())).into_response()
    }
}

fn refusal(limit: RateLimit, left: TimeDelta) -> Response {
    let mut error = json!({"code": "rate_limited", "message": "Too many requests"});
    if limit.as_on_staging {
        error["retry_after_seconds"] = limit.window_s.into();
    } else {
        error["request_id"] = "req_gateway".into();
        error["details"] = json!({"retry_after_ms": left.num_milliseconds()});
    }
    (StatusCode::TOO_MANY_REQUESTS, axum::Json(json!({"error": error}))).into_response()
}
