//! The HTTP interface.

mod access;
mod app;
mod call_rate;
mod openapi;
mod resources;
mod routes;
mod wire;

use std::sync::Arc;

pub use self::app::App;
pub use self::call_rate::CallRateLimiter;

pub fn router(app: App) -> axum::Router {
    let mut routes = routes::Routes::default();
    resources::add_public(&mut routes);
    if app.has_control_routes {
        resources::add_control(&mut routes);
    }
    let envelope = axum::middleware::from_fn_with_state(app.defects, wire::envelope);
    routes.into_router().layer(envelope).with_state(Arc::new(app))
}
