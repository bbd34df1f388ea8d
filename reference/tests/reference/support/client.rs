//! A terse JSON client. Paths are relative to the resource that the client is at.

use std::sync::LazyLock;

use reqwest::header::HeaderMap;
use reqwest::{Method, RequestBuilder};
use serde_json::Value;

use super::{Json, PATIENCE};

#[derive(Clone)]
pub struct Client {
    /// The server's.
    pub url: String,
    pub key: String,
    /// The resource's, from the root of the server.
    pub path: String,
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    /// A string, if it was not JSON.
    pub body: Value,
}

/// For requests that take no key. It keeps no idle connection, since those die with the test that made them.
pub fn http() -> &'static reqwest::Client {
    static HTTP: LazyLock<reqwest::Client> = LazyLock::new(|| {
        let builder = reqwest::Client::builder().no_proxy().tls_certs_only([]);
        builder.pool_max_idle_per_host(0).read_timeout(PATIENCE).build().unwrap()
    });
    &HTTP
}

impl Client {
    pub fn new(url: &str, key: &str) -> Self {
        Self { url: url.to_owned(), key: key.to_owned(), path: String::new() }
    }

    /// A client for another resource of the same server.
    pub fn at(&self, path: impl Into<String>) -> Self {
        Self { path: path.into(), ..self.clone() }
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        http().request(method, format!("{}{}{path}", self.url, self.path)).bearer_auth(&self.key)
    }

    pub async fn get(&self, path: &str) -> Answer {
        Answer::to(self.request(Method::GET, path)).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Answer {
        Answer::to(self.request(Method::POST, path).json(&body)).await
    }

    pub async fn patch(&self, path: &str, body: Value) -> Answer {
        Answer::to(self.request(Method::PATCH, path).json(&body)).await
    }

    pub async fn delete(&self, path: &str) -> Answer {
        Answer::to(self.request(Method::DELETE, path)).await
    }

    /// The rows of one page of a list.
    pub async fn items(&self, path: &str) -> Vec<Value> {
        self.get(path).await.ok()["items"].list().to_vec()
    }
}

impl Answer {
    pub async fn to(request: RequestBuilder) -> Self {
        Self::try_to(request).await.unwrap()
    }

    /// For a server that may be dead.
    pub async fn try_to(request: RequestBuilder) -> reqwest::Result<Self> {
        let response = request.send().await?;
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let text = response.text().await?;
        Ok(Self { status, headers, body: serde_json::from_str(&text).unwrap_or(text.into()) })
    }

    /// The body of a 2xx.
    #[track_caller]
    pub fn ok(self) -> Value {
        assert!((200..300).contains(&self.status), "{}: {}", self.status, self.body);
        self.body
    }

    /// The `error` of a refusal that has this status and code, and a whole envelope.
    #[track_caller]
    pub fn refused(mut self, status: u16, code: &str) -> Value {
        let error = &self.body["error"];
        assert_eq!((self.status, error["code"].as_str()), (status, Some(code)), "{}", self.body);
        assert!(!error["message"].text().is_empty());
        assert_eq!(error["request_id"].text(), self.headers["x-request-id"]);
        self.body["error"].take()
    }

    /// The `error` of a 400 that names this field.
    #[track_caller]
    pub fn invalid(self, field: &str) -> Value {
        let error = self.refused(400, "invalid_input");
        assert_eq!(error["details"]["field"], field, "{error}");
        error
    }
}
