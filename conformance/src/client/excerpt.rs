//! The part of a long body that lies around one field.

use serde_json::{Map, Value};

const NEIGHBOURS: usize = 6;
/// A longer neighbour is left out whole: a secret that is cut in two could no longer be redacted.
const NEIGHBOUR_BYTES: usize = 120;
/// Far more than is shown, for the same reason.
const KEPT_BYTES: usize = 16 << 10;

/// A JSON object of the field at a dotted path and its neighbours. An item of an array is alone, under its index.
pub fn excerpt(body: &Value, field: &str) -> Option<String> {
    let (parent, name) = field.rsplit_once('.').unwrap_or(("", field));
    let pointer: String = parent.split_terminator('.').flat_map(|step| ["/", step]).collect();
    let members: Map<_, _> = match body.pointer(&pointer)? {
        Value::Array(items) => {
            Map::from_iter([(name.into(), items.get(name.parse::<usize>().ok()?)?.clone())])
        }
        Value::Object(members) => {
            let place = members.keys().position(|key| key == name).unwrap_or_default();
            let near =
                members.iter().skip(place.saturating_sub(NEIGHBOURS)).take(2 * NEIGHBOURS + 1);
            let abridged = |(key, value): (&String, &Value)| {
                let is_kept = key == name || value.to_string().len() <= NEIGHBOUR_BYTES;
                (key.clone(), if is_kept { value.clone() } else { "…".into() })
            };
            near.filter(|(key, _)| key.len() <= NEIGHBOUR_BYTES).map(abridged).collect()
        }
        _ => return None,
    };
    let mut text = Value::from(members).to_string();
    text.truncate(text.floor_char_boundary(KEPT_BYTES));
    Some(text)
}
