//! The `$variables` in a step.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use agents_fixtures::{Generated, InstantFormat, Step};
use chrono::{DateTime, FixedOffset, SecondsFormat, TimeDelta, Utc};
use regex_lite::{Captures, Regex};
use serde_json::{Value, json};

use crate::setup::{Project, cron_at};

/// Those that every list of steps starts with. The script's prelude sets the same.
pub const GIVEN: [&str; 14] = [
    "base",
    "user",
    "agents",
    "kit",
    "name",
    "run",
    "model",
    "window_model",
    "next_minute",
    "hour_ago",
    "hour_ahead",
    "sealed",
    "other_key",
    "wrong_key",
];
/// A key that no deployment has issued.
pub const WRONG_KEY: &str = "nv_sk_conformance_never_issued";

static VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$(\$|[a-z_][a-z_0-9]*)").expect("the pattern is well formed"));
static QUOTED_JSON: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#""(\$[a-z_0-9]+):json""#).expect("the pattern is well formed"));

#[derive(Clone, Default)]
pub struct Variables(BTreeMap<String, String>);

impl Variables {
    /// The [`GIVEN`] ones, for steps that work in the child project `user_id`.
    pub fn given(project: &Project, user_id: &str) -> Self {
        let new_user = project.user_body(json!({})).unwrap_or_default();
        // Read without its offset, each would lie on the other side of now.
        let instant = |hours: i32| {
            let zone =
                FixedOffset::west_opt(hours * (9 * 3_600 + 1_800)).expect("it is less than a day");
            let instant = project.client().now() + TimeDelta::hours(hours.into());
            instant.with_timezone(&zone).to_rfc3339_opts(SecondsFormat::Secs, false)
        };
        let values = [
            project.client().url().to_owned(),
            user_id.to_owned(),
            format!("/v1/users/{user_id}/agents"),
            new_user["account_kit_id"].as_str().unwrap_or_default().to_owned(),
            project.unique_name(),
            project.deployment().run_id.to_string(),
            project.settings().model.clone(),
            project.settings().window_model.clone(),
            String::new(),
            instant(-1),
            instant(1),
            String::new(),
            project.settings().other_key.clone().unwrap_or_default(),
            WRONG_KEY.to_owned(),
        ];
        Self(GIVEN.map(str::to_owned).into_iter().zip(values).collect())
    }

    pub fn set(&mut self, name: &str, value: String) {
        self.0.insert(name.to_owned(), value);
    }

    /// Sets those that the step makes up. `now` is the deployment's time.
    pub fn generate(&mut self, step: &Step, now: DateTime<Utc>) {
        for (name, generated) in &step.set {
            let value = match *generated {
                Generated::Repeat { ref text, times } => text.repeat(times as usize),
                Generated::Instant { seconds_ahead, format } => {
                    let instant = now + TimeDelta::seconds(seconds_ahead.into());
                    match format {
                        InstantFormat::Iso => instant.to_rfc3339_opts(SecondsFormat::Millis, true),
                        InstantFormat::Milliseconds => instant.timestamp_millis().to_string(),
                        InstantFormat::Cron => cron_at(instant),
                    }
                }
            };
            self.set(name, value);
        }
    }

    /// Empty if it is not set.
    pub fn get(&self, name: &str) -> &str {
        self.0.get(name).map_or("", String::as_str)
    }

    /// Whether all that the step uses is set.
    pub fn suffice_for(&self, step: &Step) -> bool {
        used_by(step).iter().all(|name| self.has(name) || step.set.contains_key(name))
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn fill(&self, text: &str) -> String {
        substitute(text, |name| self.get(name).to_owned())
    }

    pub fn fill_json(&self, value: &Value) -> Value {
        map_text(value, &|text| {
            let name = text.strip_prefix('$').and_then(|text| text.strip_suffix(":json"));
            let json = name.and_then(|name| serde_json::from_str(self.0.get(name)?).ok());
            json.unwrap_or_else(|| self.fill(text).into())
        })
    }

    /// The reverse: a text that is a variable's value becomes that variable.
    pub fn spell_json(&self, value: &Value) -> Value {
        map_text(value, &|text| {
            // A short value, such as a position, is equal to many a text by chance.
            let holder = self.0.iter().find(|(_, held)| held.len() >= 8 && *held == text);
            holder.map_or_else(|| escape(text), |(name, _)| format!("${name}")).into()
        })
    }
}

/// Replaces each variable with what `value` gives for its name.
pub fn substitute(text: &str, value: impl Fn(&str) -> String) -> String {
    if !text.contains('$') {
        return text.to_owned();
    }
    let replace = |found: &Captures| if &found[1] == "$" { "$".into() } else { value(&found[1]) };
    VARIABLE.replace_all(text, replace).into_owned()
}

/// JSON text in which each `"$name:json"` is a bare `$name`.
pub fn unquoted(json: &str) -> String {
    QUOTED_JSON.replace_all(json, "$1").into_owned()
}

/// The text as a step has to write it.
pub fn escape(text: &str) -> String {
    text.replace('$', "$$")
}

pub fn named_in(text: &str) -> impl Iterator<Item = String> {
    let searched = if text.contains('$') { text } else { "" };
    VARIABLE.captures_iter(searched).map(|found| found[1].to_owned()).filter(|name| name != "$")
}

/// The variables that its request needs.
pub fn used_by(step: &Step) -> BTreeSet<String> {
    let mut texts: Vec<&str> = vec![&step.path];
    texts.extend(
        step.headers.values().chain(&step.secret).chain(&step.raw_body).map(String::as_str),
    );
    let mut values: Vec<_> = step.body.iter().collect();
    while let Some(value) = values.pop() {
        match value {
            Value::String(text) => texts.push(text),
            Value::Array(items) => values.extend(items),
            Value::Object(fields) => values.extend(fields.values()),
            _ => {}
        }
    }
    texts.into_iter().flat_map(named_in).chain(step.key.clone()).collect()
}

/// Those that it uses in any way: in its request, its fields, its patterns or its expectation.
pub fn mentioned_by(step: &Step) -> BTreeSet<String> {
    let patterns = [&step.until, &step.require, &step.defective, &step.conforming];
    let fields = json!([step.look, step.keep, step.expect, step.signing, patterns]).to_string();
    used_by(step).into_iter().chain(named_in(&fields)).collect()
}

fn map_text(value: &Value, change: &impl Fn(&str) -> Value) -> Value {
    let rename = |key: &String| change(key).as_str().unwrap_or(key).to_owned();
    match value {
        Value::String(text) => change(text),
        Value::Array(items) => items.iter().map(|item| map_text(item, change)).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(key, field)| (rename(key), map_text(field, change))).collect()
        }
        other => other.clone(),
    }
}
