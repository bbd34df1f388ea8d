//! The two mounts, and how a request names its child project.

use super::routes::{ROUTES, Route, is_denied_by_kit};
use crate::checks::listing::expect_listed;
use crate::checks::prelude::*;

pub fn checks() -> Vec<Check> {
    let claim = "is served on both mounts";
    let routes = ROUTES.iter().map(|route| route.check("mounts", claim, "AUTH-2", both_mounts));
    let subjects = [
        Check::new(
            "access/subject/header",
            "`X-Naive-User-Id` selects the same child project as the path",
            ["AUTH-2"],
            header_selects,
        )
        .needs(Need::OwnProject),
        Check::new(
            "access/subject/required",
            "An agent cannot be created without a child project",
            ["AUTH-3"],
            required,
        )
        .needs(Need::CompanyKey),
        Check::new("access/subject/default", "`default` stands for a user id", ["AUTH-5"], |cx| {
            own_subject(cx, "default")
        })
        .agents(0),
        Check::new("access/subject/me", "`me` stands for a user id", ["AUTH-5"], |cx| {
            own_subject(cx, "me")
        })
        .agents(0),
    ];
    routes.chain(subjects).collect()
}

async fn both_mounts(cx: Cx, route: &'static Route) -> Checked {
    // The rest of a run goes by the path, so a live deployment is spared that request.
    let mounts = [Client::for_user_by_header, Client::for_user];
    for mount in &mounts[..if cx.capabilities().is_live() { 1 } else { 2 }] {
        let populated = route.subjects(&cx).await?;
        let client = mount(cx.client(), populated.agent.user_id());
        route.expect_served(&cx, &cx.with_room(route.call(&cx, &client, &populated)).await?);
    }
    Ok(())
}

async fn header_selects(cx: Cx) -> Checked {
    let by_header = cx.client().for_user_by_header(cx.user_id());

    let made = by_header.create_agent(cx.agent_body(json!({}))).read().await?;

    cx.expect(made.at("tenant_user_id")).is(cx.user_id());
    let both = [made, cx.agent(json!({})).await?.created];
    let counted = cx.client().status().read().await?.at("by_status");
    cx.expect(by_header.status().read().await?.at("by_status")).is_same_as(&counted);
    // The run has agents in another child project, so a listing that ignores the header is longer.
    expect_listed(&cx, by_header.list_agents(), &both).await?;
    expect_listed(&cx, cx.client().list_agents(), &both).await
}

async fn required(cx: Cx) -> Checked {
    let body = cx.agent_body(json!({}));

    let reply = cx.client().for_company().create_agent(body.clone()).await?;

    cx.expect_reply(&reply).is_refused(Refusal::status(400).code("invalid_input"));
    // The control: nothing else is wrong with the body.
    cx.client().create_agent(body).read().await?;
    Ok(())
}

/// It only reads, since a company key's own subject is not the run's. A sealed key's is judged with the other rules for one.
async fn own_subject(cx: Cx, word: &'static str) -> Checked {
    let reply = cx.client().for_user(word).status().await?;
    if is_denied_by_kit(&reply) {
        return Err(Stop::skip("the kit of the key's own subject denies agents"));
    }
    cx.expect_reply(&reply).succeeds();
    Ok(())
}
