//! An entry as HAR 1.2 spells it. A name that starts with `_` is one program's addition.

use std::fmt;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Deserializer, Serialize, de};

use super::Extent;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HarEntry {
    pub started_date_time: DateTime<Utc>,
    /// In milliseconds.
    pub time: Option<f64>,
    pub request: HarRequest,
    pub response: Option<HarResponse>,
    #[serde(skip_deserializing)]
    pub cache: Empty,
    pub timings: Option<Timings>,
    /// Chromium's.
    #[serde(rename = "_fromCache", skip_serializing_if = "Option::is_none")]
    pub from_cache: Option<Text>,
    /// Chromium's, in place of the body of an event stream.
    #[serde(rename = "_eventSourceMessages", skip_serializing)]
    pub frames: Option<Vec<HarFrame>>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HarRequest {
    pub method: Text,
    pub url: Text,
    #[serde(skip_deserializing)]
    pub http_version: &'static str,
    #[serde(skip_deserializing)]
    pub cookies: [Empty; 0],
    pub headers: Option<Vec<Pair>>,
    #[serde(skip_deserializing)]
    pub query_string: Vec<Pair>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub post_data: Option<Content>,
    #[serde(skip_deserializing)]
    pub headers_size: i64,
    pub body_size: Option<i64>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HarResponse {
    /// 0 or -1 if no answer came.
    pub status: Option<i64>,
    #[serde(skip_deserializing)]
    pub status_text: &'static str,
    #[serde(skip_deserializing)]
    pub http_version: &'static str,
    #[serde(skip_deserializing)]
    pub cookies: [Empty; 0],
    pub headers: Option<Vec<Pair>>,
    pub content: Option<Content>,
    #[serde(rename = "redirectURL", skip_deserializing)]
    pub redirect_url: String,
    #[serde(skip_deserializing)]
    pub headers_size: i64,
    #[serde(skip_deserializing)]
    pub body_size: i64,
    /// Chromium's and mitmproxy's.
    #[serde(rename = "_error", skip_serializing_if = "Option::is_none")]
    pub error: Option<Text>,
    /// Chromium's.
    #[serde(rename = "_fetchedViaServiceWorker", skip_serializing)]
    pub is_from_worker: Option<bool>,
}

/// An answer's `content`, or a request's `postData`.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Content {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<i64>,
    #[serde(skip_deserializing)]
    pub mime_type: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub encoding: Option<Text>,
    /// Ours.
    #[serde(rename = "_extent")]
    pub extent: Option<Extent>,
    /// Ours.
    #[serde(rename = "_redacted", default, skip_serializing_if = "std::ops::Not::not")]
    pub is_redacted: bool,
}

/// In milliseconds.
#[derive(Serialize, Deserialize)]
pub struct Timings {
    pub send: Option<f64>,
    pub wait: Option<f64>,
    pub receive: Option<f64>,
}

#[derive(Serialize, Deserialize)]
pub struct Pair {
    pub name: Text,
    pub value: Text,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HarFrame {
    pub event_name: Text,
    pub event_id: Text,
    pub data: Text,
}

#[derive(Default, Serialize)]
pub struct Empty {}

/// A string that may hold half of a surrogate pair, as Python writes for a byte that is not UTF-8.
#[derive(Serialize)]
pub struct Text(pub String);

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Lossy;
        impl de::Visitor<'_> for Lossy {
            type Value = Text;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("a string")
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Text, E> {
                Ok(Text(String::from_utf8_lossy(bytes).into_owned()))
            }
        }
        deserializer.deserialize_bytes(Lossy)
    }
}
