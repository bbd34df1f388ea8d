//! A field that a step looks at. It is read here and by jq, so the two readings stand side by side.

use std::collections::BTreeSet;

use serde_json::Value;

pub enum FieldSelector<'a> {
    /// `tools.browser`
    One(&'a str),
    /// `items[].kind` or `items[kind=usage].data`: the distinct values among some rows.
    Set { rows: &'a str, having: Option<(&'a str, &'a str)>, each: &'a str },
}

impl<'a> FieldSelector<'a> {
    pub fn parse(text: &'a str) -> Self {
        let set =
            text.split_once('[').and_then(|(rows, rest)| Some((rows, rest.split_once("].")?)));
        set.map_or(Self::One(text), |(rows, (filter, each))| Self::Set {
            rows,
            having: filter.split_once('='),
            each,
        })
    }

    /// As compact JSON.
    pub fn read(&self, record: &Value) -> String {
        match *self {
            Self::One(path) => at(record, path).to_string(),
            Self::Set { rows, having, each } => {
                let rows = at(record, rows).as_array().into_iter().flatten();
                let rows = rows.filter(|row| having.is_none_or(|(name, value)| row[name] == value));
                let values: BTreeSet<_> = rows.map(|row| at(row, each).to_string()).collect();
                format!("[{}]", Vec::from_iter(values).join(","))
            }
        }
    }

    pub fn jq(&self) -> String {
        match *self {
            Self::One(path) if path.contains('.') => format!("(try .{path} catch null)"),
            Self::One(path) => format!(".{path}"),
            Self::Set { rows, having, each } => {
                let select =
                    having.map(|(name, value)| format!(" | select(.{name} == \"{value}\")"));
                format!(
                    "([.{rows}[]?{} | .{each}] | unique_by(tojson))",
                    select.unwrap_or_default()
                )
            }
        }
    }
}

fn at<'a>(value: &'a Value, path: &str) -> &'a Value {
    path.split('.').fold(value, |value, name| &value[name])
}
