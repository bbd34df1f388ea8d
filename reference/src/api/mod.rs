//! The HTTP interface.

mod access;
mod app;
mod call_rate;
mod company_rate;
mod cors;
mod docs_page;
mod event_schema;
mod large_bodies;
mod openapi;
mod resources;
mod routes;
mod wire;

use std::sync::Arc;

use axum::middleware::from_fn_with_state;

pub use self::app::App;
pub use self::call_rate::CallRateLimiter;
pub use self::cors::CorsOrigin;
pub use self::large_bodies::LargeBodies;
pub use self::wire::{StreamRoom, is_event_stream};

pub fn router(app: App) -> axum::Router {
    let mut routes = routes::Routes::default();
    resources::add_public(&mut routes);
    if app.has_control_routes {
        routes.add_group("Control", resources::add_control);
    }
    let (app, mut router) = (Arc::new(app), routes.into_router());
    if let Some(rate) = app.call_rate {
        router = router.layer(from_fn_with_state((app.clone(), rate), company_rate::limit));
    }
    router = router.layer(from_fn_with_state(app.defects, wire::envelope));
    // Outermost, so that refusals can be read too, and a preflight is not counted as a call.
    if !app.cors_origins.is_empty() {
        let rate_headers = company_rate::RATE_HEADERS.map(|(name, _)| name);
        router = router.layer(cors::layer(&app.cors_origins, rate_headers));
    }
    router.with_state(app)
}
