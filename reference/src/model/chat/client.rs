//! The connection to the endpoint. It alone holds the key, and it words every error, so that none repeats it.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::ensure;
use bytes::Bytes;
use chrono::{DateTime, Utc};
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::redirect::Policy;
use reqwest::{Response, StatusCode};
use serde_json::Value;
use url::Url;

use crate::domain::KB;
use crate::model::interface::ModelError;

const RETRIES: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
/// A task that would have to wait longer fails instead, and says that it may be sent again.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Shorter than servers keep a connection. One that closes under a request looks like a call that broke off.
const IDLE_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_REFUSAL_BYTES: usize = 64 * KB;
const MAX_MESSAGE_BYTES: usize = 500;

/// Where a real model is served, and on what terms.
pub struct ModelEndpoint {
    /// The base of the API, such as `https://api.openai.com/v1`.
    pub url: Url,
    pub key: Option<String>,
    pub rate_card: Option<PathBuf>,
    pub max_output_tokens: u64,
    /// How long the endpoint may send nothing.
    pub timeout: Duration,
}

impl ModelEndpoint {
    pub const DEFAULT_MAX_OUTPUT_TOKENS: u64 = 8192;
    pub const DEFAULT_TIMEOUT_SECONDS: u64 = 120;
}

pub(super) struct Client {
    http: reqwest::Client,
    url: Url,
    key: Option<String>,
}

/// A request that the endpoint did not begin on.
struct EndpointRefusal {
    reason: String,
    is_transient: bool,
    retry_after: Option<Duration>,
    rejects_max_tokens: bool,
}

impl Client {
    pub fn new(ModelEndpoint { url, key, timeout, .. }: &ModelEndpoint) -> anyhow::Result<Self> {
        ensure!(matches!(url.scheme(), "http" | "https"), "the model's URL must be http or https");
        ensure!(
            url.username().is_empty() && url.password().is_none(),
            "the model's URL must hold no user or password; give its key in the environment"
        );
        ensure!(
            key.iter().flat_map(|key| key.bytes()).all(|byte| byte.is_ascii_graphic()),
            "the model's key must be printable ASCII, with no spaces"
        );
        let base = url.path().trim_end_matches('/').trim_end_matches("/chat/completions");
        let mut url = url.clone();
        url.set_path(&format!("{base}/chat/completions"));
        // An endpoint that compresses a stream holds its text back.
        let http = reqwest::Client::builder()
            .no_gzip()
            .redirect(Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .pool_idle_timeout(IDLE_TIMEOUT)
            .read_timeout(*timeout)
            .build()?;
        Ok(Self { http, url, key: key.clone().filter(|key| !key.is_empty()) })
    }

    /// Sends a request until the endpoint begins to answer it. Only what cannot have cost money is sent again.
    pub async fn open(&self, mut body: Value, max_tokens: u64) -> Result<Response, ModelError> {
        // The older name goes first: a server that does not know the newer one ignores it and writes
        // without limit, while one that has dropped the older one says so.
        body["max_tokens"] = max_tokens.into();
        let mut retries = 0;
        loop {
            let refusal = match self.send(&body).await? {
                Ok(response) => return Ok(response),
                Err(refusal) => refusal,
            };
            if refusal.rejects_max_tokens
                && let Some(limit) = body.as_object_mut().and_then(|body| body.remove("max_tokens"))
            {
                body["max_completion_tokens"] = limit;
                continue;
            }
            let backoff = (FIRST_PAUSE * 2_u32.pow(retries)).mul_f64(rand::random_range(1.0..1.5));
            let pause = refusal.retry_after.unwrap_or(backoff);
            let message = self.report(&format!("The model's endpoint {}", refusal.reason));
            if !refusal.is_transient || retries == RETRIES || pause > LONGEST_PAUSE {
                return Err(ModelError::Refused { message, retryable: refusal.is_transient });
            }
            retries += 1;
            tokio::time::sleep(pause).await;
        }
    }

    pub async fn read(&self, response: &mut Response) -> Result<Option<Bytes>, ModelError> {
        response.chunk().await.map_err(|error| self.broke_off(&cause(error)))
    }

    pub fn broke_off(&self, why: &str) -> ModelError {
        ModelError::BrokeOff(self.report(&format!("The model's answer broke off: {why}")))
    }

    async fn send(&self, body: &Value) -> Result<Result<Response, EndpointRefusal>, ModelError> {
        let mut request = self.http.post(self.url.clone()).json(body);
        if let Some(key) = &self.key {
            request = request.bearer_auth(key);
        }
        match request.send().await {
            Ok(response) if !response.status().is_success() => {
                Ok(Err(EndpointRefusal::of(response).await))
            }
            Ok(response) => match header(&response, CONTENT_TYPE.as_str()) {
                Some(kind) if kind.starts_with("text/event-stream") => Ok(Ok(response)),
                _ => Err(self.broke_off("it is not an event stream")),
            },
            Err(error) if error.is_connect() => Ok(Err(EndpointRefusal {
                reason: format!("cannot be reached: {}", cause(error)),
                is_transient: true,
                retry_after: None,
                rejects_max_tokens: false,
            })),
            Err(error) => Err(self.broke_off(&cause(error))),
        }
    }

    /// Logs a failure, and returns it in a form fit for a task's error.
    fn report(&self, failure: &str) -> String {
        let mut error =
            self.key.as_ref().map_or(failure.to_owned(), |key| failure.replace(key, "[key]"));
        error.truncate(error.floor_char_boundary(MAX_MESSAGE_BYTES));
        tracing::warn!(error, "a model call failed");
        error
    }
}

impl EndpointRefusal {
    async fn of(mut response: Response) -> Self {
        let status = response.status();
        let retry_after = header(&response, RETRY_AFTER.as_str()).and_then(time_until);
        let mut body = Vec::new();
        while body.len() < MAX_REFUSAL_BYTES
            && let Ok(Some(bytes)) = response.chunk().await
        {
            body.extend(bytes);
        }
        let error = &serde_json::from_slice::<Value>(&body).unwrap_or_default()["error"];
        // A refusal of the key quotes parts of it, which no search for the whole would find.
        let concerns_key = matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN);
        let reason = match explanation(error).filter(|_| !concerns_key) {
            Some(explanation) => format!("answered {status}: {explanation}"),
            None => format!("answered {status}"),
        };
        let is_busy =
            status == StatusCode::TOO_MANY_REQUESTS && error["code"] != "insufficient_quota";
        Self {
            reason,
            is_transient: is_busy || status.is_server_error(),
            retry_after,
            rejects_max_tokens: error["code"] == "unsupported_parameter"
                && error["param"] == "max_tokens",
        }
    }
}

/// The words of an `error` member, which is an object or just a string.
pub(super) fn explanation(error: &Value) -> Option<&str> {
    error["message"].as_str().or(error.as_str())
}

fn header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

/// `Retry-After` is a number of seconds, or a date.
fn time_until(retry_after: &str) -> Option<Duration> {
    retry_after.parse().map(Duration::from_secs).ok().or_else(|| {
        let date = DateTime::parse_from_rfc2822(retry_after).ok()?;
        Some((date.to_utc() - Utc::now()).to_std().unwrap_or_default())
    })
}

/// The innermost cause alone, since the outer ones give the URL, which is the operator's business.
fn cause(error: reqwest::Error) -> String {
    if error.is_timeout() {
        return "it timed out".to_owned();
    }
    anyhow::Error::from(error.without_url()).root_cause().to_string()
}
