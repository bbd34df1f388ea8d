//! Each route is declared once, for both the router and the OpenAPI document.

use std::sync::Arc;

use axum::Router;
use axum::handler::Handler;
use axum::http::Method;
use axum::http::header::CONTENT_TYPE;
use axum::routing::{MethodFilter, get, on};
use bytes::Bytes;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Value, json};

use super::App;
use super::wire::{Envelope, request_schema};
use crate::domain::refusal::{Code, Refusal};

pub struct Routes {
    router: Router<Arc<App>>,
    paths: Value,
    answers: SchemaGenerator,
    /// Where the routes that are added next are mounted.
    pub prefix: &'static str,
}

/// The description of a route that has just been added.
pub struct Operation<'a> {
    description: &'a mut Value,
    answers: &'a mut SchemaGenerator,
}

impl Default for Routes {
    fn default() -> Self {
        let settings = SchemaSettings::draft2020_12().for_serialize();
        let settings =
            settings.with(|settings| settings.definitions_path = "/components/schemas".into());
        Self {
            router: Router::new(),
            paths: json!({}),
            answers: settings.into_generator(),
            prefix: "",
        }
    }
}

impl Routes {
    pub fn add<T: 'static>(
        &mut self,
        method: Method,
        path: &str,
        handler: impl Handler<T, Arc<App>>,
        summary: &str,
    ) -> Operation<'_> {
        let path = format!("{}{path}", self.prefix);
        self.add_undocumented(method.clone(), &path, handler);

        let names = path.split(['{', '}']).skip(1).step_by(2);
        let mut parameters: Vec<_> =
            names.map(|name| parameter(name, "path", true, &json!({"type": "string"}))).collect();
        if matches!(self.prefix, "/v1/agents" | "/v1/webhooks") {
            parameters.push(parameter(
                "X-Naive-User-Id",
                "header",
                false,
                &json!({"type": "string"}),
            ));
        }
        let refusal = json!({"description": "A refusal", "content": as_json(self.answers.subschema_for::<Envelope>())});
        let description = &mut self.paths[path][method.as_str().to_lowercase()];
        *description = json!({"summary": summary, "parameters": parameters, "responses": {"4XX": refusal, "5XX": refusal}});
        Operation { description, answers: &mut self.answers }
    }

    pub fn add_undocumented<T: 'static>(
        &mut self,
        method: Method,
        path: &str,
        handler: impl Handler<T, Arc<App>>,
    ) {
        let filter = MethodFilter::try_from(method).expect("routes use standard methods");
        self.router = std::mem::take(&mut self.router).route(path, on(filter, handler));
    }

    pub fn into_router(mut self) -> Router<Arc<App>> {
        let document = json!({
            "openapi": "3.1.0",
            "info": {"title": "The Naive agents API, as agents-reference serves it", "version": env!("CARGO_PKG_VERSION")},
            "security": [{"key": []}],
            "paths": self.paths,
            "components": {
                "schemas": self.answers.take_definitions(true),
                "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
            },
        });
        let document = Bytes::from(document.to_string());
        self.router
            .route("/openapi.json", get(async || ([(CONTENT_TYPE, "application/json")], document)))
            .fallback(async || Refusal::not_found("route"))
            .method_not_allowed_fallback(async || {
                Refusal::new(Code::MethodNotAllowed, "This route does not take that method")
            })
    }
}

impl Operation<'_> {
    pub fn query<Query: JsonSchema + 'static>(self) -> Self {
        let schema = request_schema::<Query>();
        let fields = schema["properties"].as_object().into_iter().flatten();
        if let Some(parameters) = self.description["parameters"].as_array_mut() {
            parameters.extend(fields.map(|(name, schema)| parameter(name, "query", false, schema)));
        }
        self
    }

    pub fn body<Body: JsonSchema + 'static>(self) -> Self {
        self.description["requestBody"] =
            json!({"required": true, "content": as_json(request_schema::<Body>())});
        self
    }

    pub fn answers<Answer: JsonSchema>(self, status: u16) -> Self {
        let content = as_json(self.answers.subschema_for::<Answer>());
        self.description["responses"][status.to_string()] =
            json!({"description": "Success", "content": content});
        self
    }

    pub fn or_streams(self) -> Self {
        let success = &mut self.description["responses"]["200"];
        success["description"] =
            json!("Success; a stream if the request accepts `text/event-stream`");
        success["content"]["text/event-stream"] = json!({"schema": {"type": "string"}});
        self
    }

    pub fn needs_no_key(self) -> Self {
        self.description["security"] = json!([]);
        self
    }
}

fn parameter(name: &str, place: &str, required: bool, schema: &Value) -> Value {
    json!({"name": name, "in": place, "required": required, "schema": schema})
}

fn as_json(schema: impl serde::Serialize) -> Value {
    json!({"application/json": {"schema": schema}})
}
