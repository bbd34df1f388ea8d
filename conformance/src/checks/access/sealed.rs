//! A key that is sealed to one child project.

use crate::checks::listing::expect_listed;
use crate::checks::prelude::*;

pub fn checks() -> Vec<Check> {
    let checks = [
        Check::new(
            "access/sealed/acts-as-its-project",
            "A sealed key acts as its child project on every mount",
            ["AUTH-8"],
            acts_as_it,
        ),
        Check::new(
            "access/sealed/own-subject",
            "For a sealed key, `default` and `me` are its child project",
            ["AUTH-5"],
            own_subject,
        ),
        Check::new(
            "access/sealed/other-in-path",
            "A sealed key cannot name another child project in the path",
            ["AUTH-8"],
            other_in_path,
        )
        .recognises("sealed-key-borrows-subject"),
        Check::new(
            "access/sealed/other-in-header",
            "A sealed key cannot name another child project in the header",
            ["AUTH-8"],
            other_in_header,
        ),
        Check::new(
            "access/sealed/foreign-agent",
            "A sealed key does not find another child project's agent",
            ["AUTH-6"],
            foreign_agent,
        ),
    ];
    checks.map(|check| check.needs(Need::Control)).into()
}

async fn acts_as_it(cx: Cx) -> Checked {
    let sealed = cx.sealed_client().await?;

    let reply = sealed.create_agent(cx.agent_body(json!({}))).await?;

    cx.expect_reply(&reply).has_status(201).or_stop()?;
    let made = [reply.record("agent")];
    cx.expect(made[0].at("tenant_user_id")).is(cx.user_id());
    for client in [sealed.for_user(cx.user_id()), sealed.for_user_by_header(cx.user_id()), sealed] {
        expect_listed(&cx, client.list_agents(), &made).await?;
    }
    Ok(())
}

async fn own_subject(cx: Cx) -> Checked {
    let (sealed, agent) = (cx.sealed_client().await?, cx.agent(json!({})).await?);
    for word in ["default", "me"] {
        cx.expect_reply(&sealed.for_user(word).agent(agent.id()).get().await?).succeeds();
    }
    Ok(())
}

/// A key sealed to the check's child project, and an agent in a second one, with that project's id.
async fn neighbours(cx: &Cx) -> Result<(Client, String, Agent), Stop> {
    let other = cx.another_project().await?;
    Ok((cx.sealed_client().await?, other.user_id().to_owned(), other.agent(json!({})).await?))
}

fn expect_mismatch(cx: &Cx, reply: &Reply) -> Judged {
    let mismatch = "key_subject_mismatch";
    let refusal = Refusal::status(403);
    let is_the_reason = reply.at("error.details.reason").is(mismatch);
    cx.expect_reply(reply).is_refused(if is_the_reason { refusal } else { refusal.code(mismatch) })
}

async fn other_in_path(cx: Cx) -> Checked {
    let (sealed, other_id, their_agent) = neighbours(&cx).await?;

    let reply = sealed.for_user(&other_id).list_agents().await?;

    let borrowed = reply.is_success() && reply.json().mentions(their_agent.id());
    let outcome = if borrowed { ", with that project's agents" } else { "" };
    cx.measure(
        "sealed-key-borrows-subject",
        "another child project in the path",
        format!("{}{outcome}", reply.status),
    );
    expect_mismatch(&cx, &reply).defect("sealed-key-borrows-subject", borrowed);
    Ok(())
}

async fn other_in_header(cx: Cx) -> Checked {
    let (sealed, other_id, _) = neighbours(&cx).await?;
    expect_mismatch(&cx, &sealed.for_user_by_header(&other_id).list_agents().await?);
    Ok(())
}

async fn foreign_agent(cx: Cx) -> Checked {
    let (sealed, _, their_agent) = neighbours(&cx).await?;
    cx.expect_reply(&sealed.agent(their_agent.id()).get().await?).is_refused(Refusal::not_found());
    Ok(())
}
