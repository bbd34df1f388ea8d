//! What handlers answer with. The type gives the status, to the response and to the OpenAPI document.

use std::marker::PhantomData;

use axum::Json;
use axum::body::Body;
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::Serialize;
use uuid::Uuid;

#[derive(Serialize, JsonSchema)]
pub struct Deleted {
    id: Uuid,
    deleted: bool,
}

impl Deleted {
    pub fn answer(id: Uuid) -> Json<Self> {
        Json(Self { id, deleted: true })
    }
}

pub struct Created<T>(pub T);

impl<T: Serialize> IntoResponse for Created<T> {
    fn into_response(self) -> Response {
        (StatusCode::CREATED, Json(self.0)).into_response()
    }
}

pub struct Accepted<T>(pub T);

impl<T: Serialize> IntoResponse for Accepted<T> {
    fn into_response(self) -> Response {
        (StatusCode::ACCEPTED, Json(self.0)).into_response()
    }
}

/// The text of a `T`.
pub struct RenderedJson<T>(pub Vec<u8>, pub PhantomData<T>);

impl<T> IntoResponse for RenderedJson<T> {
    fn into_response(self) -> Response {
        let json = const { HeaderValue::from_static("application/json") };
        ([(CONTENT_TYPE, json)], Body::from(self.0)).into_response()
    }
}
