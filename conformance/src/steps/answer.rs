//! An answer in the one shape that fields are read from. The script's `read_body` and `read_on` give it the same.

use serde_json::{Value, json};

const WRAPPERS: [&str; 6] = ["agent", "task", "deliverable", "user", "account_kit", "webhook"];

/// The fields of a wrapped record also stand beside the wrapper, and a bare array is the `items`.
pub fn as_record(body: &Value) -> Value {
    match body {
        Value::Array(_) => json!({"items": body}),
        Value::Object(fields) => {
            let wrapped = WRAPPERS.into_iter().find_map(|wrapper| body[wrapper].as_object());
            let all = fields.iter().chain(wrapped.into_iter().flatten());
            all.map(|(key, value)| (key, value.clone())).collect()
        }
        _ => json!({}),
    }
}

/// From the data of a stream's frames.
pub fn of_frames(data: Vec<Value>) -> Value {
    json!({"items": data})
}

/// Adds a page's rows to those of the listing so far, and says whether there were any.
pub fn add_page(listing: &mut Value, page: &Value) -> bool {
    let mut fields = page.as_object().into_iter().flatten();
    let Some((name, rows)) = fields.find_map(|(name, rows)| Some((name, rows.as_array()?))) else {
        return false;
    };
    if let Some(Value::Array(earlier)) = listing.get_mut(name) {
        earlier.extend(rows.iter().cloned());
    }
    !rows.is_empty()
}
