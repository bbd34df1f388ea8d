//! Holds a request to the JSON Schema of its type: the same schema that the OpenAPI document publishes.
//!
//! Serde would refuse the same requests, but could not name the field and the allowed values as the
//! contract asks. Only the keywords that our own types generate are understood.

use std::any::TypeId;
use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use parking_lot::RwLock;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value};

use crate::domain::refusal::{Refusal, Result};

/// Keys that people send in the wrong place, or in the wrong spelling.
const HINTS: [(&str, &str); 6] = [
    ("slice_wall_ms", "The field is `limits.sliceWallMs`"),
    ("cap_micro_usd", "The field is `budget.cap_micro_usd`"),
    ("cron", "The field is `schedule.cron`"),
    ("paused", "An agent starts unpaused; PATCH it to pause it"),
    ("jobs", "Create the agent, then send its work to its tasks route"),
    ("source", "The platform sets a task's source"),
];
const LONGEST_KEY_SHOWN: usize = 64;

pub fn request_schema<T: JsonSchema + 'static>() -> Arc<Value> {
    static SCHEMAS: LazyLock<RwLock<HashMap<TypeId, Arc<Value>>>> = LazyLock::new(RwLock::default);
    if let Some(schema) = SCHEMAS.read().get(&TypeId::of::<T>()) {
        return schema.clone();
    }
    let mut settings = SchemaSettings::draft2020_12();
    (settings.inline_subschemas, settings.meta_schema) = (true, None);
    let schema = Arc::new(settings.into_generator().into_root_schema_for::<T>().to_value());
    SCHEMAS.write().entry(TypeId::of::<T>()).or_insert(schema).clone()
}

/// Where a value lies in the request.
#[derive(Clone, Copy)]
enum JsonPath<'a> {
    Root,
    Field(&'a JsonPath<'a>, &'a str),
    Item(&'a JsonPath<'a>, usize),
}

impl JsonPath<'_> {
    fn path(self) -> String {
        match self {
            Self::Root => "body".to_owned(),
            Self::Field(parent, key) => {
                let key = &key[..key.floor_char_boundary(LONGEST_KEY_SHOWN)];
                if matches!(parent, Self::Root) {
                    key.to_owned()
                } else {
                    format!("{}.{key}", parent.path())
                }
            }
            Self::Item(list, _) => list.path(),
        }
    }

    fn refuse(self, complaint: impl std::fmt::Display) -> Refusal {
        let refusal = Refusal::invalid(&self.path(), complaint);
        match self {
            Self::Item(_, index) | Self::Field(&Self::Item(_, index), _) => {
                refusal.detail("index", index)
            }
            _ => refusal,
        }
    }

    fn refuse_naming<'a>(self, complaint: &str, allowed: impl Iterator<Item = &'a str>) -> Refusal {
        let allowed: Vec<_> = allowed.collect();
        self.refuse(format!("{complaint}: {}", allowed.join(", "))).detail("allowed", allowed)
    }
}

pub(super) fn validate(schema: &Value, value: &Value) -> Result<()> {
    check(schema, value, JsonPath::Root)
}

fn check(schema: &Value, value: &Value, at: JsonPath) -> Result<()> {
    if let Some(branches) = schema["anyOf"].as_array() {
        let branch =
            branches.iter().find(|branch| admits_type(branch, value)).unwrap_or(&branches[0]);
        return check(branch, value, at);
    }
    if let Some(members) = schema["enum"].as_array().filter(|members| !members.contains(value)) {
        return Err(at.refuse_naming("must be one of", members.iter().filter_map(Value::as_str)));
    }
    if !admits_type(schema, value) {
        let types: Vec<_> = types(schema).collect();
        return Err(at.refuse(format!("must be of type {}", types.join(" or "))));
    }
    let within = |low: &str, high: &str, size: f64, unit: &str| match (&schema[low], &schema[high])
    {
        (low, _) if low.as_f64().is_some_and(|low| size < low) => {
            Err(at.refuse(format!("must be at least {low}{unit}")))
        }
        (_, high) if high.as_f64().is_some_and(|high| size > high) => {
            Err(at.refuse(format!("must be at most {high}{unit}")))
        }
        _ => Ok(()),
    };
    match value {
        Value::Null | Value::Bool(_) => Ok(()),
        Value::Number(number) => {
            within("minimum", "maximum", number.as_f64().unwrap_or_default(), "")
        }
        Value::String(text) => {
            within("minLength", "maxLength", text.chars().count() as f64, " characters")?;
            within("x-min-bytes", "x-max-bytes", text.len() as f64, " bytes")?;
            let matches = |pattern: &&str| {
                regex_lite::Regex::new(pattern).is_ok_and(|regex| regex.is_match(text))
            };
            let broken = schema["pattern"].as_str().filter(|pattern| !matches(pattern));
            broken.map_or(Ok(()), |pattern| Err(at.refuse(format!("must match {pattern}"))))
        }
        Value::Array(items) => {
            within("minItems", "maxItems", items.len() as f64, " items")?;
            let Some(schema) = schema.get("items") else { return Ok(()) };
            let check_item = |(index, item)| check(schema, item, JsonPath::Item(&at, index));
            items.iter().enumerate().try_for_each(check_item)
        }
        Value::Object(fields) => check_fields(schema, fields, at),
    }
}

fn check_fields(schema: &Value, fields: &Map<String, Value>, at: JsonPath) -> Result<()> {
    let known = &schema["properties"];
    for (key, value) in fields {
        let at = JsonPath::Field(&at, key);
        match known.get(key).or(schema.get("additionalProperties")) {
            Some(Value::Bool(false)) => {
                let names = known.as_object().into_iter().flat_map(Map::keys).map(String::as_str);
                let hint = HINTS.iter().find(|(mistake, _)| mistake == key).map(|&(_, hint)| hint);
                let refusal = at.refuse_naming("is not a known field; those allowed are", names);
                return Err(Refusal { hint, ..refusal });
            }
            Some(schema) => check(schema, value, at)?,
            None => {}
        }
    }
    let mut required =
        schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let missing = required.find(|key| !fields.contains_key(*key));
    missing.map_or(Ok(()), |key| Err(JsonPath::Field(&at, key).refuse("is required")))
}

pub(super) fn types(schema: &Value) -> impl Iterator<Item = &str> {
    let named = &schema["type"];
    let names = named.as_array().map_or(std::slice::from_ref(named), Vec::as_slice);
    names.iter().filter_map(Value::as_str)
}

fn admits_type(schema: &Value, value: &Value) -> bool {
    if let Some(branches) = schema["anyOf"].as_array() {
        return branches.iter().any(|branch| admits_type(branch, value));
    }
    let mut types = types(schema).peekable();
    types.peek().is_none()
        || types.any(|name| match name {
            "null" => value.is_null(),
            "boolean" => value.is_boolean(),
            "integer" => value.is_i64(),
            "number" => value.is_number(),
            "string" => value.is_string(),
            "array" => value.is_array(),
            _ => value.is_object(),
        })
}
