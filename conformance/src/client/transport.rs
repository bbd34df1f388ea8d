//! Puts a call on the wire: credentials, bounds on time and size, and the retry loop.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use bytes::Bytes;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, Proxy, Response, redirect};
use tokio::time::timeout;

use super::connection::is_loopback;
use super::error::root_cause;
use super::reply::is_event_stream;
use super::retry::{Attempts, NextStep, NoAnswer};
use super::{Connection, Error, Evidence, Observer, Redactor, Reply, Request};

const MAX_ANSWER_BYTES: usize = 4 << 20;
/// Above the 25 MB that a deliverable may have.
const MAX_DOWNLOAD_BYTES: usize = 32 << 20;

/// A reply, and its unread body if that is an event stream.
pub(super) type OpenReply = (Reply, Option<Response>);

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
        let local = local.map_err(|cause| Error::Settings(root_cause(cause)))?;
        Ok(Self {
            connection,
            redactor,
            throttled: AtomicU64::new(0),
            local,
            remote: OnceLock::new(),
        })
    }

    /// An answer that is not recorded is left in `buffer`, which can then serve the next request.
    pub async fn send(
        &self,
        request: &Request,
        observer: Option<&dyn Observer>,
        buffer: &mut Vec<u8>,
    ) -> Result<OpenReply, Error> {
        let (http, headers) = (self.http(request)?, self.headers(request)?);
        let mut attempts = Attempts::default();
        loop {
            if let Some(observer) = observer {
                observer.permit(request).map_err(Error::Withheld)?;
            }
            let evidence = self.evidence(request, headers.clone());
            let (started, limit) = (Instant::now(), self.connection.timeout);
            let attempt = attempt(http, request, headers.clone(), &evidence, buffer);
            let outcome = timeout(limit, attempt).await.unwrap_or(Err(NoAnswer::TimedOut(limit)));
            evidence.finish(started.elapsed(), outcome.as_ref().err().map(NoAnswer::to_string));

            let reply = outcome.as_ref().map(|(reply, _)| reply);
            if let Some(observer) = observer {
                observer.observe(request, &evidence, reply.ok());
            }
            if request.retries && reply.is_ok_and(Reply::is_throttled) {
                self.throttled.fetch_add(1, Ordering::Relaxed);
            }
            match (attempts.next(request, reply), outcome) {
                (NextStep::RetryAfter(pause), _) => tokio::time::sleep(pause).await,
                (NextStep::Accept, Ok(answer)) => return Ok(answer),
                _ => return Err(Error::Network(evidence.summary())),
            }
        }
    }

    pub fn evidence(&self, request: &Request, headers: HeaderMap) -> Arc<Evidence> {
        let Request { method, url, body, .. } = request;
        Evidence::new(Arc::clone(&self.redactor), method.clone(), url.clone(), headers, body)
    }

    fn http(&self, request: &Request) -> Result<&reqwest::Client, Error> {
        let Connection { proxy, authorities, url, .. } = &self.connection;
        if request.url.scheme() == "http" && is_loopback(&request.url) && proxy.is_none() {
            return Ok(&self.local);
        }
        let remote = self.remote.get_or_init(|| {
            let builder = match proxy {
                Some(proxy) => builder().proxy(Proxy::all(proxy.clone()).map_err(root_cause)?),
                None if is_loopback(url) => builder().no_proxy(),
                None => builder(),
            };
            builder.tls_certs_merge(authorities.clone()).build().map_err(root_cause)
        });
        remote.as_ref().map_err(|cause| Error::Settings(self.redactor.line(cause)))
    }

    fn headers(&self, request: &Request) -> Result<HeaderMap, Error> {
        let unsendable = |name: &str| Error::Settings(format!("the {name} header cannot be sent"));
        let at_home = request.url.origin() == self.connection.url.origin();
        let mut headers = if at_home { self.connection.headers.clone() } else { HeaderMap::new() };
        if let (Some(key), Some(_)) = (&request.identity.key, &request.route) {
            let bearer = HeaderValue::try_from(format!("Bearer {key}"));
            headers.insert(AUTHORIZATION, bearer.map_err(|_| unsendable("authorization"))?);
        }
        for (name, value) in &request.headers {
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

async fn attempt(
    http: &reqwest::Client,
    request: &Request,
    headers: HeaderMap,
    evidence: &Arc<Evidence>,
    buffer: &mut Vec<u8>,
) -> Result<OpenReply, NoAnswer> {
    let mut outgoing = http.request(request.method.clone(), request.url.clone()).headers(headers);
    if !request.body.is_empty() {
        outgoing = outgoing.body(request.body.clone());
    } else if request.method == Method::POST {
        // Some gateways answer 411 to a POST that states no length.
        outgoing = outgoing.header("content-length", 0);
    }
    let mut response = outgoing.send().await?;
    let (status, headers) = (response.status(), std::mem::take(response.headers_mut()));
    evidence.answered(status.as_u16(), headers.clone());

    let is_stream = status.is_success() && request.route.is_some() && is_event_stream(&headers);
    let recorded = request.recorded || !status.is_success();
    let max_bytes = if request.route.is_some() { MAX_ANSWER_BYTES } else { MAX_DOWNLOAD_BYTES };
    buffer.clear();
    while !is_stream && let Some(chunk) = response.chunk().await? {
        if recorded {
            evidence.append(&chunk);
        }
        if buffer.len() + chunk.len() > max_bytes {
            return Err(NoAnswer::TooLarge(max_bytes));
        }
        buffer.extend_from_slice(&chunk);
    }
    let body = if recorded { std::mem::take(buffer).into() } else { Bytes::new() };
    evidence.redactor().learn_from(&body);
    let reply = Reply::new(status.as_u16(), headers, body, Arc::clone(evidence));
    Ok((reply, is_stream.then_some(response)))
}
