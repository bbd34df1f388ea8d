//! No route answers without a key that the deployment knows.

use super::routes::{ROUTES, Route};
use crate::checks::prelude::*;
use crate::steps::variables::WRONG_KEY;

pub fn checks() -> Vec<Check> {
    let claim = "refuses a missing or unknown key";
    let routes = ROUTES.iter().map(|route| route.check("key", claim, "AUTH-1", agents_route));
    let title =
        "The routes of child projects, kits and subscriptions refuse a missing or unknown key";
    let platform = Check::new("access/key/platform", title, ["AUTH-1"], platform_routes);
    routes.chain([platform.agents(0)]).collect()
}

fn strangers(client: &Client) -> [Client; 2] {
    [client.without_key(), client.with_key(WRONG_KEY)]
}

/// The status is not documented. These say that the key was let in, and something else stopped the request.
fn expect_turned_away(cx: &Cx, reply: &Reply) {
    let got_in = matches!(reply.code(), Some("task_not_replyable" | "agent_not_configured"));
    cx.expect_reply(reply).is_refused(if got_in { Refusal::status(401) } else { Refusal::any() });
}

async fn agents_route(cx: Cx, route: &'static Route) -> Checked {
    let populated = route.subjects_to_keep(&cx).await?;
    let [keyless, unknown] = strangers(&cx.client_for(&populated.agent));

    // One on each mount, to spare a rate limit.
    for client in route.ways(&cx, [keyless, unknown.for_user_by_header(populated.agent.user_id())])
    {
        let call = route.call(&cx, &client, &populated);
        expect_turned_away(&cx, &call.clone().await?);
        if matches!(route.name, "list-events" | "send-task") {
            expect_turned_away(
                &cx,
                call.header("accept", "text/event-stream").stream_or_refusal().await?.reply(),
            );
        }
    }
    Ok(())
}

async fn platform_routes(cx: Cx) -> Checked {
    for client in strangers(cx.client()) {
        for call in
            [client.users(), client.user(cx.user_id()), client.kits(), client.subscriptions()]
        {
            expect_turned_away(&cx, &call.await?);
        }
    }
    Ok(())
}
