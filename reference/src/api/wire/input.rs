//! Extractors for bodies and query strings.

use std::marker::PhantomData;
use std::time::Duration;

use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use bytes::Bytes;
use futures_util::StreamExt;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::schema::{request_schema, types, validate};
use crate::domain::MB;
use crate::domain::refusal::{Code, Refusal, Result};

/// Room for 256 KB of text with every byte escaped.
const MAX_JSON_BYTES: usize = 2 * MB;
/// What is stored is wrapped in a few more levels, and must still be readable.
const MAX_JSON_DEPTH: usize = 64;
const DRAIN_TIMEOUT: Duration = Duration::from_secs(2);

pub async fn read_body(request: Request, max_bytes: usize) -> Result<Bytes> {
    let mut chunks = request.into_body().into_data_stream();
    let mut body = Vec::new();
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(|_| Refusal::invalid("body", "was not received whole"))?;
        if body.len() + chunk.len() > max_bytes {
            // A client that is still sending would otherwise see a reset, and never the refusal.
            let rest = chunks.take_while(|chunk| std::future::ready(chunk.is_ok()));
            _ = tokio::time::timeout(DRAIN_TIMEOUT, rest.count()).await;
            let message = format!("The body is larger than {max_bytes} bytes");
            return Err(Refusal::new(Code::PayloadTooLarge, message).detail("limit", max_bytes));
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body.into())
}

pub fn parse_json(bytes: &[u8]) -> Result<Value> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let value = serde_json::from_slice(bytes)
        .map_err(|error| Refusal::invalid("body", format!("is not valid JSON: {error}")))?;
    if depth(&value) > MAX_JSON_DEPTH {
        return Err(Refusal::invalid("body", format!("is nested more than {MAX_JSON_DEPTH} deep")));
    }
    Ok(value)
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

fn check<T: JsonSchema + DeserializeOwned + 'static>(json: Value) -> Result<T> {
    validate(&request_schema::<T>(), &json)?;
    serde_json::from_value(json)
        .map_err(|_| Refusal::invalid("body", "has a value that is out of range or malformed"))
}

pub struct Body<T>(pub T);

impl<S: Sync, T: JsonSchema + DeserializeOwned + 'static> FromRequest<S> for Body<T> {
    type Rejection = Refusal;

    async fn from_request(request: Request, _: &S) -> Result<Self> {
        check(parse_json(&read_body(request, MAX_JSON_BYTES).await?)?).map(Self)
    }
}

/// JSON that must become a `T`, for a handler that has another refusal to make first, or a defect to apply.
pub struct UncheckedBody<T>(pub Value, PhantomData<T>);

impl<T: JsonSchema + DeserializeOwned + 'static> UncheckedBody<T> {
    pub fn check(self) -> Result<T> {
        check(self.0)
    }
}

impl<S: Sync, T> FromRequest<S> for UncheckedBody<T> {
    type Rejection = Refusal;

    async fn from_request(request: Request, _: &S) -> Result<Self> {
        Ok(Self(parse_json(&read_body(request, MAX_JSON_BYTES).await?)?, PhantomData))
    }
}

/// A query string. Parameters that `T` does not have are ignored.
pub struct Query<T>(pub T);

impl<S: Sync, T: JsonSchema + DeserializeOwned + 'static> FromRequestParts<S> for Query<T> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let schema = request_schema::<T>();
        let mut fields = Map::new();
        let query = parts.uri.query().unwrap_or_default();
        for (key, text) in url::form_urlencoded::parse(query.as_bytes()) {
            let value = match types(&schema["properties"][&*key]).next() {
                Some("integer") => text.parse::<i64>().ok().map(Value::from),
                Some("boolean") => text.parse::<bool>().ok().map(Value::from),
                _ => None,
            };
            fields.insert(key.into_owned(), value.unwrap_or_else(|| text.into()));
        }
        check(fields.into()).map(Self)
    }
}
