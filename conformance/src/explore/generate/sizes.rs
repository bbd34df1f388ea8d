//! Steps that carry long texts and files, past the sizes at which servers buffer, split and cut.

use agents_fixtures::{Generated, Step};
use serde_json::{Value, json};

use super::draft::{Draft, StepBuilder};
use super::tasks::{self, some_task};
use super::{deliverables, hooks};

/// Its length is a prime, so that no block of a long text is like its neighbour.
const PIECE: &str = "é价😀 long te";
/// Just past 64 KB, and just within the 256 KB of a text.
const TEXT_BYTES: [usize; 2] = [70_000, 250_000];
const FILE_BYTES: [usize; 3] = [70_000, 1_100_000, 5_500_000];

/// Adds the step, in whose body `$long` is a text of about so many bytes. Returns the length of that body.
fn add_long(draft: &mut Draft, step: Step, body: Value, bytes: usize) -> usize {
    let times = bytes / PIECE.len();
    let length = body.to_string().len() - "$long".len() + times * PIECE.len();
    let long = Generated::Repeat { text: PIECE.to_owned(), times: times as u32 };
    draft.add(Step { set: [("long".to_owned(), long)].into(), ..step.body(body) });
    length
}

/// Each is read back whole.
pub fn send_long_texts(draft: &mut Draft) {
    let (task, hook) = (some_task(draft), hooks::some_hook(draft));
    for bytes in TEXT_BYTES {
        let body = json!({"text": "$long", "not_before": "2099-01-01T00:00:00Z"});
        add_long(draft, draft.step("POST /tasks", "Send a long task."), body, bytes);
        let id = draft.keep("task", "id");
        draft.add(draft.step(&format!("GET /tasks/{id}"), "Read the task."));

        let body = json!({"agent_task_id": task.id, "title": "Long", "text": "$long"});
        add_long(draft, draft.step("POST /deliverables", "Record a long text."), body, bytes);
        let id = draft.keep("deliverable", "id");
        deliverables::read_and_download(draft, &id);
    }
    let body = json!({"text": "Say ok.", "payload": {"log": "$long"}, "not_before": "2099-01-01T00:00:00Z"});
    add_long(draft, draft.step("POST /tasks", "Send a long payload."), body, TEXT_BYTES[0]);
    if draft.scope.runs_tasks {
        let delivery = hooks::delivery(draft, &hook.url, &hook.secret);
        let delivery = Step { is_spelt_loosely: false, ..delivery };
        add_long(draft, delivery, json!({"log": "$long"}), TEXT_BYTES[0]);
    }
    tasks::read_board(draft);
}

pub fn upload_long_files(draft: &mut Draft) {
    let (task, file) = (some_task(draft), json!({"file": "$long"}));
    // A real deployment may charge for storage.
    for bytes in FILE_BYTES.into_iter().take(if draft.scope.runs_tasks { usize::MAX } else { 1 }) {
        draft.add(draft.step("POST /deliverables/upload", "Ask for an upload."));
        let grant = draft.steps.len() - 1;
        let (key, url) =
            (draft.keep("storage_key", "storage_key"), draft.keep("upload_url", "upload_url"));
        let size =
            add_long(draft, Draft::step_to("PUT", &url, "Upload the file."), file.clone(), bytes);
        draft.steps[grant].body = Some(
            json!({"filename": "long.json", "content_type": "application/json", "bytes": size}),
        );
        let body =
            json!({"agent_task_id": task.id, "title": "Long", "storage_key": key, "bytes": size});
        draft.add(draft.step("POST /deliverables", "Record the file.").body(body));
        let id = draft.keep("deliverable", "id");
        deliverables::read_and_download(draft, &id);
    }
}
