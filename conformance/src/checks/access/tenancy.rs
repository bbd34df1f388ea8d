//! An id that is not the caller's, does not exist or is malformed: the same 404 on every route.

use uuid::Uuid;

use super::routes::{ROUTES, Route, is_denied_by_kit};
use crate::checks::listing::expect_listed;
use crate::checks::prelude::*;
use crate::checks::scenarios::ROSTER;

const MALFORMED: &str = "not-a-uuid";

pub fn checks() -> Vec<Check> {
    let mut checks = Vec::new();
    for route in &ROUTES {
        if route.ids().next().is_none() {
            let user = route.check(
                "foreign-user",
                "is 404 for a malformed, unknown or foreign user id",
                "AUTH-5",
                foreign_user,
            );
            checks.push(user.needs(Need::CompanyKey));
            continue;
        }
        checks.extend([
            route.check("unknown-id", "is 404 for an id that does not exist", "AUTH-4", unknown_id),
            route
                .check(
                    "other-company",
                    "is the same 404 for another company",
                    "AUTH-4",
                    other_company,
                )
                .needs(Need::OtherKey),
            route.check("malformed-id", "is 404 for a malformed id", "AUTH-5", malformed_id),
            route
                .check(
                    "other-project",
                    "is 404 through another child project",
                    "AUTH-6",
                    other_project,
                )
                .uses(&ROSTER),
        ]);
    }
    checks.extend([
        Check::new(
            "access/isolation/listing",
            "A child project lists no agent of another",
            ["AUTH-6"],
            listing,
        )
        .agents(0)
        .uses(&ROSTER),
        Check::new(
            "access/isolation/siblings",
            "One caller reads and deletes any agent of its child project",
            ["AUTH-6"],
            siblings,
        ),
    ]);
    checks
}

async fn unknown_id(cx: Cx, route: &'static Route) -> Checked {
    expect_not_found(&cx, route, route.ids(), &Uuid::new_v4().to_string()).await
}

async fn malformed_id(cx: Cx, route: &'static Route) -> Checked {
    // A deliverable's id has a clause and a check of its own.
    expect_not_found(&cx, route, route.ids().filter(|id| *id != ":deliverable_id"), MALFORMED).await
}

/// Puts `value` in place of each of `ids` in turn.
async fn expect_not_found(
    cx: &Cx,
    route: &Route,
    ids: impl Iterator<Item = &str>,
    value: &str,
) -> Checked {
    let populated = route.subjects_in_reach(cx).await?;
    for id in ids {
        let reply =
            route.call_with(cx, &cx.client_for(&populated.agent), &populated, (id, value)).await?;
        cx.expect_reply(&reply).is_refused(Refusal::not_found());
    }
    Ok(())
}

async fn other_company(cx: Cx, route: &'static Route) -> Checked {
    let (populated, stranger) =
        (route.subjects(&cx).await?, cx.other_company()?.for_user("default"));
    let unknown =
        route.call_with(&cx, &stranger, &populated, (":id", &Uuid::new_v4().to_string())).await?;
    if is_denied_by_kit(&unknown) {
        return Err(Stop::skip("the kit of the second company's default user denies agents"));
    }

    let foreign = route.call(&cx, &stranger, &populated).await?;

    cx.expect_reply(&foreign).is_refused(Refusal::not_found()).or_stop()?;
    cx.expect_reply(&unknown).is_refused(Refusal::not_found()).or_stop()?;
    cx.expect(foreign.at("error.code")).is_same_as(&unknown.at("error.code"));
    Ok(())
}

async fn other_project(cx: Cx, route: &'static Route) -> Checked {
    let (populated, roster) = (route.subjects_to_keep(&cx).await?, cx.shared(&ROSTER)?);
    let neighbour = &roster.neighbour;

    let by_path = cx.client_for(neighbour);
    let by_header = cx.client().for_user_by_header(neighbour.user_id());

    let mut calls =
        route.ways(&cx, [&by_path, &by_header].map(|client| route.call(&cx, client, &populated)));
    if route.ids().count() > 1 {
        // Nor does an agent of their own open the way to our task, deliverable or hook.
        calls.push(route.call_with(&cx, &by_path, &populated, (":id", neighbour.id())));
    }
    for call in calls {
        cx.expect_reply(&call.await?).is_refused(Refusal::not_found());
    }
    Ok(())
}

async fn foreign_user(cx: Cx, route: &'static Route) -> Checked {
    let populated = route.subjects(&cx).await?;
    let mut clients =
        vec![cx.client().for_user(MALFORMED), cx.client().for_user(&Uuid::new_v4().to_string())];
    clients.extend(cx.other_company().map(|stranger| stranger.for_user(cx.user_id())));

    for client in clients {
        let reply = route.call(&cx, &client, &populated).await?;
        // The second company's key may be a sealed one, which is refused any user but its own.
        if !(reply.status == 403 && reply.at("error").mentions("key_subject_mismatch")) {
            cx.expect_reply(&reply).is_refused(Refusal::not_found()).among_others();
        }
    }
    Ok(())
}

async fn listing(cx: Cx) -> Checked {
    let roster = cx.shared(&ROSTER)?;
    expect_listed(&cx, cx.client_for(&roster.neighbour).list_agents(), &roster.records).await
}

async fn siblings(cx: Cx) -> Checked {
    for agent in [cx.agent(json!({})).await?, cx.agent(json!({})).await?] {
        for call in [agent.get(), agent.events(), agent.delete()] {
            cx.expect_reply(&call.await?).succeeds();
        }
    }
    Ok(())
}
