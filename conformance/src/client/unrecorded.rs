//! A call that is prepared once and sent many times, for load. Only a failure leaves evidence.

use std::time::Duration;

use bytes::Bytes;
use reqwest::Response;

use super::{Call, Error};

/// The client's observer permits it once, when it is made, and hears nothing of its answers.
#[derive(Clone)]
pub struct UnrecordedCall(Call);

/// The body of a 2xx event stream, unread. Dropping it closes the connection.
pub struct UnrecordedStream {
    response: Response,
    /// How long a rate limit held its request back.
    pub held_back: Duration,
}

/// A query parameter for one sending alone.
type Parameter<'a> = Option<(&'a str, &'a str)>;

impl Call {
    pub fn unrecorded(mut self) -> Result<UnrecordedCall, Error> {
        if let Some(observer) = self.observer.take() {
            observer.permit(&self.request).map_err(Error::Withheld)?;
        }
        (self.request.recorded, self.request.listener) = (false, None);
        // Decompressing would be measured as the deployment's time.
        Ok(UnrecordedCall(self.header("accept-encoding", "identity")))
    }
}

impl UnrecordedCall {
    /// Puts the body of a 2xx answer in `body`, and gives the time for which a rate limit held it back. It retries
    /// what a [`Call`] would.
    pub async fn read(
        &self,
        parameter: Parameter<'_>,
        body: &mut Vec<u8>,
    ) -> Result<Duration, Error> {
        match self.send(parameter, body).await? {
            (_, Some(_)) => Err(self.unreadable("is an event stream")),
            (held_back, None) => Ok(held_back),
        }
    }

    pub async fn stream(&self, parameter: Parameter<'_>) -> Result<UnrecordedStream, Error> {
        let (held_back, open) = self.send(parameter, &mut Vec::new()).await?;
        let response = open.ok_or_else(|| self.unreadable("is no event stream"))?;
        Ok(UnrecordedStream { response, held_back })
    }

    /// How long one request may take.
    pub fn timeout(&self) -> Duration {
        self.0.transport.connection.timeout
    }

    /// `fault` completes "the answer", and may quote it.
    pub fn unreadable(&self, fault: &str) -> Error {
        let evidence = self.0.transport.evidence(&self.0.request, &Default::default());
        let (request, redactor) = (evidence.request_line(), evidence.redactor());
        Error::Unreadable(format!("the answer to {request} {}", redactor.line(fault)))
    }

    async fn send(
        &self,
        parameter: Parameter<'_>,
        body: &mut Vec<u8>,
    ) -> Result<(Duration, Option<Response>), Error> {
        let mut request = self.0.request.clone();
        if let Some((name, value)) = parameter {
            request.url.query_pairs_mut().append_pair(name, value);
        }
        let (reply, stream) = self.0.transport.send(&request, &self.0.lane, None, body).await?;
        reply.success().map(|reply| (reply.held_back, stream.map(|open| open.response)))
    }
}

impl UnrecordedStream {
    /// None once the stream has ended or broken off.
    pub async fn chunk(&mut self) -> Option<Bytes> {
        // A server that always has more to send must not keep the timers from running.
        tokio::task::consume_budget().await;
        self.response.chunk().await.ok()?
    }
}
