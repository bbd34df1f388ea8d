//! Minting, listing and revoking an agent's hooks.

use super::hook::{Board, Hook, UNROUTABLE, delivering, mint, numbered_body, on_the_short_board};
use crate::checks::prelude::*;
use crate::checks::scenarios::{POPULATED_AGENT, SHORT_BOARD};

const RECEIVER: &str = "/webhooks/hooks/";

pub fn checks() -> Vec<Check> {
    vec![
        Check::new(
            "hooks/create/record",
            "A new hook comes back bare, with its URL and its secret",
            ["HOOK-1"],
            record,
        )
        .agents(0)
        .uses(&SHORT_BOARD),
        Check::new(
            "hooks/create/routable",
            "A hook's URL leads to the receiver",
            ["HOOK-1"],
            routable,
        )
        .recognises(UNROUTABLE)
        .risky_tasks(1)
        .at_once(1, 1)
        .agents(0)
        .uses(&SHORT_BOARD),
        Check::new(
            "hooks/create/no-ingress",
            "With no ingress, no hook is minted",
            ["HOOK-1"],
            no_ingress,
        )
        .uses(&POPULATED_AGENT)
        .does_more_with(&[Need::Control], 0)
        .requests(0),
        Check::new(
            "hooks/list",
            "The list of hooks says that a secret is set, and does not show it",
            ["HOOK-2"],
            list,
        )
        .agents(0)
        .uses(&SHORT_BOARD),
        on_the_short_board(Check::new(
            "hooks/revoke/twice",
            "Revoking a hook again is 404",
            ["HOOK-6"],
            revoke_twice,
        )),
        delivering(
            Check::new(
                "hooks/revoke/like-unknown",
                "A revoked slug gets the 404 of an unknown one",
                ["HOOK-6"],
                revoked,
            ),
            2,
        ),
    ]
}

async fn record(cx: Cx) -> Checked {
    let agent = cx.shared_agent(&SHORT_BOARD)?;

    let reply = mint(&agent).await?;

    cx.expect_reply(&reply).has_status(201).or_stop()?;
    cx.expect(reply.at("agent_id")).is(agent.id());
    for field in ["id", "subscription_id", "url", "secret", "created_at"] {
        cx.expect(reply.at(field)).is_set();
    }
    Ok(())
}

async fn routable(cx: Cx) -> Checked {
    let hook = Hook::shared(&cx).await?;
    let folder =
        hook.url.rsplit_once('/').map(|(folder, _)| format!("{folder}/")).unwrap_or_default();

    let reply = hook.deliver(&cx, &numbered_body().0).await?;

    let is_dead = folder.ends_with("/wh/") && reply.status == 404;
    cx.measure(UNROUTABLE, &format!("a signed delivery to {folder}<slug>"), reply.status);
    cx.expect(hook.minted.record("webhook").at("url"))
        .to_be(format!("a URL that ends in {RECEIVER}<slug>"), folder.ends_with(RECEIVER))
        .in_steps(&hook.minted.record("webhook").at("url"), Comparison::Mentions(RECEIVER.into()))
        .defect(UNROUTABLE, is_dead);
    cx.expect_reply(&reply).succeeds().defect(UNROUTABLE, is_dead);
    Ok(())
}

async fn no_ingress(cx: Cx) -> Checked {
    if cx.has(Need::Control) {
        cx.set_conditions(json!({"ingress": false})).await?;
    } else if cx.shared(&POPULATED_AGENT)?.hook_id.is_some() {
        return Err(Stop::lacks(
            Capability::ControlRoutes,
            "needs the control routes: the deployment has a webhook ingress",
        ));
    }
    let agent = cx.paused_agent(json!({})).await?;

    let reply = agent.create_webhook("conformance").await?;

    cx.expect_reply(&reply).is_refused(Refusal::status(501).code("feature_not_configured"));
    cx.expect(agent.webhooks().read().await?.at("webhooks")).is(json!([]));
    Ok(())
}

async fn list(cx: Cx) -> Checked {
    let hook = Hook::shared(&cx).await?;

    let listed = hook.agent.webhooks().read().await?.at("webhooks");

    let mut row = json!({"secret_set": true, "active": true});
    for field in ["id", "agent_id", "subscription_id", "url"] {
        row[field] = hook.minted.record("webhook").at(field).into();
    }
    let ours = listed.list()?.into_iter().find(|row| row.at("id").is(&*hook.id));
    let ours = ours.unwrap_or_else(|| listed.derive("the hook's row", Value::Null));
    cx.expect(&ours).includes(row);
    cx.expect(&ours).has_fields(&["last_event_at"]);
    cx.expect(&listed).omits("free of the secret", &hook.secret);
    Ok(())
}

async fn revoke_twice(cx: Cx) -> Checked {
    let hook = Hook::on(cx.shared_agent(&SHORT_BOARD)?).await?;
    let revoke = hook.agent.delete_webhook(&hook.id);

    cx.expect_reply(&revoke.clone().await?).succeeds();
    cx.expect_reply(&revoke.await?).is_refused(Refusal::status(404));
    Ok(())
}

async fn revoked(cx: Cx) -> Checked {
    let (hook, (late, number)) = (Hook::on(cx.shared_agent(&SHORT_BOARD)?).await?, numbered_body());
    // The control: the URL works until it is revoked.
    hook.deliver(&cx, &numbered_body().0).await?.success()?;
    hook.agent.delete_webhook(&hook.id).read().await?;
    // It has the shape of a real slug.
    let stem = &hook.url[..hook.url.floor_char_boundary(hook.url.len().saturating_sub(8))];
    let unknown_url = format!("{stem}{:08x}", rand::random::<u32>());

    let revoked = cx.client().deliver(&hook.url, &hook.secret, late.clone())?.repeatable().await?;
    let unknown = cx.client().deliver(&unknown_url, &hook.secret, late)?.repeatable().await?;

    cx.expect_reply(&revoked).is_refused(Refusal::status(404));
    cx.expect_reply(&unknown).is_refused(Refusal::status(404));
    cx.expect(revoked.at("error.code")).is_same_as(&unknown.at("error.code"));
    Board::of(&hook.agent).await?.expect_tasks(&cx, &number, 0);
    Ok(())
}
