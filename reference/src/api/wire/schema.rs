//! The JSON Schema of a request's type: as the OpenAPI document publishes it, and as requests are held to it.
//!
//! Only the keywords that our own types generate are read.

use std::any::TypeId;
use std::collections::HashMap;
use std::sync::LazyLock;

use parking_lot::RwLock;
use regex_lite::Regex;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Number, Value};

pub fn request_schema<T: JsonSchema>() -> Value {
    let mut settings = SchemaSettings::draft2020_12();
    (settings.inline_subschemas, settings.meta_schema) = (true, None);
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

/// The least and the most.
pub(super) type Bounds = [Option<Number>; 2];

#[derive(Default)]
pub(super) struct Schema {
    pub any_of: Vec<Self>,
    pub members: Option<Vec<Value>>,
    /// With none, any value is allowed.
    pub types: Vec<String>,
    pub value: Bounds,
    pub characters: Bounds,
    pub bytes: Bounds,
    pub pattern: Option<Regex>,
    pub item_count: Bounds,
    pub items: Option<Box<Self>>,
    pub fields: Vec<(String, Self)>,
    pub required: Vec<String>,
    pub other_fields: OtherFields,
}

#[derive(Default)]
pub(super) enum OtherFields {
    #[default]
    Ignored,
    Refused,
    /// The whole object is the user's own.
    Kept,
    Each(Box<Schema>),
}

impl Schema {
    pub fn of<T: JsonSchema + 'static>() -> &'static Self {
        static KNOWN: LazyLock<RwLock<HashMap<TypeId, &Schema>>> = LazyLock::new(RwLock::default);
        let known = KNOWN.read().get(&TypeId::of::<T>()).copied();
        let read = || &*Box::leak(Box::new(Self::read(&request_schema::<T>())));
        known.unwrap_or_else(|| *KNOWN.write().entry(TypeId::of::<T>()).or_insert_with(read))
    }

    pub fn anything() -> &'static Self {
        static ANYTHING: LazyLock<Schema> = LazyLock::new(Schema::default);
        &ANYTHING
    }

    pub fn field(&self, name: &str) -> Option<&Self> {
        self.fields.iter().find(|(known, _)| known == name).map(|(_, schema)| schema)
    }

    fn read(schema: &Value) -> Self {
        let bounds = |keywords: [&str; 2]| keywords.map(|word| schema[word].as_number().cloned());
        let list = |keyword: &str| {
            let value = schema.get(keyword).into_iter();
            value.flat_map(|value| {
                value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
            })
        };
        let words = |keyword| list(keyword).filter_map(Value::as_str).map(str::to_owned).collect();
        let fields = schema["properties"].as_object().into_iter().flatten();
        let compile = |pattern| Regex::new(pattern).expect("our own patterns are valid");
        Self {
            any_of: list("anyOf").map(Self::read).collect(),
            members: schema["enum"].as_array().cloned(),
            types: words("type"),
            value: bounds(["minimum", "maximum"]),
            characters: bounds(["minLength", "maxLength"]),
            bytes: bounds(["x-min-bytes", "x-max-bytes"]),
            pattern: schema["pattern"].as_str().map(compile),
            item_count: bounds(["minItems", "maxItems"]),
            items: schema.get("items").map(|items| Self::read(items).into()),
            fields: fields.map(|(name, field)| (name.clone(), Self::read(field))).collect(),
            required: words("required"),
            other_fields: match &schema["additionalProperties"] {
                Value::Null => OtherFields::Ignored,
                Value::Bool(false) => OtherFields::Refused,
                Value::Bool(true) => OtherFields::Kept,
                each => OtherFields::Each(Self::read(each).into()),
            },
        }
    }
}
