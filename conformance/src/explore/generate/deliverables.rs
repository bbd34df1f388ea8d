//! Steps that record, upload, list and download deliverables.

use agents_fixtures::{Resource, Step, Verb};
use serde_json::{Value, json};

use super::draft::{Draft, PlannedTask, StepBuilder};
use super::paging::read_pages;
use super::spoil::spoil;
use super::tasks::some_task;
use super::values;
use crate::oracle::DELIVERABLE_KINDS;
use crate::setup::merged;

const MOST_FOR_A_TASK: usize = 20;
const MOST_BYTES: u64 = 25_000_000;

/// With no artifact yet.
fn manifest(draft: &mut Draft) -> Value {
    let (task, dice) = (some_task(draft), &draft.dice);
    let mut body = dice.some_fields(70, &["kind", "final", "summary"], |key| match key {
        "kind" => json!(dice.pick(&DELIVERABLE_KINDS)),
        "final" => json!(dice.chance(60)),
        _ => json!(values::text(dice)),
    });
    body["agent_task_id"] = json!(task.id);
    body["title"] = json!(if dice.chance(50) { "Note".to_owned() } else { values::text(dice) });
    body
}

fn record_body(draft: &mut Draft, body: Value) -> String {
    draft.add(draft.step("POST /deliverables", "Record a deliverable.").body(body));
    let id = draft.keep("deliverable", "id");
    draft.agent_mut().deliverables.push(id.clone());
    id
}

/// One of the current agent's, which gets one if it has none.
pub fn some_deliverable(draft: &mut Draft) -> String {
    if !draft.agent().deliverables.is_empty() {
        return draft.dice.pick(&draft.agent().deliverables);
    }
    let body = json!({"agent_task_id": some_task(draft).id, "title": "Note", "text": "hello"});
    record_body(draft, body)
}

pub fn record(draft: &mut Draft) {
    let mut body = manifest(draft);
    match draft.dice.between(0..=9) {
        0 => {}
        1 => body["no_artifact_reason"] = json!(values::text(&draft.dice)),
        _ => body["text"] = json!(values::text_within(&draft.dice, 262_144)),
    }
    if let Some(text) = body["text"].as_str().filter(|_| draft.dice.chance(50)) {
        body["bytes"] = text.replace("$$", "$").len().into();
    }
    let id = record_body(draft, body);
    if draft.dice.chance(70) { read_and_download(draft, &id) } else { list(draft) }
}

/// Neither takes the other's place.
pub fn record_finals(draft: &mut Draft, task: &PlannedTask) {
    for artifact in ["text", "no_artifact_reason"] {
        let body =
            json!({"agent_task_id": task.id, "title": "Note", "final": true, artifact: "Done."});
        record_body(draft, body);
    }
}

pub fn record_wrongly(draft: &mut Draft) {
    let mut body = manifest(draft);
    body["text"] = json!("hello");
    let body = spoil(&draft.dice, body, Resource::Deliverable, Verb::Post, &[]);
    draft.add(
        draft
            .step("POST /deliverables", "Record a deliverable, with one field that may be wrong.")
            .body(body),
    );
    draft.add(draft.step("GET /deliverables", "List the deliverables."));
}

/// Up to a task's limit, with the last few racing past it. Then another task must still take one.
pub fn record_too_many(draft: &mut Draft) {
    let body = json!({"agent_task_id": some_task(draft).id, "title": "One of many", "text": "x", "bytes": 1});
    for flaw in [json!({"kind": "poem"}), json!({"text": null, "final": true}), json!({"kind": 7})]
    {
        let step = draft.step("POST /deliverables", "Send one that must not count.");
        draft.add(step.body(merged(body.clone(), flaw)));
    }
    for number in 1..=MOST_FOR_A_TASK + 2 {
        let step = draft.step("POST /deliverables", "Record one more.").body(body.clone());
        draft.add(Step { races: number > MOST_FOR_A_TASK - 2, ..step });
    }
    record(draft);
    list(draft);
}

pub fn upload(draft: &mut Draft) {
    let (mut body, dice) = (manifest(draft), &draft.dice);
    let file = json!({"file": dice.pick(&["a", "é价😀"]).repeat(dice.pick(&[1, 300, 9_000])), "n": draft.steps.len()});
    let size = file.to_string().len() as u64;
    let at_the_limit =
        dice.chance(10).then(|| dice.pick(&[MOST_BYTES, (25 << 20) + 1, (1 << 32) + 1]));
    let filename = dice.pick(&["note.json", "note.json", "a b/../ü.JSON"]);
    for bytes in at_the_limit.into_iter().chain([size]) {
        let request =
            json!({"filename": filename, "content_type": "application/json", "bytes": bytes});
        draft.add(draft.step("POST /deliverables/upload", "Ask for an upload.").body(request));
    }
    let (key, url) =
        (draft.keep("storage_key", "storage_key"), draft.keep("upload_url", "upload_url"));
    draft.add(Draft::step_to("PUT", &url, "Upload the file.").body(file));
    (body["storage_key"], body["bytes"]) = (json!(key), json!(size));
    let id = record_body(draft, body);
    read_and_download(draft, &id);
}

pub fn read_and_download(draft: &mut Draft, id: &str) {
    draft.add(draft.step(&format!("GET /deliverables/{id}"), "Read the deliverable."));
    let url = draft.keep("download_url", "download_url");
    draft.add(Draft::step_to("GET", &url, "Download it."));
}

pub fn read(draft: &mut Draft) {
    let id = some_deliverable(draft);
    read_and_download(draft, &id);
}

pub fn list(draft: &mut Draft) {
    let mut listing = draft.step("GET /deliverables", "List the deliverables.");
    if draft.dice.chance(50) {
        listing = listing.query("task", some_task(draft).id);
    }
    read_pages(draft, listing, "cursor", |draft| _ = some_deliverable(draft));
}
