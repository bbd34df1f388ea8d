//! A loopback proxy that applies a [`Mutant`] to everything between the harness and a server.
//!
//! It rewrites the addresses that each side hands the other, so that uploads, downloads, hook deliveries and outbound
//! notifications pass through it too.

use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::IntoResponse;
use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use parking_lot::RwLock;
use serde_json::Value;
use sse_core::{SseEvent, SseStream};
use tokio_util::task::AbortOnDropHandle;

use super::mutant::{Mutant, Rule};
use super::wire::{Frame, Request, Response, body_of, gigabyte_of, parse, route_of};
use super::{json_path, serve};

/// The harness's receiver is always here, on some port.
const RECEIVER: &str = "http://127.0.0.1:";

pub struct Proxy {
    pub url: String,
    relay: Arc<Relay>,
    _server: AbortOnDropHandle<()>,
}

struct Relay {
    upstream: String,
    http: reqwest::Client,
    mutant: RwLock<Mutant>,
}

impl Proxy {
    pub async fn start(upstream: &str, mutant: Mutant) -> Self {
        let http =
            reqwest::Client::builder().no_proxy().tls_certs_only([]).build().expect("a client");
        let relay =
            Arc::new(Relay { upstream: upstream.to_owned(), http, mutant: RwLock::new(mutant) });
        let (url, _server) =
            serve(Router::new().fallback(handle).with_state(Arc::clone(&relay))).await;
        Self { url, relay, _server }
    }

    pub fn mutate(&self, mutant: Mutant) {
        *self.relay.mutant.write() = mutant;
    }
}

async fn handle(
    State(relay): State<Arc<Relay>>,
    incoming: axum::extract::Request,
) -> axum::response::Response {
    let sent = read(incoming).await;
    let own = format!("http://{}", sent.header("host").unwrap_or_default());
    let mut rules = relay.mutant.read().rules.clone();
    rules.retain(|rule| rule.applies_to(&sent));
    if let Some((content_type, piece)) = rules.iter().find_map(|rule| rule.flood) {
        let body = streamed(gigabyte_of(piece).chain(stream::pending()));
        return ([(header::CONTENT_TYPE, content_type)], body).into_response();
    }
    let mut request = sent.clone();
    rules.iter().flat_map(|rule| &rule.on_request).for_each(|edit| edit(&mut request));
    if let Some(rule) = rules.iter().find(|rule| !rule.delay.is_zero()) {
        tokio::time::sleep(rule.delay).await;
    }

    let (mut response, open) = match rules.iter().find_map(|rule| rule.instead.clone()) {
        Some(response) => (response, None),
        None => match relay.forward(request, &own).await {
            Ok(answer) => answer,
            Err(_) => return StatusCode::BAD_GATEWAY.into_response(),
        },
    };
    rules.retain(|rule| rule.status.is_none_or(|status| status == response.status));
    rules.iter().flat_map(|rule| &rule.on_response).for_each(|edit| edit(&sent, &mut response));
    let body = match open.filter(|_| response.json.is_null()) {
        Some(open) => streamed(frames(open, rules)),
        None => body_of(&response.json, response.body).into(),
    };
    let status = StatusCode::from_u16(response.status).expect("a valid status");
    (status, end_to_end(response.headers), body).into_response()
}

fn streamed(chunks: impl Stream<Item = Bytes> + Send + 'static) -> Body {
    Body::from_stream(chunks.map(Ok::<_, std::convert::Infallible>))
}

async fn read(incoming: axum::extract::Request) -> Request {
    let (parts, body) = incoming.into_parts();
    let body = axum::body::to_bytes(body, usize::MAX).await.unwrap_or_default();
    let query = parts.uri.query().unwrap_or_default();
    Request {
        method: parts.method.to_string(),
        route: route_of(parts.uri.path()),
        path: parts.uri.path().to_owned(),
        queries: url::form_urlencoded::parse(query.as_bytes()).into_owned().collect(),
        headers: parts.headers,
        json: parse(&body),
        body,
    }
}

impl Relay {
    /// The response, and its unread body if that is an event stream.
    async fn forward(
        &self,
        mut request: Request,
        own: &str,
    ) -> anyhow::Result<(Response, Option<reqwest::Response>)> {
        let detour = format!("{own}/_callback/");
        if request.route == "/webhooks" {
            json_path::edit(&mut request.json, "url", &|url| readdress(url, RECEIVER, &detour));
        }
        let mut url: url::Url = match request.path.strip_prefix("/_callback/") {
            Some(port_and_path) => format!("{RECEIVER}{port_and_path}").parse()?,
            None => format!("{}{}", self.upstream, request.path).parse()?,
        };
        if !request.queries.is_empty() {
            url.query_pairs_mut().extend_pairs(&request.queries);
        }
        let outgoing =
            self.http.request(request.method.parse()?, url).headers(end_to_end(request.headers));
        let answer = outgoing.body(body_of(&request.json, request.body)).send().await?;

        let (status, headers) = (answer.status().as_u16(), answer.headers().clone());
        if headers
            .get(header::CONTENT_TYPE)
            .is_some_and(|value| value.as_bytes().starts_with(b"text/event-stream"))
        {
            return Ok((
                Response { status, headers, json: Value::Null, body: Bytes::new() },
                Some(answer),
            ));
        }
        let body = answer.bytes().await?;
        let mut json = parse(&body);
        json_path::edit(&mut json, "**", &|value| {
            readdress(value, &self.upstream, own);
            readdress(value, &detour, RECEIVER);
        });
        Ok((Response { status, headers, json, body }, None))
    }
}

fn readdress(value: &mut Value, from: &str, to: &str) {
    if let Some(rest) = value.as_str().and_then(|url| url.strip_prefix(from)) {
        *value = format!("{to}{rest}").into();
    }
}

fn end_to_end(mut headers: HeaderMap) -> HeaderMap {
    for name in
        [header::HOST, header::CONTENT_LENGTH, header::TRANSFER_ENCODING, header::CONNECTION]
    {
        headers.remove(name);
    }
    headers
}

fn frames(open: reqwest::Response, rules: Vec<Rule>) -> impl Stream<Item = Bytes> {
    // The comment makes the headers go out before the first frame.
    let (opening, encode) =
        rules.iter().find_map(|rule| rule.framing).unwrap_or((":\n\n", Frame::encode));
    let events = SseStream::new(Box::pin(open.bytes_stream()))
        .take_while(|event| std::future::ready(event.is_ok()));
    let rewritten = events.flat_map(move |event| {
        let mut frames = Vec::new();
        if let Ok(SseEvent::Message(message)) = event {
            let id = message.last_event_id.map(|id| id.to_string());
            frames.push(Frame {
                event: message.event.into_owned(),
                id,
                data: parse(message.data.as_bytes()),
            });
        }
        for edit in rules.iter().flat_map(|rule| &rule.on_frame) {
            frames = frames.into_iter().flat_map(|frame| edit(frame)).collect();
        }
        stream::iter(frames).map(move |frame| Bytes::from(encode(&frame)))
    });
    stream::iter([Bytes::from(opening)]).chain(rewritten)
}
