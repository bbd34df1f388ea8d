//! Holds a request to the schema of its type.
//!
//! Serde would refuse the same requests, but could not name the field and the allowed values as the contract asks.

use serde_json::Value;
use serde_json::value::RawValue;

use super::schema::{Bounds, OtherFields, Schema};
use crate::domain::read_json::{JsonKind, ReadJson, write_name};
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
const HALF_A_PAIR: &str = "holds half of a surrogate pair, which is not text";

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

    fn within(self, bounds: &Bounds, size: f64, unit: &str) -> Result<()> {
        match bounds {
            [Some(low), _] if Some(size) < low.as_f64() => {
                Err(self.refuse(format!("must be at least {low}{unit}")))
            }
            [_, Some(high)] if Some(size) > high.as_f64() => {
                Err(self.refuse(format!("must be at most {high}{unit}")))
            }
            _ => Ok(()),
        }
    }
}

/// Returns the request for serde to read, which has each field of ours once. A user's own JSON is as it came.
pub(super) fn validate(schema: &Schema, request: &RawValue) -> Result<String> {
    let mut checked = String::with_capacity(request.get().len());
    check(schema, request, JsonPath::Root, &mut checked)?;
    Ok(checked)
}

fn check(schema: &Schema, value: &RawValue, at: JsonPath, checked: &mut String) -> Result<()> {
    if let Some(first) = schema.any_of.first() {
        let branch =
            schema.any_of.iter().find(|branch| admits_type(branch, value)).unwrap_or(first);
        return check(branch, value, at, checked);
    }
    let is_value = |member: &Value| match member.as_str() {
        Some(word) => value.text().is_some_and(|text| text == word),
        None => value.kind() == JsonKind::Null,
    };
    if let Some(members) = schema.members.as_ref().filter(|all| !all.iter().any(is_value)) {
        return Err(at.refuse_naming("must be one of", members.iter().filter_map(Value::as_str)));
    }
    if !admits_type(schema, value) {
        return Err(at.refuse(format!("must be of type {}", schema.types.join(" or "))));
    }
    match value.kind() {
        _ if schema.types.is_empty() => {}
        JsonKind::Null | JsonKind::Boolean => {}
        JsonKind::Number => {
            at.within(&schema.value, value.get().parse().unwrap_or_default(), "")?
        }
        JsonKind::String => check_text(schema, value, at)?,
        JsonKind::Array => return check_items(schema, value, at, checked),
        JsonKind::Object if matches!(schema.other_fields, OtherFields::Kept) => {}
        JsonKind::Object => return check_fields(schema, value, at, checked),
    }
    *checked += value.get();
    Ok(())
}

fn check_text(schema: &Schema, string: &RawValue, at: JsonPath) -> Result<()> {
    let text = string.text().ok_or_else(|| at.refuse(HALF_A_PAIR))?;
    at.within(&schema.characters, text.chars().count() as f64, " characters")?;
    at.within(&schema.bytes, text.len() as f64, " bytes")?;
    let broken = schema.pattern.as_ref().filter(|pattern| !pattern.is_match(&text));
    broken.map_or(Ok(()), |pattern| Err(at.refuse(format!("must match {pattern}"))))
}

fn check_items(
    schema: &Schema,
    array: &RawValue,
    at: JsonPath,
    checked: &mut String,
) -> Result<()> {
    at.within(&schema.item_count, array.items().count() as f64, " items")?;
    let each = schema.items.as_deref().unwrap_or(Schema::anything());
    checked.push('[');
    for (index, item) in array.items().enumerate() {
        checked.extend((index > 0).then_some(','));
        check(each, item, JsonPath::Item(&at, index), checked)?;
    }
    checked.push(']');
    Ok(())
}

fn check_fields(
    schema: &Schema,
    object: &RawValue,
    at: JsonPath,
    checked: &mut String,
) -> Result<()> {
    let fields = object.fields();
    checked.push('{');
    for (place, (name, value)) in fields.iter().enumerate() {
        let key = name.as_deref().map_err(|_| at.refuse(HALF_A_PAIR))?;
        let at = JsonPath::Field(&at, key);
        let schema = match (schema.field(key), &schema.other_fields) {
            (Some(known), _) => known,
            (None, OtherFields::Each(each)) => each,
            (None, OtherFields::Ignored | OtherFields::Kept) => Schema::anything(),
            (None, OtherFields::Refused) => {
                let names = schema.fields.iter().map(|(name, _)| name.as_str());
                let hint = HINTS.iter().find(|(mistake, _)| *mistake == key).map(|&(_, hint)| hint);
                let refusal = at.refuse_naming("is not a known field; those allowed are", names);
                return Err(Refusal { hint, ..refusal });
            }
        };
        checked.extend((place > 0).then_some(','));
        write_name(name, checked);
        check(schema, value, at, checked)?;
    }
    checked.push('}');
    let missing = schema.required.iter().find(|&key| !fields.contains_key(&Ok(key.into())));
    missing.map_or(Ok(()), |key| Err(JsonPath::Field(&at, key).refuse("is required")))
}

fn admits_type(schema: &Schema, value: &RawValue) -> bool {
    if !schema.any_of.is_empty() {
        return schema.any_of.iter().any(|branch| admits_type(branch, value));
    }
    schema.types.is_empty()
        || schema.types.iter().any(|name| match value.kind() {
            JsonKind::Null => name == "null",
            JsonKind::Boolean => name == "boolean",
            JsonKind::Number if name == "integer" => value.read::<i64>().is_ok(),
            JsonKind::Number => name == "number",
            JsonKind::String => name == "string",
            JsonKind::Array => name == "array",
            JsonKind::Object => name == "object",
        })
}
