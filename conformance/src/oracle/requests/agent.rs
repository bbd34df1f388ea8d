//! The rules for the body that creates or updates an agent.

use serde_json::Value;

use super::fields::{Field, is_plain_metadata, is_plain_word};
use super::schedule;
use crate::oracle::demand::{Demand, Form, INVALID_INPUT};
use crate::oracle::json::is_one_of;
use crate::oracle::vocabulary::{
    LIMITS, MAX_SAFE_INTEGER, PERIODS, SANDBOX_MODES, TOOLS, WINDOWS, WITHIN_A_SLICE,
};

#[rustfmt::skip]
const KEYS: &[&str] = &[
    "name", "model", "budget", "instructions", "delegate_models", "completion_window", "tools", "limits", "schedule",
    "secrets", "connections", "metadata",
];
const REQUIRED_KEYS: usize = 3;
const BUDGET_KEYS: &[&str] = &["cap_micro_usd", "period", "max_task_micro_usd", "alert_at", "hard"];
const ALIASES: [&str; 5] = ["auto", "best", "latest", "default", "preview"];
const CREDENTIAL_PREFIXES: [&str; 9] =
    ["sk-", "ghp_", "nv_sk_", "vt_", "xoxb-", "xoxa-", "xoxp-", "xoxr-", "xoxs-"];

pub fn review_creation(body: &Value, demand: &mut Demand) {
    demand.only_keys((body, "the body"), "AGENT-2", |key| KEYS.contains(&key), KEYS);
    for key in &KEYS[..REQUIRED_KEYS] {
        demand.required(body, key, "AGENT-1");
    }
    if let Some(mut start) = demand.optional(&body["budget"], "budget.period_start", "AGENT-9") {
        start.refuse("cannot be chosen");
    }
    review_fields(body, demand, "AGENT-1");
    review_slice(&body["limits"], demand, |key| {
        LIMITS.iter().find(|(name, _)| *name == key).map(|&(_, default)| (default, default))
    });
}

/// All but [`review_slice`] and `period_start`, which depend on the agent.
pub fn review_update(body: &Value, demand: &mut Demand) {
    let is_known = |key: &str| key == "paused" || KEYS.contains(&key);
    demand.only_keys((body, "the body"), "AGENT-2", is_known, KEYS);
    demand.open_if(body.as_object().is_some_and(|fields| fields.is_empty()));
    if let Some(mut paused) = demand.optional(body, "paused", "AGENT-1") {
        paused.flag();
    }
    review_fields(body, demand, "AGENT-8");
}

fn review_fields(body: &Value, demand: &mut Demand, clause_of_a_partial_budget: &'static str) {
    for &key in KEYS {
        let Some(mut field) = demand.optional(body, key, "AGENT-1") else { continue };
        match key {
            "name" => name(field),
            "model" => model(field),
            "budget" => budget(field, clause_of_a_partial_budget),
            "instructions" => _ = field.text().and_then(|text| field.at_most_kb(text, 8)),
            "delegate_models" => delegate_models(field),
            "completion_window" => {
                field.clause = "WINDOW-1";
                field.one_of(WINDOWS).map(|refusal| refusal.listing(WINDOWS));
            }
            "tools" => tools(field),
            "limits" => limits(field),
            "schedule" => schedule::review(field),
            "secrets" => secrets(field),
            "connections" => {
                for id in field.texts(32) {
                    field.at_most_characters(id, 200);
                    field.demand.open_if(id.trim().is_empty());
                }
            }
            _ => metadata(field),
        }
    }
}

fn name(mut field: Field) {
    let Some(name) = field.text() else { return };
    if !name.is_empty() && name.len() <= 64 && name.bytes().all(|byte| byte == b' ') {
        field.demand.open_if(true);
    } else if !is_plain_word(field.value, " _-") {
        field.refuse("is not 1 to 64 of the allowed characters");
    }
}

fn model(mut field: Field) {
    match field.value.as_str() {
        Some(slug) => pinned(&mut field, slug),
        None => _ = field.refuse("is no string").in_form(Form::InvalidModel),
    }
}

fn delegate_models(mut field: Field) {
    let earlier = field.demand.refusals.len();
    for slug in field.texts(8) {
        pinned(&mut field, slug);
    }
    field.demand.refusals[earlier..].iter_mut().for_each(|it| it.form = Form::InvalidModel);
}

fn pinned(field: &mut Field, slug: &str) {
    let (vendor, model) = slug.split_once('/').unwrap_or_default();
    if vendor.is_empty() || model.is_empty() || slug == "anthropic/claude-latest" {
        field.clause = "AGENT-3";
        field.refuse("is no pinned `vendor/model`").in_form(Form::InvalidModel);
    } else {
        let is_plain = |part: &str| {
            is_plain_word(&part.into(), "-._")
                && part.starts_with(|c: char| c.is_ascii_alphanumeric())
        };
        let may_be_an_alias = ALIASES.iter().any(|alias| slug.to_lowercase().contains(alias))
            || !model.contains(|c: char| c.is_ascii_digit());
        field.demand.open_if(!is_plain(vendor) || !is_plain(model) || may_be_an_alias);
    }
}

fn budget(mut field: Field, clause_of_a_partial_one: &'static str) {
    let Some(budget) = field.object() else { return };
    let demand = field.demand;
    let is_known = |key: &str| key == "period_start" || BUDGET_KEYS.contains(&key);
    demand.only_keys((budget, "budget"), "AGENT-2", is_known, BUDGET_KEYS);
    for key in &BUDGET_KEYS[..3] {
        let path = format!("budget.{key}");
        let Some(mut field) = demand.required(budget, &path, clause_of_a_partial_one) else {
            continue;
        };
        field.clause = "AGENT-1";
        if *key == "period" {
            field.one_of(&PERIODS);
        } else if field.value.as_f64().is_some_and(|amount| amount <= 0.0) {
            field.refuse("is not positive");
        } else if let Some(amount) = field.integer() {
            field.demand.open_if(amount > MAX_SAFE_INTEGER);
        }
    }
    let alert_at = &budget["alert_at"];
    if !alert_at.is_null() && !alert_at.as_f64().is_some_and(|share| (0.0..=1.0).contains(&share)) {
        demand.invalid("AGENT-1", "budget.alert_at", "is no number from 0 to 1");
    }
    if let Some(mut hard) = demand.optional(budget, "budget.hard", "AGENT-1") {
        hard.flag();
    }
}

fn tools(mut field: Field) {
    let Some(tools) = field.object() else { return };
    field.demand.only_keys((tools, "tools"), "AGENT-2", |key| TOOLS.contains(&key), &TOOLS);
    for tool in TOOLS {
        let path = format!("tools.{tool}");
        let Some(mut switch) = field.demand.optional(tools, &path, "AGENT-1") else { continue };
        match (tool, switch.value) {
            ("sandbox", mode) if is_one_of(mode, SANDBOX_MODES) => {}
            (_, Value::String(_)) => {
                let defect =
                    if tool == "sandbox" { "sandbox-pin-accepted" } else { "tool-string-truthy" };
                switch.clause = "AGENT-4";
                switch.refuse("cannot be that string").defect(defect, true);
            }
            ("sandbox", _) => _ = switch.refuse("is no string"),
            _ => switch.flag(),
        }
    }
}

fn limits(mut field: Field) {
    let Some(limits) = field.object() else { return };
    let is_known = |key: &str| LIMITS.iter().any(|(name, _)| *name == key);
    field.demand.only_keys((limits, "limits"), "AGENT-2", is_known, &[]);
    for (key, default) in LIMITS {
        let path = format!("limits.{key}");
        let Some(mut limit) = field.demand.optional(limits, &path, "AGENT-6") else { continue };
        let Some(value) = limit.integer() else { continue };
        limit.clause = "AGENT-7";
        match (key, value) {
            ("sliceWallMs", 30_000..=840_000) | ("maxToolCallsPerTurn", 1..=32) => {}
            ("sliceWallMs" | "maxToolCallsPerTurn", _) => _ = limit.refuse("is out of bounds"),
            ("turnWallMs" | "toolTimeoutMs", _) => limit.demand.open_if(value < 10_000),
            // The others have no documented range.
            _ => limit.demand.open_if(!((default / 40).max(1)..=default).contains(&value)),
        }
    }
}

/// AGENT-7. `stored` gives the least and the most that a limit may be if the body leaves it out.
pub fn review_slice(
    limits: &Value,
    demand: &mut Demand,
    stored: impl Fn(&str) -> Option<(i64, i64)>,
) {
    let bounds = |key| match limits.get(key) {
        Some(sent) => sent.as_i64().map(|sent| (sent, sent)),
        None => stored(key),
    };
    for (key, times) in WITHIN_A_SLICE {
        match (bounds(key), bounds("sliceWallMs")) {
            _ if limits.get(key).is_none() && limits.get("sliceWallMs").is_none() => {}
            (Some((_, most)), Some((shortest, _))) if most.saturating_mul(times) <= shortest => {}
            (Some((sent, _)), Some((_, longest)))
                if limits.get(key).is_some() && sent.saturating_mul(times) > longest =>
            {
                // Either of the two limits may be blamed.
                let path = format!("limits.{key}");
                demand
                    .invalid("AGENT-7", &path, "does not fit into sliceWallMs")
                    .in_form(INVALID_INPUT);
            }
            _ => demand.open_if(true),
        }
    }
}

fn secrets(mut field: Field) {
    for name in field.texts(32) {
        let rest = CREDENTIAL_PREFIXES.iter().find_map(|prefix| name.strip_prefix(prefix));
        if rest.is_some_and(|rest| rest.len() >= 8) {
            field.clause = "AGENT-5";
            field.refuse("holds a credential");
        } else {
            field.demand.open_if(rest.is_some() || !is_plain_word(&name.into(), "._-"));
        }
    }
}

fn metadata(mut field: Field) {
    let Some(Value::Object(entries)) = field.object() else { return };
    if entries.values().any(|entry| !entry.is_string() && !entry.is_null()) {
        // The refusal may name the entry alone.
        field.refuse("holds what is no string").in_form(INVALID_INPUT);
    } else {
        field.demand.open_if(!is_plain_metadata(field.value));
    }
}
