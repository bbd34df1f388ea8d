//! Puts a call on the wire: credentials, bounds on time and size, and the retry loop.

use std::sync::atomic::AtomicU64;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use bytes::BytesMut;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Proxy, Response, redirect};

use super::connection::is_loopback;
use super::reply::is_event_stream;
use super::retry::{self, Failure, Step};
use super::{Call, Connection, Error, Evidence, Redactor, Reply};

pub(super) struct Transport {
    pub connection: Connection,
    pub redactor: Arc<Redactor>,
    pub throttled: AtomicU64,
    /// For plain HTTP on loopback, which must work whatever the machine's proxy settings and certificate store.
    local: reqwest::Client,
    remote: OnceLock<Result<reqwest::Client, String>>,
}

impl Transport {
    pub fn new(connection: Connection) -> Result<Self, Error> {
        let redactor = Arc::new(Redactor::default());
        redactor.learn(&connection.key);
        let values = connection.headers.values().filter_map(|value| value.to_str().ok());
        let password = connection.proxy.as_ref().and_then(|proxy| proxy.password());
        values
            .flat_map(str::split_whitespace)
            .chain(password)
            .for_each(|word| redactor.learn(word));
        let local = builder().no_proxy().tls_certs_only([]).build();
        let local = local.map_err(|cause| Error::Settings(describe(cause)))?;
        Ok(Self {
            connection,
            redactor,
            throttled: AtomicU64::new(0),
            local,
            remote: OnceLock::new(),
        })
    }

    pub fn http(&self, call: &Call) -> Result<&reqwest::Client, Error> {
        let Connection { proxy, authorities, url, .. } = &self.connection;
        if call.url.scheme() == "http" && is_loopback(&call.url) && proxy.is_none() {
            return Ok(&self.local);
        }
        let remote = self.remote.get_or_init(|| {
            let builder = match proxy {
                Some(proxy) => builder().proxy(Proxy::all(proxy.clone()).map_err(describe)?),
                None if is_loopback(url) => builder().no_proxy(),
                None => builder(),
            };
            builder.tls_certs_merge(authorities.clone()).build().map_err(describe)
        });
        remote.as_ref().map_err(|cause| Error::Settings(self.redactor.line(cause)))
    }

    pub fn headers(&self, call: &Call) -> Result<HeaderMap, Error> {
        let unsendable = |name: &str| Error::Settings(format!("the {name} header cannot be sent"));
        let at_home = call.url.origin() == self.connection.url.origin();
        let mut headers = if at_home { self.connection.headers.clone() } else { HeaderMap::new() };
        if let (Some(key), Some(_)) = (&call.client.key, &call.route) {
            let bearer = HeaderValue::try_from(format!("Bearer {key}"));
            headers.insert(AUTHORIZATION, bearer.map_err(|_| unsendable("authorization"))?);
        }
        for (name, value) in &call.headers {
            let value = HeaderValue::try_from(value).map_err(|_| unsendable(name))?;
            headers.insert(HeaderName::try_from(name).map_err(|_| unsendable(name))?, value);
        }
        Ok(headers)
    }
}

/// A redirect is an answer like any other: following it could carry the key away.
fn builder() -> reqwest::ClientBuilder {
    reqwest::Client::builder()
        .redirect(redirect::Policy::none())
        .user_agent(concat!("agents-conformance/", env!("CARGO_PKG_VERSION")))
}

/// The innermost cause, which is the one that a person can act on.
pub(super) fn describe(error: reqwest::Error) -> String {
    anyhow::Error::new(error.without_url()).root_cause().to_string()
}

/// A reply, and its unread body if that is an event stream.
type Answer = (Reply, Option<Response>);

pub(super) async fn send(call: &Call) -> Result<Answer, Error> {
    let (transport, observer) = (&call.client.transport, &call.client.observer);
    let (http, headers) = (transport.http(call)?, transport.headers(call)?);
    let mut attempts = retry::Attempts::default();
    loop {
        if let Some(observer) = observer {
            observer.permit(call).map_err(Error::Withheld)?;
        }
        let redactor = Arc::clone(&transport.redactor);
        let evidence = Evidence::new(
            redactor,
            call.method.clone(),
            call.url.clone(),
            headers.clone(),
            &call.body,
        );
        let (started, limit) = (Instant::now(), transport.connection.timeout);
        let outcome = tokio::time::timeout(limit, attempt(http, call, &headers, &evidence)).await;
        let outcome = outcome.unwrap_or(Err(Failure::TimedOut(limit)));
        evidence.finish(started.elapsed(), outcome.as_ref().err().map(Failure::to_string));
        let reply = outcome.as_ref().map(|(reply, _)| reply);
        if let Some(observer) = observer {
            observer.observe(call, &evidence, reply.ok());
        }
        match (attempts.next(call, reply), outcome) {
            (Step::RetryAfter(pause), _) => tokio::time::sleep(pause).await,
            (Step::Accept, Ok(answer)) => return Ok(answer),
            _ => return Err(Error::Network(evidence.summary())),
        }
    }
}

async fn attempt(
    http: &reqwest::Client,
    call: &Call,
    headers: &HeaderMap,
    evidence: &Arc<Evidence>,
) -> Result<Answer, Failure> {
    let mut request = http.request(call.method.clone(), call.url.clone()).headers(headers.clone());
    if !call.body.is_empty() {
        request = request.body(call.body.clone());
    } else if call.method == reqwest::Method::POST {
        // Some gateways answer 411 to a POST that states no length.
        request = request.header("content-length", 0);
    }
    let mut response = request.send().await?;
    let (status, headers) = (response.status(), response.headers().clone());
    evidence.answered(status.as_u16(), headers.clone());
    let reply = |body| Reply::new(status.as_u16(), headers.clone(), body, Arc::clone(evidence));
    if status.is_success() && call.route.is_some() && is_event_stream(&headers) {
        return Ok((reply(bytes::Bytes::new()), Some(response)));
    }
    let mut body = BytesMut::new();
    while let Some(chunk) = response.chunk().await? {
        evidence.append(&chunk);
        if body.len() + chunk.len() > call.max_bytes {
            return Err(Failure::TooLarge(call.max_bytes));
        }
        body.extend_from_slice(&chunk);
    }
    call.client.redactor().learn_from(&body);
    Ok((reply(body.freeze()), None))
}
