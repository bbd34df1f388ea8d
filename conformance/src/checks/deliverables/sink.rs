//! Uploads and downloads, with a storage sink and without.

use sha2::{Digest, Sha256};

use super::setup::{artifact, shared_task, upload, with_fresh_task};
use crate::checks::prelude::*;
use crate::checks::scenarios::{PAUSED_AGENT, manifest, upload_request};

pub fn checks() -> Vec<Check> {
    let with_a_sink = [
        Check::new(
            "deliverables/upload/grant",
            "An upload is granted for an hour",
            ["DELIV-5"],
            grant,
        ),
        Check::new(
            "deliverables/upload/round-trip",
            "What is uploaded comes back byte for byte",
            ["DELIV-5"],
            round_trip,
        ),
        Check::new(
            "deliverables/download/fresh-url",
            "Each read gives a new URL, and each works without a key",
            ["DELIV-6"],
            fresh_url,
        ),
    ];
    let [expires, without_a_sink @ ..] = [
        Check::new(
            "deliverables/download/expires",
            "A download URL stops working once its time is up",
            ["DELIV-6"],
            expires,
        ),
        Check::new(
            "deliverables/no-sink/upload",
            "With no sink, an upload has no URL and is no error",
            ["DELIV-7"],
            no_upload,
        ),
        Check::new(
            "deliverables/no-sink/content",
            "With no sink, `content` holds the whole artifact",
            ["DELIV-7"],
            whole_content,
        ),
        Check::new(
            "deliverables/no-sink/storage-tool",
            "With no sink, `storage` is `not_configured`",
            ["DELIV-7"],
            storage_tool,
        ),
    ];
    let without_a_sink = without_a_sink
        .map(|check| check.uses(&PAUSED_AGENT).does_more_with(&[Need::Control], 0).requests(0));
    with_a_sink
        .map(with_fresh_task)
        .into_iter()
        .chain([expires.needs(Need::Control)])
        .chain(without_a_sink)
        .collect()
}

/// The answer to asking for an upload of 82,311 bytes.
async fn granted(cx: &Cx) -> Result<Reply, Stop> {
    let call = cx.shared_agent(&PAUSED_AGENT)?.create_deliverable_upload(upload_request(82_311));
    cx.once("the grant of an upload", async { Ok(call.await?) }).await
}

async fn grant(cx: Cx) -> Checked {
    let reply = granted(&cx).await?;

    cx.expect_reply(&reply).has_status(201).or_stop()?;
    cx.expect(reply.json()).has_fields(&["storage_key", "upload_url"]);
    if !reply.at("upload_url").value().is_null() {
        cx.expect(reply.at("storage_key")).is_set();
        cx.expect(reply.json()).includes(json!({"bytes": 82_311, "expires_in": 3_600}));
    }
    Ok(())
}

/// Expects the `download_url` of this reading to give the [`artifact`]. The request carries no key.
async fn expect_download(cx: &Cx, read: &Observed) -> Checked {
    let url = read.at("download_url");
    cx.expect(&url).is_set().or_stop()?;
    let reply = cx.client().follow(Method::GET, url.text()?)?.await?;
    cx.expect_reply(&reply).succeeds().or_stop()?;
    let digest = |bytes: &[u8]| {
        format!("{} bytes, SHA-256 {}", bytes.len(), hex::encode(Sha256::digest(bytes)))
    };
    cx.expect(reply.derive("the download", digest(&reply.body))).is(digest(&artifact()));
    Ok(())
}

/// The sink's answer to the [`artifact`], and the id of its deliverable if that was a success.
async fn shared_file(cx: &Cx) -> Result<(Agent, Reply, Option<String>), Stop> {
    let (agent, task_id) = shared_task(cx).await?;
    let storing = async {
        let (changes, stored) = upload(cx, &agent).await?;
        if !stored.is_success() {
            return Ok((stored, None));
        }
        let made = agent.create_deliverable(manifest(&task_id, changes)).read().await?;
        Ok((stored, Some(made.id()?.to_owned())))
    };
    let (stored, id) = cx.once(&format!("a file of {}", agent.id()), storing).await?;
    Ok((agent, stored, id))
}

async fn round_trip(cx: Cx) -> Checked {
    let (agent, stored, id) = shared_file(&cx).await?;
    cx.expect_reply(&stored).succeeds().or_stop()?;
    expect_download(&cx, &agent.deliverable(&id.unwrap_or_default()).read().await?).await
}

async fn fresh_url(cx: Cx) -> Checked {
    let (agent, stored, id) = shared_file(&cx).await?;
    stored.success()?;
    let read = agent.deliverable(&id.unwrap_or_default());

    let first = read.clone().read().await?;
    // A URL that is signed to the second changes only with the next one.
    let is_new = |later: &Observed| !later.at("download_url").is(first.at("download_url"));
    let second = cx.read_eventually(read, is_new).await?;

    cx.expect(second.at("download_url"))
        .to_be("another URL than on the first read", is_new(&second));
    expect_download(&cx, &second).await?;
    expect_download(&cx, &first).await
}

/// The control routes shorten the hour to a second.
async fn expires(cx: Cx) -> Checked {
    let agent = cx.paused_agent(json!({})).await?;
    let (task, (changes, stored)) = (agent.hold(json!({})).await?, upload(&cx, &agent).await?);
    stored.success()?;
    let read = agent
        .deliverable(agent.create_deliverable(manifest(task.id()?, changes)).read().await?.id()?);
    let lasting = read.clone().read().await?;
    cx.set_conditions(json!({"url_lifetime_s": 1})).await?;
    let download =
        cx.client().follow(Method::GET, read.read().await?.at("download_url").text()?)?;

    let mut wait = cx.wait("").at_most(cx.lag() * 3);
    while download.clone().await?.is_success() && wait.tick().await.is_ok() {}

    cx.expect_reply(&download.await?).is_refused(Refusal::any());
    // The control: the file is still there, for a URL whose time is not up.
    expect_download(&cx, &lasting).await
}

async fn sinkless_agent(cx: &Cx) -> Result<Agent, Stop> {
    if cx.has(Need::Control) {
        cx.set_conditions(json!({"sink": false})).await?;
    } else if granted(cx).await?.at("upload_url").text().is_ok() {
        return Err(Stop::lacks(
            Capability::ControlRoutes,
            "needs the control routes: the deployment has a storage sink",
        ));
    }
    cx.paused_agent(json!({"tools": {"storage": true}})).await
}

async fn no_upload(cx: Cx) -> Checked {
    let reply = sinkless_agent(&cx).await?.create_deliverable_upload(upload_request(1)).await?;
    cx.expect_reply(&reply).succeeds().or_stop()?;
    cx.expect(reply.at("upload_url")).is_null();
    Ok(())
}

async fn whole_content(cx: Cx) -> Checked {
    let agent = sinkless_agent(&cx).await?;
    let text = "0123456789".repeat(25_000);
    let body = manifest(agent.hold(json!({})).await?.id()?, json!({"text": text}));

    let reply = agent.create_deliverable(body).await?;

    cx.expect_reply(&reply).has_status(201).or_stop()?;
    let read = agent.deliverable(reply.record("deliverable").id()?).read().await?;
    cx.expect(read.at("download_url")).is_null();
    cx.expect(read.at("content")).to_be("all 250,000 characters", read.at("content").is(text));
    Ok(())
}

async fn storage_tool(cx: Cx) -> Checked {
    let agent = sinkless_agent(&cx).await?;
    let unavailable =
        json!({"requested": true, "effective": false, "unavailable_reason": "not_configured"});
    for record in [&agent.created, &agent.pause().await?, &agent.get().read().await?] {
        cx.expect(record.at("tools.storage")).includes(unavailable.clone());
    }
    Ok(())
}
