//! Reads parts of JSON where they lie in its text, with no tree. The text has no white space between tokens.

use std::borrow::Cow;

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::value::RawValue;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum JsonKind {
    Null,
    Boolean,
    Number,
    String,
    Array,
    Object,
}

/// A field's name; or its JSON, if it has half of a surrogate pair, which no Rust string can hold.
pub type FieldName<'a> = Result<Cow<'a, str>, &'a str>;

pub trait ReadJson {
    fn kind(&self) -> JsonKind;

    fn read<'a, T: Deserialize<'a>>(&'a self) -> serde_json::Result<T>;

    /// None unless it is a string that has no half of a surrogate pair.
    fn text(&self) -> Option<Cow<'_, str>>;

    /// Empty unless it is an array.
    fn items(&self) -> impl Iterator<Item = &RawValue>;

    /// Empty unless it is an object. Of two fields with one name the last counts, as in JavaScript.
    fn fields(&self) -> IndexMap<FieldName<'_>, &RawValue>;

    fn field(&self, name: &str) -> Option<&RawValue>;
}

impl ReadJson for RawValue {
    fn kind(&self) -> JsonKind {
        match self.get().as_bytes()[0] {
            b'n' => JsonKind::Null,
            b't' | b'f' => JsonKind::Boolean,
            b'"' => JsonKind::String,
            b'[' => JsonKind::Array,
            b'{' => JsonKind::Object,
            _ => JsonKind::Number,
        }
    }

    fn read<'a, T: Deserialize<'a>>(&'a self) -> serde_json::Result<T> {
        serde_json::from_str(self.get())
    }

    fn text(&self) -> Option<Cow<'_, str>> {
        let quoted = self.get().strip_prefix('"')?.strip_suffix('"')?;
        if quoted.contains('\\') { self.read().ok().map(Cow::Owned) } else { Some(quoted.into()) }
    }

    fn items(&self) -> impl Iterator<Item = &RawValue> {
        parts(self, '[')
    }

    fn fields(&self) -> IndexMap<FieldName<'_>, &RawValue> {
        entries(self).map(|(name, value)| (name.text().ok_or(name.get()), value)).collect()
    }

    fn field(&self, name: &str) -> Option<&RawValue> {
        let named = entries(self).filter(|(key, _)| key.text().is_some_and(|key| key == name));
        named.last().map(|(_, value)| value)
    }
}

/// Writes a name of [`ReadJson::fields`], and its colon.
pub fn write_name(name: &FieldName, json: &mut String) {
    match name {
        // It had no escapes where it was read.
        Ok(Cow::Borrowed(name)) => json.extend(["\"", name, "\""]),
        Ok(name) => *json += &serde_json::to_string(name).expect("a string is plain JSON"),
        Err(quoted) => *json += quoted,
    }
    json.push(':');
}

fn entries(object: &RawValue) -> impl Iterator<Item = (&RawValue, &RawValue)> {
    let mut parts = parts(object, '{');
    std::iter::from_fn(move || parts.next().zip(parts.next()))
}

/// The items of an array, or the names and values of an object in turn.
fn parts(json: &RawValue, opening: char) -> impl Iterator<Item = &RawValue> {
    let mut rest = json.get().strip_prefix(opening);
    std::iter::from_fn(move || {
        let text = rest?;
        let part = <&RawValue>::deserialize(&mut serde_json::Deserializer::from_str(text)).ok()?;
        rest = text[part.get().len()..].strip_prefix([',', ':']);
        Some(part)
    })
}
