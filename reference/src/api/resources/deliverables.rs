//! Deliverables: record one, mint an upload, list, read.

use std::time::Duration;

use axum::Json;
use axum::http::Method;
use bytes::Bytes;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::api::access::TargetAgent;
use crate::api::app::{App, AppState};
use crate::api::routes::Routes;
use crate::api::wire::{Body, Created, List, PageQuery, Query};
use crate::domain::change::AgentChange;
use crate::domain::defect::Defect;
use crate::domain::deliverable::{
    Deliverable, DeliverableKind, MAX_ARTIFACT_BYTES, MAX_INLINE_BYTES, Manifest,
};
use crate::domain::refusal::{Refusal, Result};
use crate::domain::tenant::User;
use crate::sink::{MediaType, SignedUrl, Sink};

pub fn add(routes: &mut Routes) {
    let (all, upload) = ("/{agent_id}/deliverables", "/{agent_id}/deliverables/upload");
    let one = "/{agent_id}/deliverables/{deliverable_id}";
    routes.add(Method::GET, all, list, "List deliverables");
    routes.add(Method::POST, all, record, "Record a deliverable");
    routes.add(Method::POST, upload, mint_upload, "Mint an upload URL");
    routes.add(Method::GET, one, read, "Read a deliverable");
    // To a GET, `upload` is one more id that is no UUID.
    routes.add_undocumented(Method::GET, upload, read);
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NewDeliverable {
    agent_task_id: String,
    #[schemars(length(min = 1, max = 1000))]
    title: String,
    #[serde(default)]
    kind: DeliverableKind,
    #[schemars(extend("x-max-bytes" = MAX_INLINE_BYTES))]
    text: Option<String>,
    storage_key: Option<String>,
    /// Held to the limit. The manifest shows the size that the server measured.
    #[serde(rename = "bytes")]
    #[schemars(range(max = MAX_ARTIFACT_BYTES))]
    _bytes: Option<usize>,
    #[serde(default, rename = "final")]
    is_final: bool,
    #[schemars(length(max = 8192))]
    summary: Option<String>,
    #[schemars(length(min = 1, max = 8192))]
    no_artifact_reason: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Recorded")]
struct RecordedDeliverable {
    deliverable: Manifest,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NewUpload {
    /// Never becomes part of a path or a key.
    #[serde(rename = "filename")]
    #[schemars(length(min = 1, max = 1000))]
    _filename: String,
    /// What its download is served as; `application/octet-stream` without one.
    content_type: Option<String>,
    #[schemars(range(max = MAX_ARTIFACT_BYTES))]
    bytes: usize,
}

#[derive(Serialize, JsonSchema)]
struct Upload {
    storage_key: String,
    upload_url: Option<String>,
    bytes: usize,
    expires_in: u32,
}

#[derive(Deserialize, JsonSchema)]
struct DeliverableQuery {
    task: Option<String>,
    #[serde(flatten)]
    page: PageQuery,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "OneDeliverable")]
struct DeliverableResponse {
    deliverable: Manifest,
    content: Option<String>,
    download_url: Option<String>,
}

async fn record(
    app: AppState,
    TargetAgent { agent_id, user, .. }: TargetAgent,
    Body(new): Body<NewDeliverable>,
) -> Result<Created<RecordedDeliverable>> {
    let NewDeliverable { text, storage_key, is_final, no_artifact_reason, .. } = new;
    if is_final && text.is_none() && storage_key.is_none() && no_artifact_reason.is_none() {
        let complaint = "needs `text`, `storage_key` or `no_artifact_reason`";
        return Err(Refusal::invalid("final", complaint));
    }
    let agent_task_id = new.agent_task_id.parse().map_err(|_| Refusal::not_found("task"))?;
    let sink = app.sink_for(&user);
    let media_type = storage_key.as_deref().map(MediaType::of_key).unwrap_or_default();
    let artifact = match (text, storage_key, sink) {
        (Some(_), Some(_), _) => {
            return Err(Refusal::invalid("text", "cannot be sent with `storage_key`"));
        }
        (None, Some(_), None) => {
            let complaint = "needs a storage sink, and there is none; send `text`";
            return Err(Refusal::invalid("storage_key", complaint));
        }
        (None, Some(key), Some(sink)) => Some(sink.read_upload(agent_id, &key).await?),
        (text, None, _) => text.map(Bytes::from),
    };
    if is_final && app.exhibits(Defect::FinalDeliverable500) {
        return Err(Refusal::internal());
    }

    let manifest = Manifest {
        id: Uuid::now_v7(),
        agent_id,
        agent_task_id,
        title: new.title,
        kind: new.kind,
        is_final,
        summary: new.summary,
        no_artifact_reason,
        ..Manifest::default()
    };
    let mut deliverable = Deliverable::new(manifest, artifact.as_deref());
    if let (Some(sink), Some(artifact)) = (sink, artifact) {
        sink.store_artifact(&mut deliverable, artifact, &media_type).await?;
    }
    let kept = sink.zip(deliverable.manifest.storage_key.clone());
    let deliver = |change: &mut AgentChange, task: &mut _| change.deliver(task, deliverable);
    let recorded = app.writer.change_task(agent_id, agent_task_id, deliver).await;
    // After a 503 the commit may yet have happened, so its artifact must stay.
    if let (Err(refusal), Some((sink, key))) = (&recorded, kept)
        && refusal.code.status() < 500
    {
        sink.delete(&key).await?;
    }
    Ok(Created(RecordedDeliverable { deliverable: recorded? }))
}

async fn mint_upload(
    app: AppState,
    TargetAgent { agent_id, user, .. }: TargetAgent,
    Body(new): Body<NewUpload>,
) -> Result<Created<Upload>> {
    let media_type = MediaType::parse(new.content_type.as_deref().unwrap_or_default())?;
    let storage_key = Sink::mint_upload_key(agent_id, &media_type);
    let signed = signed_url(&app, &user, Method::PUT, Some(&storage_key)).await?;
    let lifetime = signed.as_ref().map(|signed| signed.lifetime.as_secs() as u32);
    let expires_in = lifetime.unwrap_or(user.conditions.url_lifetime_s);
    let upload_url = signed.map(|signed| signed.url);
    Ok(Created(Upload { storage_key, upload_url, bytes: new.bytes, expires_in }))
}

async fn list(
    app: AppState,
    target: TargetAgent,
    Query(query): Query<DeliverableQuery>,
) -> Result<Json<List<Manifest>>> {
    let task_id = query.task.map(|task| task.parse().unwrap_or(Uuid::nil()));
    let listing =
        app.store.manifests(target.agent_id, task_id, query.page.paging(app.defects)?).await?;
    Ok(List::answer(listing, |manifest| manifest))
}

async fn read(app: AppState, target: TargetAgent) -> Result<Json<DeliverableResponse>> {
    let TargetAgent { agent_id, user, path, .. } = target;
    let id = path.id("deliverable").map_err(|unknown| {
        if app.exhibits(Defect::DeliverableId500) { Refusal::internal() } else { unknown }
    })?;
    let Deliverable { manifest, content } = app.store.deliverable(agent_id, id).await?;
    let signed = signed_url(&app, &user, Method::GET, manifest.storage_key.as_deref()).await?;
    let download_url = signed.map(|signed| signed.url);
    Ok(Json(DeliverableResponse { deliverable: manifest, content, download_url }))
}

async fn signed_url(
    app: &App,
    user: &User,
    method: Method,
    key: Option<&str>,
) -> Result<Option<SignedUrl>> {
    let (Some(sink), Some(key)) = (app.sink_for(user), key) else { return Ok(None) };
    let lifetime = Duration::from_secs(user.conditions.url_lifetime_s.into());
    sink.url(method, key, lifetime).await.map(Some)
}
