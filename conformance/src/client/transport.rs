//! Puts a call on the wire: credentials, its turn at the pacer, bounds on time and size, and repeats.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use bytes::Bytes;
use chrono::{DateTime, Utc};
use parking_lot::Mutex;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, Proxy, Response, redirect};
use tokio::time::timeout;

use super::clock::Clock;
use super::connection::is_loopback;
use super::error::root_cause;
use super::evidence::is_event_stream;
use super::pacing::{LONGEST_WAIT, RateSignals};
use super::recorder::{Recorder, Recording};
use super::request::Repeat;
use super::retry::{Attempts, NextStep, NoAnswer};
use super::{
    AnswerListener, Connection, Error, Evidence, Journal, Lane, Pacer, Redactor, Reply, Request,
    RequestInterceptor,
};
use crate::outcome::CallCounts;

const MAX_ANSWER_BYTES: usize = 4 << 20;
/// Above the 25 MB that a deliverable may have.
const MAX_DOWNLOAD_BYTES: usize = 32 << 20;

/// A reply, and its unread body if that is an event stream.
pub(super) type OpenReply = (Reply, Option<OpenStream>);

pub(super) struct OpenStream {
    pub response: Response,
    pub listener: Option<Box<dyn AnswerListener>>,
    pub recording: Option<Recording>,
}

pub(super) struct Transport {
    pub connection: Connection,
    pub redactor: Arc<Redactor>,
    pub pacer: Arc<Pacer>,
    pub clock: Clock,
    pub counts: Mutex<CallCounts>,
    pub recorder: OnceLock<Arc<Recorder>>,
    pub journal: OnceLock<Journal>,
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
            pacer: Arc::new(Pacer::new(connection.calls_per_minute)),
            clock: Clock::default(),
            counts: Mutex::default(),
            recorder: OnceLock::new(),
            journal: OnceLock::new(),
            connection,
            redactor,
            local,
            remote: OnceLock::new(),
        })
    }

    /// An answer that is not recorded is left in `buffer`, which can then serve the next request.
    pub async fn send(
        &self,
        request: &Request,
        lane: &Lane,
        observer: Option<&dyn RequestInterceptor>,
        buffer: &mut Vec<u8>,
    ) -> Result<OpenReply, Error> {
        let (http, headers) = (self.http(request)?, self.headers(request)?);
        let (mut attempts, mut held_back) = (Attempts::default(), Duration::ZERO);
        loop {
            if let Some(observer) = observer {
                observer.prepare(request).await.map_err(Error::Withheld)?;
            }
            let in_flight = match request.repeat {
                _ if !self.is_at_home(request) => None,
                Repeat::Never => Some(self.pacer.out_of_turn()),
                _ => Some(self.pacer.turn(lane).await?),
            };
            if let Some(observer) = observer {
                observer.permit(request).map_err(Error::Withheld)?;
            }
            let evidence = self.evidence(request, &headers);
            let mut listener = (request.listener.clone())
                .map(|listener| listener.sent(request, &evidence, self.clock.now()));
            let departure =
                self.journal.get().map(|it| (it, it.departs(lane.id, self.clock.now())));
            let (started, limit) = (Instant::now(), self.connection.timeout);
            let recording = self.recorder.get().map(|recorder| recorder.begin(request, &headers));
            let attempt =
                attempt(http, request, headers.clone(), &evidence, recording.as_ref(), buffer);
            let outcome = timeout(limit, attempt).await.unwrap_or(Err(NoAnswer::TimedOut(limit)));
            evidence.finish(started.elapsed(), outcome.as_ref().err().map(NoAnswer::to_string));
            if let (Some(recording), Err(cause)) = (&recording, &outcome) {
                recording.failed(cause);
            }

            let reply = outcome.as_ref().map(|(reply, _)| reply);
            let signals = self.learn(request, reply.ok(), started);
            let answer = reply.ok().filter(|reply| !reply.is_from_gateway());
            if let Some((journal, departure)) = departure {
                journal.record(departure, request, &evidence, answer);
            }
            if let (Some(listener), Some(answer)) = (&mut listener, answer) {
                listener.answered(answer);
            }
            if let Some(mut in_flight) = in_flight {
                held_back += in_flight.waited;
                // Another key has a window of its own, and a refusal that is provoked or given up on holds nobody back.
                let is_ours = request.key() == Some(&self.connection.key);
                let holds =
                    |wait: &Duration| request.repeat != Repeat::Never && *wait <= LONGEST_WAIT;
                in_flight.signals = RateSignals {
                    window: signals.window.filter(|_| is_ours),
                    refused_for: signals.refused_for.filter(holds),
                };
            }
            if let Some(observer) = observer {
                observer.observe(request, &evidence, reply.ok());
            }
            match (attempts.next(request.repeat, reply, signals.refused_for), outcome) {
                (NextStep::RetryAfter(pause), _) => {
                    // No pacer sits out the wait that another host asks for.
                    let pause = pause.max(
                        signals
                            .refused_for
                            .filter(|_| !self.is_at_home(request))
                            .unwrap_or_default(),
                    );
                    drop((listener, recording));
                    lane.note_repeat(started.elapsed() + pause);
                    tokio::time::sleep(pause).await;
                    held_back += signals.refused_for.map_or(Duration::ZERO, |_| started.elapsed());
                }
                (NextStep::Accept, Ok((mut reply, stream))) => {
                    reply.held_back = held_back;
                    let open = stream.map(|response| OpenStream { response, listener, recording });
                    return Ok((reply, open));
                }
                _ => return Err(Error::Network(evidence.summary())),
            }
        }
    }

    /// Counts an attempt, and reads the time and the rate limit from its answer.
    fn learn(&self, request: &Request, reply: Option<&Reply>, started: Instant) -> RateSignals {
        let answer = reply.filter(|reply| !reply.is_from_gateway());
        let dated = answer.filter(|_| request.recorded && self.is_at_home(request));
        if let Some(date) =
            dated.and_then(|reply| DateTime::parse_from_rfc2822(reply.header("date")?).ok())
        {
            let received = Utc::now();
            self.clock.observe(date.to_utc(), received - started.elapsed(), received);
        }
        let signals =
            answer.map(|reply| RateSignals::of(request, reply, &self.clock)).unwrap_or_default();
        let mut counts = self.counts.lock();
        if request.repeat == Repeat::Never {
            counts.unpaced += 1;
        } else {
            counts.sent += 1;
            counts.lost += u64::from(answer.is_none());
            counts.throttled += u64::from(signals.refused_for.is_some());
        }
        signals
    }

    fn is_at_home(&self, request: &Request) -> bool {
        request.route.is_some() || request.url.origin() == self.connection.url.origin()
    }

    pub fn evidence(&self, request: &Request, headers: &HeaderMap) -> Arc<Evidence> {
        let (redactor, method, url) =
            (Arc::clone(&self.redactor), request.method.clone(), request.url.clone());
        if request.recorded {
            Evidence::new(redactor, method, url, headers.clone(), &request.body)
        } else {
            Evidence::of_request_line(redactor, method, url)
        }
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
        let at_home = self.is_at_home(request);
        let mut headers = if at_home { self.connection.headers.clone() } else { HeaderMap::new() };
        if let Some(key) = request.key() {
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

fn builder() -> reqwest::ClientBuilder {
    reqwest::Client::builder()
        // A redirect is an answer like any other: following it could carry the key away.
        .redirect(redirect::Policy::none())
        // All calls share one HTTP/2 connection. Unread streams must not fill it, and a dead one must be noticed.
        .http2_initial_connection_window_size(256 << 20)
        .http2_keep_alive_interval(Duration::from_secs(15))
        .user_agent(concat!("agents-conformance/", env!("CARGO_PKG_VERSION")))
}

async fn attempt(
    http: &reqwest::Client,
    request: &Request,
    headers: HeaderMap,
    evidence: &Arc<Evidence>,
    recording: Option<&Recording>,
    buffer: &mut Vec<u8>,
) -> Result<(Reply, Option<Response>), NoAnswer> {
    let mut outgoing = http.request(request.method.clone(), request.url.clone()).headers(headers);
    if !request.body.is_empty() {
        outgoing = outgoing.body(request.body.clone());
    } else if request.method == Method::POST {
        // Some gateways answer 411 to a POST that states no length.
        outgoing = outgoing.header("content-length", 0);
    }
    let mut response = outgoing.send().await?;
    let (status, headers) = (response.status(), std::mem::take(response.headers_mut()));
    let recorded = request.recorded || !status.is_success();
    if recorded {
        evidence.answered(status.as_u16(), headers.clone());
    }
    recording.inspect(|recording| recording.answered(status.as_u16(), &headers));

    let is_stream = status.is_success() && request.route.is_some() && is_event_stream(&headers);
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
    if !body.is_empty() {
        evidence.redactor().learn_from(&body);
    }
    super::encoding::ensure_decoded(&headers).map_err(NoAnswer::Undecodable)?;
    if let Some(recording) = recording.filter(|_| !is_stream) {
        recording.append(&body);
        recording.ended();
    }
    let reply = Reply::new(status.as_u16(), headers, body, Arc::clone(evidence));
    Ok((reply, is_stream.then_some(response)))
}
