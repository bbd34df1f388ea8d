//! One file for each resource: its routes, the types of its requests and answers, and its handlers.

mod agent_view;
mod agents;
mod control;
mod deliverables;
mod events;
mod files;
mod health;
mod hooks;
mod kits;
mod spend;
mod status;
mod subscriptions;
mod tasks;
mod users;

pub(super) use self::control::add as add_control;
use super::routes::Routes;

pub(super) fn add_public(routes: &mut Routes) {
    for mount in ["/v1/users/{user_id}/agents", "/v1/agents"] {
        routes.prefix = mount;
        status::add(routes);
        agents::add(routes);
        tasks::add(routes);
        events::add(routes);
        deliverables::add(routes);
        spend::add(routes);
        hooks::add(routes);
    }
    for mount in ["/v1/users/{user_id}/webhooks", "/v1/webhooks"] {
        routes.prefix = mount;
        subscriptions::add(routes);
    }
    routes.prefix = "";
    users::add(routes);
    kits::add(routes);
    hooks::add_receiver(routes);
    files::add(routes);
    health::add(routes);
}
