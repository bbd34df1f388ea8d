//! Extractors for bodies and query strings.

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::time::Duration;

use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::HeaderValue;
use axum::http::header::CONTENT_ENCODING;
use axum::http::request::Parts;
use bytes::Bytes;
use futures_util::StreamExt;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::schema::Schema;
use super::validate::validate;
use crate::api::large_bodies::parse_apart;
use crate::domain::MB;
use crate::domain::raw_json::RawJson;
use crate::domain::refusal::{Code, Refusal, Result};

/// Room for 256 KB of text with every byte escaped.
const MAX_JSON_BYTES: usize = 2 * MB;
const DRAIN_TIMEOUT: Duration = Duration::from_secs(2);

pub async fn read_body(request: Request, max_bytes: usize) -> Result<Bytes> {
    let is_plain = request.headers().get_all(CONTENT_ENCODING).iter().all(is_identity);
    let mut chunks = request.into_body().into_data_stream();
    let mut body = Vec::new();
    let refusal = loop {
        if !is_plain {
            break Refusal::new(Code::UnsupportedMediaType, "A body may not be compressed")
                .hint("Send it as it is, with no Content-Encoding");
        }
        let Some(chunk) = chunks.next().await else { return Ok(body.into()) };
        let chunk = chunk.map_err(|_| Refusal::invalid("body", "was not received whole"))?;
        if body.len() + chunk.len() > max_bytes {
            let message = format!("The body is larger than {max_bytes} bytes");
            break Refusal::new(Code::PayloadTooLarge, message).detail("limit", max_bytes);
        }
        body.extend_from_slice(&chunk);
    };
    // A client that is still sending would otherwise see a reset, and never the refusal.
    let rest = chunks.take_while(|chunk| std::future::ready(chunk.is_ok()));
    _ = tokio::time::timeout(DRAIN_TIMEOUT, rest.count()).await;
    Err(refusal)
}

/// Some clients name their character set here.
fn is_identity(encoding: &HeaderValue) -> bool {
    let names = ["", "identity", "utf-8"];
    names.iter().any(|name| encoding.as_bytes().eq_ignore_ascii_case(name.as_bytes()))
}

async fn read_json(request: Request) -> Result<RawJson> {
    let body = read_body(request, MAX_JSON_BYTES).await?;
    let bytes = body.len();
    let parse = move || RawJson::parse(&body).map_err(|fault| Refusal::invalid("body", fault));
    parse_apart(bytes, parse).await
}

fn check<T: JsonSchema + DeserializeOwned + 'static>(json: &RawJson) -> Result<T> {
    serde_json::from_str(&validate(Schema::of::<T>(), json)?)
        .map_err(|_| Refusal::invalid("body", "has a value that is out of range or malformed"))
}

pub struct Body<T>(pub T);

impl<S: Sync, T: JsonSchema + DeserializeOwned + Send + 'static> FromRequest<S> for Body<T> {
    type Rejection = Refusal;

    async fn from_request(request: Request, state: &S) -> Result<Self> {
        UncheckedBody::from_request(request, state).await?.check().await.map(Self)
    }
}

/// JSON that must become a `T`, for a handler that has another refusal to make first, or a defect to apply.
pub struct UncheckedBody<T>(pub RawJson, PhantomData<T>);

impl<T: JsonSchema + DeserializeOwned + Send + 'static> UncheckedBody<T> {
    pub async fn check(self) -> Result<T> {
        let Self(json, _) = self;
        parse_apart(json.get().len(), move || check(&json)).await
    }
}

impl<S: Sync, T> FromRequest<S> for UncheckedBody<T> {
    type Rejection = Refusal;

    async fn from_request(request: Request, _: &S) -> Result<Self> {
        Ok(Self(read_json(request).await?, PhantomData))
    }
}

/// A query string. Parameters that `T` does not have are ignored.
pub struct Query<T>(pub T);

impl<S: Sync, T: JsonSchema + DeserializeOwned + 'static> FromRequestParts<S> for Query<T> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let schema = Schema::of::<T>();
        let query = parts.uri.query().unwrap_or_default();
        let mut fields = BTreeMap::new();
        for (key, text) in url::form_urlencoded::parse(query.as_bytes()) {
            let Some(field) = schema.field(&key) else { continue };
            let value = match field.types.first().map(String::as_str) {
                Some("integer") => text.parse::<i64>().ok().map(Value::from),
                Some("boolean") => text.parse::<bool>().ok().map(Value::from),
                _ => None,
            };
            fields.insert(key, value.unwrap_or_else(|| text.into()));
        }
        check(&RawJson::of(&fields)).map(Self)
    }
}
