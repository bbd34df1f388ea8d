//! Child projects, which the API calls users.

use std::ops::Range;

use crate::checks::listing::expect_among;
use crate::checks::prelude::*;

const FIELDS: [&str; 8] =
    ["id", "external_id", "email", "label", "status", "account_kit_id", "is_default", "created_at"];

/// A child project with every field, and the answers to what is done to it. Each stays for ever, so checks share them.
struct FullUser {
    /// What it should show.
    sent: Value,
    created: Reply,
    /// None if it was not made.
    later: Option<LaterAnswers>,
}

struct LaterAnswers {
    duplicate: Reply,
    /// Each change, its answer, and the record afterwards: a new label, a suspension, and its end.
    changes: Vec<(Value, Reply, Observed)>,
}

static FULL_USER: Scenario<FullUser> = Scenario::recording("full-user", NO_AGENTS, |project| {
    Box::pin(async move {
        let client = project.client();
        let sent = project
            .user_body(json!({"email": format!("{}@example.com", project.unique_name())}))?;
        let body = merged(sent.clone(), json!({"metadata": {"plan": "trial"}}));
        let created = client.create_user(body).await?;
        let Ok(id) = created.record("user").id().map(str::to_owned) else {
            return Ok(FullUser { sent, created, later: None });
        };
        let duplicate = client
            .create_user(project.user_body(json!({"external_id": sent["external_id"]}))?)
            .await?;
        let mut changes = Vec::new();
        for change in [
            json!({"label": project.unique_name()}),
            json!({"status": "suspended"}),
            json!({"status": "active"}),
        ] {
            let reply = client.update_user(&id, change.clone()).await?;
            changes.push((change, reply, client.user(&id).await?.record("user")));
        }
        Ok(FullUser { sent, created, later: Some(LaterAnswers { duplicate, changes }) })
    })
});

/// Two with one field each, which carries the run's id so that `cleanup` can find them.
struct BareUsers {
    created: Vec<Reply>,
    /// The answers to deleting the first that was made, and to reading it then.
    deletion: Option<[Reply; 2]>,
}

static BARE_USERS: Scenario<BareUsers> = Scenario::recording("bare-users", NO_AGENTS, |project| {
    Box::pin(async move {
        let (client, mut created, mut deletion) = (project.client(), Vec::new(), None);
        for field in ["label", "external_id"] {
            created.push(client.create_user(json!({field: project.unique_name()})).await?);
        }
        if let Some(user) =
            created.iter().find(|reply| reply.is_success()).map(|reply| reply.record("user"))
        {
            deletion =
                Some([client.delete_user(user.id()?).await?, client.user(user.id()?).await?]);
        }
        Ok(BareUsers { created, deletion })
    })
});

const NO_AGENTS: Requirements = Requirements::LIGHT.agents(0).needing(Need::CompanyKey);

pub fn checks() -> Vec<Check> {
    let checks = [
        Check::new(
            "access/users/create",
            "A new child project comes back bare, with what was sent",
            ["AUTH-9"],
            create,
        )
        .uses(&FULL_USER),
        Check::new(
            "access/users/optional-fields",
            "No field of a new child project is required",
            ["AUTH-9"],
            optional_fields,
        )
        .uses(&BARE_USERS),
        Check::new(
            "access/users/duplicate",
            "An `external_id` cannot be used twice",
            ["AUTH-9"],
            duplicate,
        )
        .uses(&FULL_USER),
        Check::new(
            "access/users/list",
            "Child projects are listed under `users`",
            ["AUTH-9"],
            list,
        ),
        Check::new(
            "access/users/update",
            "A child project can be changed and read",
            ["AUTH-9"],
            |cx| changed(cx, 0..1),
        )
        .uses(&FULL_USER),
        Check::new(
            "access/users/status",
            "A child project can be suspended and made active again",
            ["AUTH-9"],
            |cx| changed(cx, 1..3),
        )
        .uses(&FULL_USER),
        Check::new(
            "access/users/delete",
            "Deleting a child project suspends it",
            ["AUTH-9"],
            delete,
        )
        .uses(&BARE_USERS),
        Check::new(
            "access/users/malformed-id",
            "A malformed id names no child project",
            ["AUTH-9"],
            malformed_id,
        ),
        Check::new(
            "access/users/default-exists",
            "There is a default user",
            ["AUTH-9"],
            |cx| async move {
                expect_among(&cx, cx.client().users(), json!({"is_default": true})).await
            },
        ),
        // Where this is broken, the check deletes what is not the run's. So it keeps to deployments made for testing.
        Check::new(
            "access/users/default-stays",
            "The default user cannot be deleted",
            ["AUTH-9"],
            default_stays,
        )
        .needs(Need::Control)
        .extended(),
    ];
    checks.map(|check| check.needs(Need::CompanyKey).agents(0)).into()
}

async fn create(cx: Cx) -> Checked {
    let FullUser { sent, created, .. } = &*cx.shared(&FULL_USER)?;

    cx.expect_reply(created).succeeds().or_stop()?;
    cx.expect(created.json()).has_fields(&FIELDS);
    cx.expect(created.json()).includes(merged(sent.clone(), json!({"is_default": false})));
    Ok(())
}

async fn optional_fields(cx: Cx) -> Checked {
    for reply in &cx.shared(&BARE_USERS)?.created {
        cx.expect_reply(reply).succeeds();
    }
    Ok(())
}

fn unmade() -> Stop {
    Stop::error("set-up failed: no child project could be made")
}

async fn duplicate(cx: Cx) -> Checked {
    let user = cx.shared(&FULL_USER)?;
    cx.expect_reply(&user.later.as_ref().ok_or_else(unmade)?.duplicate)
        .is_refused(Refusal::any().code("duplicate_record"));
    Ok(())
}

async fn list(cx: Cx) -> Checked {
    let users = cx.client().users().await?.success()?.at("users");
    cx.expect(&users).to_be("an array", users.value().is_array()).or_stop()?;
    expect_among(&cx, cx.client().users(), json!({"id": cx.user_id()})).await
}

async fn changed(cx: Cx, which: Range<usize>) -> Checked {
    let user = cx.shared(&FULL_USER)?;
    for (change, reply, record) in &user.later.as_ref().ok_or_else(unmade)?.changes[which] {
        cx.expect_reply(reply).succeeds().or_stop()?;
        cx.expect(record)
            .includes(merged(change.clone(), json!({"id": user.created.record("user").id()?})));
    }
    Ok(())
}

async fn delete(cx: Cx) -> Checked {
    let users = cx.shared(&BARE_USERS)?;
    let [deleted, read] = users.deletion.as_ref().ok_or_else(unmade)?;

    cx.expect_reply(deleted).succeeds().or_stop()?;
    // No page says that a suspended one can still be read.
    if read.is_success() {
        cx.expect(read.record("user").at("status")).is("suspended");
    } else {
        cx.expect_reply(read).is_refused(Refusal::not_found()).among_others();
    }
    Ok(())
}

async fn malformed_id(cx: Cx) -> Checked {
    let reply = cx.client().user("not-a-uuid").await?;
    let refusal = if reply.status == 400 { Refusal::status(400) } else { Refusal::not_found() };
    cx.expect_reply(&reply).is_refused(refusal).among_others();
    Ok(())
}

async fn default_stays(cx: Cx) -> Checked {
    let users = cx.client().users().all().await?;
    let default = users.iter().find(|user| user.at("is_default").is(true));
    let id = default.ok_or(Stop::skip("no default user is listed"))?.id()?;

    cx.expect_reply(&cx.client().delete_user(id).await?).is_refused(Refusal::any());
    cx.expect_reply(&cx.client().user(id).await?).succeeds();
    Ok(())
}
