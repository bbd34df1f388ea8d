//! Child projects, which the API calls users.

use crate::checks::listing::expect_among;
use crate::checks::prelude::*;

const FIELDS: [&str; 8] =
    ["id", "external_id", "email", "label", "status", "account_kit_id", "is_default", "created_at"];

pub fn checks() -> Vec<Check> {
    let checks = [
        Check::new(
            "access/users/create",
            "A new child project comes back bare, with what was sent",
            ["AUTH-9"],
            create,
        ),
        Check::new(
            "access/users/optional-fields",
            "No field of a new child project is required",
            ["AUTH-9"],
            optional_fields,
        ),
        Check::new(
            "access/users/duplicate",
            "An `external_id` cannot be used twice",
            ["AUTH-9"],
            duplicate,
        ),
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
            update,
        ),
        Check::new("access/users/delete", "A child project can be deleted", ["AUTH-9"], delete),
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
    let shown = cx.user_body(json!({"email": format!("{}@example.com", cx.unique_name())}))?;

    let reply = cx
        .client()
        .create_user(merged(shown.clone(), json!({"metadata": {"plan": "trial"}})))
        .await?;

    cx.expect_reply(&reply).succeeds().or_stop()?;
    cx.expect(reply.json()).has_fields(&FIELDS);
    cx.expect(reply.json()).includes(merged(shown, json!({"is_default": false})));
    Ok(())
}

/// Each body keeps one field that carries the run's id, so that `cleanup` can find what it made.
async fn optional_fields(cx: Cx) -> Checked {
    for body in [json!({"label": cx.unique_name()}), json!({"external_id": cx.unique_name()})] {
        cx.expect_reply(&cx.client().create_user(body).await?).succeeds();
    }
    Ok(())
}

async fn duplicate(cx: Cx) -> Checked {
    let create = cx.client().create_user(cx.user_body(json!({}))?);
    create.clone().read().await?;

    cx.expect_reply(&create.await?).is_refused(Refusal::any().code("duplicate_record"));
    Ok(())
}

async fn list(cx: Cx) -> Checked {
    let users = cx.client().users().await?.success()?.at("users");
    cx.expect(&users).to_be("an array", users.value().is_array()).or_stop()?;
    expect_among(&cx, cx.client().users(), json!({"id": cx.user_id()})).await
}

async fn update(cx: Cx) -> Checked {
    let (project, label) = (cx.another_project().await?, cx.unique_name());

    let reply = cx.client().update_user(project.user_id(), json!({"label": label})).await?;

    cx.expect_reply(&reply).succeeds().or_stop()?;
    let user = cx.client().user(project.user_id()).read().await?;
    cx.expect(user).includes(json!({"id": project.user_id(), "label": label}));
    Ok(())
}

async fn delete(cx: Cx) -> Checked {
    let before = cx.client().create_user(cx.user_body(json!({}))?).read().await?;

    cx.expect_reply(&cx.client().delete_user(before.id()?).await?).succeeds().or_stop()?;

    // The record may stay, if its status says that it was deleted.
    let after = cx.client().user(before.id()?).await?;
    if !after.is_success() || after.record("user").at("status").is(before.at("status")) {
        cx.expect_reply(&after).is_refused(Refusal::not_found());
    }
    Ok(())
}

async fn malformed_id(cx: Cx) -> Checked {
    let reply = cx.client().user("not-a-uuid").await?;
    let refusal = if reply.status == 400 { Refusal::status(400) } else { Refusal::not_found() };
    cx.expect_reply(&reply).is_refused(refusal);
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
