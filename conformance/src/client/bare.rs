//! A call that is prepared once and sent many times, for load. Only a failure leaves evidence.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use reqwest::Response;
use reqwest::header::HeaderMap;
use tokio::time::timeout;

use super::reply::is_event_stream;
use super::retry::{Attempts, Failure, Step};
use super::{Call, Error, Evidence, Reply};

/// The client's observer permits it once, when it is made, and hears nothing of its answers.
#[derive(Clone)]
pub struct BareCall {
    call: Call,
    http: reqwest::Client,
    headers: HeaderMap,
}

/// The body of a 2xx event stream, unread. Dropping it closes the connection.
pub struct BareStream(Response);

/// A query parameter for one sending alone.
type Parameter<'a> = Option<(&'a str, &'a str)>;

impl Call {
    pub fn bare(self) -> Result<BareCall, Error> {
        if let Some(observer) = &self.client.observer {
            observer.permit(&self).map_err(Error::Withheld)?;
        }
        let transport = &self.client.transport;
        let (http, headers) = (transport.http(&self)?.clone(), transport.headers(&self)?);
        Ok(BareCall { call: self, http, headers })
    }
}

impl BareCall {
    /// Puts the body of a 2xx answer in `body`. It retries what a [`Call`] would.
    pub async fn read(&self, parameter: Parameter<'_>, body: &mut Vec<u8>) -> Result<(), Error> {
        match self.send(parameter, body).await? {
            Some(_) => Err(self.unreadable("is an event stream")),
            None => Ok(()),
        }
    }

    pub async fn stream(&self, parameter: Parameter<'_>) -> Result<BareStream, Error> {
        let open = self.send(parameter, &mut Vec::new()).await?;
        open.map(BareStream).ok_or_else(|| self.unreadable("is no event stream"))
    }

    /// How long one request may take.
    pub fn timeout(&self) -> Duration {
        self.call.client.transport.connection.timeout
    }

    /// `fault` completes "the answer", and may quote it.
    pub fn unreadable(&self, fault: &str) -> Error {
        let (request, redactor) = (self.evidence().request_line(), self.call.client.redactor());
        Error::Unreadable(format!("the answer to {request} {}", redactor.line(fault)))
    }

    async fn send(
        &self,
        parameter: Parameter<'_>,
        body: &mut Vec<u8>,
    ) -> Result<Option<Response>, Error> {
        let mut attempts = Attempts::default();
        loop {
            let started = std::time::Instant::now();
            let outcome = timeout(self.timeout(), self.attempt(parameter, body)).await;
            let response = match outcome.unwrap_or(Err(Failure::TimedOut(self.timeout()))) {
                Ok(response) if response.status().is_success() => {
                    return Ok(is_event_stream(response.headers()).then_some(response));
                }
                refused => refused,
            };
            let evidence = self.evidence();
            let reply = response.map(|response| {
                let (status, headers) = (response.status().as_u16(), response.headers().clone());
                evidence.answered(status, headers.clone());
                evidence.append(body);
                Reply::new(status, headers, Bytes::copy_from_slice(body), Arc::clone(&evidence))
            });
            evidence.finish(started.elapsed(), reply.as_ref().err().map(Failure::to_string));
            match (attempts.next(&self.call, reply.as_ref()), reply) {
                (Step::RetryAfter(pause), _) => tokio::time::sleep(pause).await,
                (Step::Accept, Ok(reply)) => return Err(Error::Refused(Box::new(reply))),
                _ => return Err(Error::Network(evidence.summary())),
            }
        }
    }

    /// Reads the body, unless it is a 2xx event stream.
    async fn attempt(
        &self,
        parameter: Parameter<'_>,
        body: &mut Vec<u8>,
    ) -> Result<Response, Failure> {
        let mut url = self.call.url.clone();
        if let Some((name, value)) = parameter {
            url.query_pairs_mut().append_pair(name, value);
        }
        let mut request = reqwest::Request::new(self.call.method.clone(), url);
        *request.headers_mut() = self.headers.clone();
        *request.body_mut() = (!self.call.body.is_empty()).then(|| self.call.body.clone().into());
        let mut response = self.http.execute(request).await?;
        body.clear();
        if !(response.status().is_success() && is_event_stream(response.headers())) {
            while let Some(chunk) = response.chunk().await? {
                if body.len() + chunk.len() > self.call.max_bytes {
                    return Err(Failure::TooLarge(self.call.max_bytes));
                }
                body.extend_from_slice(&chunk);
            }
        }
        Ok(response)
    }

    fn evidence(&self) -> Arc<Evidence> {
        let Call { client, method, url, body, .. } = &self.call;
        let redactor = Arc::clone(client.redactor());
        Evidence::new(redactor, method.clone(), url.clone(), self.headers.clone(), body)
    }
}

impl BareStream {
    /// None once the stream has ended or broken off.
    pub async fn chunk(&mut self) -> Option<Bytes> {
        // A server that always has more to send must not keep the timers from running.
        tokio::task::consume_budget().await;
        self.0.chunk().await.ok()?
    }
}
