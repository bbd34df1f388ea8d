//! Each route is declared once, for both the router and the OpenAPI document.

use std::sync::Arc;

use axum::Router;
use axum::handler::Handler;
use axum::http::Method;
use axum::http::header::CONTENT_TYPE;
use axum::routing::{MethodFilter, get, on};
use bytes::Bytes;

use super::app::App;
use super::openapi::{Document, DocumentedHandler};
use crate::domain::refusal::{Code, Refusal};

#[derive(Default)]
pub struct Routes {
    router: Router<Arc<App>>,
    document: Document,
    /// Where the routes that are added next are mounted.
    pub prefix: &'static str,
}

impl Routes {
    pub fn add<H, T: 'static, Args>(
        &mut self,
        method: Method,
        path: &str,
        handler: H,
        summary: &str,
    ) where
        H: Handler<T, Arc<App>> + DocumentedHandler<Args>,
    {
        self.document.add(&method, self.prefix, path, summary, H::describe);
        self.add_undocumented(method, path, handler);
    }

    pub fn add_undocumented<T: 'static>(
        &mut self,
        method: Method,
        path: &str,
        handler: impl Handler<T, Arc<App>>,
    ) {
        let filter = MethodFilter::try_from(method).expect("routes use standard methods");
        let path = [self.prefix, path].concat();
        self.router = std::mem::take(&mut self.router).route(&path, on(filter, handler));
    }

    pub fn into_router(self) -> Router<Arc<App>> {
        let document = Bytes::from(self.document.into_json().to_string());
        self.router
            .route("/openapi.json", get(async || ([(CONTENT_TYPE, "application/json")], document)))
            .fallback(async || Refusal::not_found("route"))
            .method_not_allowed_fallback(async || {
                Refusal::new(Code::MethodNotAllowed, "This route does not take that method")
            })
    }
}
