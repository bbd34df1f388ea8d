//! Paths into JSON, for mutants: `task.status`, `items.0.id`, `items.*.seq` (every child), `**.status` (any depth).

use serde_json::Value;

/// Calls `change` on everything that exists at `path`. The empty path is the value itself.
pub fn edit(value: &mut Value, path: &str, change: &dyn Fn(&mut Value)) {
    let (step, rest) = path.split_once('.').unwrap_or((path, ""));
    match step {
        "" => change(value),
        "*" => children(value).into_iter().for_each(|child| edit(child, rest, change)),
        "**" => {
            children(value).into_iter().for_each(|child| edit(child, path, change));
            edit(value, rest, change);
        }
        _ => value
            .pointer_mut(&format!("/{step}"))
            .into_iter()
            .for_each(|child| edit(child, rest, change)),
    }
}

/// Replaces what is at `path`. Without `**`, a last key that is missing is added.
pub fn set(value: &mut Value, path: &str, new: &Value) {
    edit(value, path, &|old| *old = new.clone());
    let (parent, key) = path.rsplit_once('.').unwrap_or(("", path));
    if !path.contains("**") && !matches!(key, "" | "*") {
        edit(value, parent, &|parent| {
            parent.as_object_mut().map(|fields| fields.insert(key.to_owned(), new.clone()));
        });
    }
}

pub fn remove(value: &mut Value, path: &str) {
    let (parent, key) = path.rsplit_once('.').unwrap_or(("", path));
    edit(value, parent, &|parent| match (parent, key.parse::<usize>()) {
        (Value::Object(fields), _) => drop(fields.shift_remove(key)),
        (Value::Array(items), Ok(index)) if index < items.len() => drop(items.remove(index)),
        _ => {}
    });
}

fn children(value: &mut Value) -> Vec<&mut Value> {
    match value {
        Value::Array(items) => items.iter_mut().collect(),
        Value::Object(fields) => fields.values_mut().collect(),
        _ => Vec::new(),
    }
}
