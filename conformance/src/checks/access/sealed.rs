//! A key that is sealed to one child project.

use uuid::Uuid;

use crate::checks::listing::expect_listed;
use crate::checks::prelude::*;
use crate::checks::reading::ids;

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
        )
        .needs(Need::Control),
    ];
    checks.map(|check| check.needs(Need::SealedKey).does_more_with(&[Need::Control], 0)).into()
}

/// A key that is sealed to the check's child project, on the company's mount.
async fn sealed_client(cx: &Cx) -> Result<Client, Stop> {
    if cx.has(Need::Control) {
        return cx.sealed_client().await;
    }
    // `--user-id` confines a company's key too, and that one may name any child project.
    if cx.settings().user_id.is_some() && !other_projects(cx).await?.is_empty() {
        return Err(Stop::lacks(
            Capability::SealedKey,
            "needs a sealed key: run with one in NAIVE_API_KEY",
        ));
    }
    Ok(cx.client().for_company())
}

/// The ids of the other child projects that the run's key can list.
async fn other_projects(cx: &Cx) -> Result<Vec<String>, Stop> {
    let listing = async {
        let reply = cx.client().users().await?;
        let users =
            if reply.status == 403 { Vec::new() } else { reply.success()?.rows("users")? };
        let ids = users.iter().filter_map(|user| user.id().ok());
        Ok(ids.filter(|&id| id != cx.user_id()).map(str::to_owned).collect())
    };
    cx.once("the other child projects", listing).await
}

async fn acts_as_it(cx: Cx) -> Checked {
    let sealed = sealed_client(&cx).await?;
    let reply = cx.with_room(sealed.create_agent(cx.agent_body(json!({})))).await?;
    cx.expect_reply(&reply).has_status(201).or_stop()?;
    let made = [reply.record("agent")];
    cx.expect(made[0].at("tenant_user_id")).is(cx.user_id());
    for client in [sealed.for_user(cx.user_id()), sealed.for_user_by_header(cx.user_id()), sealed] {
        if cx.has(Need::Control) {
            expect_listed(&cx, client.list_agents(), &made).await?;
            continue;
        }
        // The child project has other agents too.
        let listed = client.list_agents().all().await?;
        cx.expect(reply.derive("the listed ids", ids(&listed))).mentions(made[0].id()?);
        for agent in &listed {
            cx.expect(agent.at("tenant_user_id")).is(cx.user_id());
        }
    }
    Ok(())
}

async fn own_subject(cx: Cx) -> Checked {
    let (sealed, agent) = (sealed_client(&cx).await?, cx.agent(json!({})).await?);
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
    cx.expect_reply(reply)
        .is_refused(if is_the_reason { refusal } else { refusal.code(mismatch) })
        .among_others()
}

/// With the run's own key. It may know no other child project, and then names one that does not exist.
async fn name_another(cx: &Cx, mount: fn(&Client, &str) -> Client) -> Checked {
    let (sealed, known) = (sealed_client(cx).await?, other_projects(cx).await?.pop());
    let other_id = known.clone().unwrap_or_else(|| Uuid::new_v4().to_string());
    let reply = mount(&sealed, &other_id).status().await?;
    if known.is_none() && reply.status == 404 {
        return Err(Stop::inconclusive(
            "the key was not held to its child project before another was looked up, and no real one is known to try",
        ));
    }
    expect_mismatch(cx, &reply).or_stop()
}

async fn other_in_path(cx: Cx) -> Checked {
    if !cx.has(Need::Control) {
        return name_another(&cx, Client::for_user).await;
    }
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
    if !cx.has(Need::Control) {
        return name_another(&cx, Client::for_user_by_header).await;
    }
    let (sealed, other_id, _) = neighbours(&cx).await?;
    expect_mismatch(&cx, &sealed.for_user_by_header(&other_id).list_agents().await?);
    Ok(())
}

async fn foreign_agent(cx: Cx) -> Checked {
    let (sealed, _, their_agent) = neighbours(&cx).await?;
    cx.expect_reply(&sealed.agent(their_agent.id()).get().await?).is_refused(Refusal::not_found());
    Ok(())
}
