//! Values for the fields of an agent.

use serde_json::{Value, json};

use super::dice::Dice;
use super::draft::Draft;
use super::values::{labels, list, long_text, text, text_within, wide_integer};
use crate::oracle::PERIODS;
use crate::outcome::WINDOWS;
use crate::safety::RunId;

/// All but `paused`.
pub const FIELDS: [&str; 12] = [
    "name",
    "model",
    "budget",
    "instructions",
    "delegate_models",
    "completion_window",
    "tools",
    "limits",
    "schedule",
    "secrets",
    "connections",
    "metadata",
];
const TOOLS: [&str; 6] =
    ["web_search", "browser", "storage", "delegation", "connections", "sandbox"];
/// The first value of each goes with the first or the default of every other. The second is its default.
const LIMITS: [(&str, &[u64]); 11] = [
    ("sliceWallMs", &[840_000, 600_000, 240_000, 30_000]),
    ("turnWallMs", &[30_000, 300_000, 240_000, 600_000, 600_001]),
    ("toolTimeoutMs", &[15_000, 120_000, 300_000, 300_001, 420_000]),
    ("maxToolCallsPerTurn", &[32, 8, 1]),
    ("maxTurnsPerSlice", &[2, 40, 1]),
    ("maxTurnsPerTask", &[7, 200, 2]),
    ("taskWallMs", &[1_800_000, 3_600_000, (1 << 31) + 1]),
    ("maxSubrequestsPerSlice", &[800, 900]),
    ("maxDepth", &[2, 1]),
    ("deferredMaxMs", &[60_000, 3_600_000, (1 << 32) + 1]),
    ("maxPollAttempts", &[1, 30]),
];
/// A simulated call costs about 12,000 micro-USD, so these stop a task at its first call, or at a later one.
const TIGHT_AMOUNTS: [u64; 8] = [1, 15_000, 25_000, 40_000, 50_000, 60_000, 80_000, 120_000];
pub const ZONES: [&str; 6] = [
    "UTC",
    "America/Los_Angeles",
    "Asia/Kathmandu",
    "Europe/Berlin",
    "Pacific/Kiritimati",
    "Australia/Lord_Howe",
];

/// One that is meant to be valid for the current agent. `is_new` rules out what would make its creation doubtful.
pub fn value(draft: &Draft, field: &str, is_new: bool) -> Value {
    let (dice, is_marked_by_metadata) = (&draft.dice, draft.agent().is_marked_by_metadata);
    match field {
        "name" if is_marked_by_metadata => {
            json!(dice.pick(&["n", "twin", "twin", " Two  Words ", "-_-", "007", &"N".repeat(64)]))
        }
        "name" => json!(dice.pick(&["$name", "$name-B", "$name c "])),
        "model" if is_new => json!(dice.pick(&["$model", "$window_model"])),
        "model" => json!(dice.pick(&["$model", "$window_model", "Example/Auto-Best_4.2"])),
        "budget" => budget(draft),
        "instructions" if is_new => json!(format!("Be brief. {}", dice.between(0..=99))),
        "instructions" if dice.chance(10) => json!(""),
        "instructions" => json!(text_within(dice, 8_192)),
        "delegate_models" => list(dice, 8, |number| format!("example/helper-{number}")),
        "completion_window" => json!(dice.pick(&WINDOWS)),
        "tools" => dice.some_fields(if is_new { 80 } else { 35 }, &TOOLS, |tool| match tool {
            "sandbox" => json!(dice.pick(&["none", "auto"])),
            _ => json!(dice.chance(50)),
        }),
        "limits" => dice.some_fields(20, &LIMITS.map(|(name, _)| name), |name| {
            let options = LIMITS.iter().find(|limit| limit.0 == name).map_or(&[1][..], |it| it.1);
            json!(if is_new { options[0] } else { dice.pick(options) })
        }),
        "schedule" if dice.chance(40) => schedule_entry(draft, is_new),
        "schedule" => (0..dice.between(0..=3)).map(|_| schedule_entry(draft, is_new)).collect(),
        "secrets" => list(dice, 32, |number| match number % 4 {
            0 => format!("task-queue.{number}"),
            1 => format!("VAULT_ENTRY_{number}"),
            _ => format!("vault.entry{number}"),
        }),
        "connections" => list(dice, 32, |number| match number % 8 {
            0 => "c".repeat(200),
            1 if !is_new => "é".repeat(200),
            _ => format!("Connection-{number}"),
        }),
        _ => {
            let mut metadata = if is_new { json!({"team": "a"}) } else { labels(dice) };
            if is_marked_by_metadata {
                metadata[RunId::METADATA_KEY] = json!("$run");
            }
            metadata
        }
    }
}

/// The field as the agent was last sent it, with one part changed. A careless server takes that for no change.
pub fn nearly_the_same(draft: &Draft, field: &str) -> Value {
    let (dice, mut same) = (&draft.dice, draft.agent().sent[field].clone());
    let (part, fresh) = match (field, &mut same) {
        ("schedule", Value::Array(entries)) if !entries.is_empty() => {
            let index = dice.between(0..=entries.len() - 1);
            (&mut entries[index], json!({"tz": dice.pick(&ZONES), "enabled": dice.chance(50)}))
        }
        ("schedule", entry) => (entry, schedule_entry(draft, true)),
        ("limits", limits) => {
            let were_sent = LIMITS.iter().filter(|(name, _)| limits.get(name).is_some());
            let defaults = were_sent.map(|(name, options)| (*name, options[1])).collect();
            (limits, defaults)
        }
        (_, whole) => (whole, value(draft, field, false)),
    };
    let keys: Vec<_> = fresh.as_object().into_iter().flat_map(|fields| fields.keys()).collect();
    if keys.is_empty() || !part.is_object() {
        return value(draft, field, false);
    }
    let key = dice.pick(&keys);
    part[key] = fresh[key].clone();
    same
}

/// For `limits` or `tools`: objects of one key each, with a value that is not its default and goes with any other.
pub fn each_key_changed(draft: &Draft, field: &str) -> Vec<Value> {
    if field == "limits" {
        let less = |(name, options): &(&str, &[u64])| json!({*name: options[1] - draft.dice.between(1..=5) as u64});
        return LIMITS
            .iter()
            .filter(|(name, options)| options[1] > 5 && *name != "sliceWallMs")
            .map(less)
            .collect();
    }
    TOOLS[..5]
        .iter()
        .map(|tool| json!({*tool: draft.agent().sent["tools"][tool] != true}))
        .collect()
}

pub fn budget(draft: &Draft) -> Value {
    let dice = &draft.dice;
    let amount = |usual: u64| match dice.between(0..=9) {
        0..=2 => dice.pick(&TIGHT_AMOUNTS),
        // The two widest are beyond what every language reads exactly.
        3 | 4 => wide_integer(dice).min((1 << 53) - 1),
        _ => usual + dice.between(0..=999) as u64,
    };
    let mut budget = dice.some_fields(40, &["alert_at", "hard"], |key| match key {
        "hard" => json!(dice.chance(40)),
        _ => dice.pick(&[json!(null), json!(0), json!(1), json!(0.005), json!(dice.fraction())]),
    });
    budget["cap_micro_usd"] = amount(1_000_000).into();
    budget["max_task_micro_usd"] = amount(400_000).into();
    budget["period"] =
        if dice.chance(8) { dice.pick(&PERIODS) } else { draft.agent().period }.into();
    budget
}

pub fn schedule_entry(draft: &Draft, is_new: bool) -> Value {
    let dice = &draft.dice;
    let mut entry = dice.some_fields(50, &["tz", "window", "enabled"], |key| match key {
        "tz" => json!(dice.pick(&ZONES)),
        "window" => json!(dice.pick(&WINDOWS)),
        _ => json!(dice.chance(50)),
    });
    let time = format!("{} {}", cron_field(dice, 0, 59), cron_field(dice, 0, 23));
    let (day, month, weekday) =
        (cron_field(dice, 1, 28), cron_field(dice, 1, 12), cron_field(dice, 0, 6));
    let days = [
        format!("* * {weekday}"),
        format!("{day} {month} *"),
        format!("{day} * *"),
        format!("1 {month} *"),
        "31 * *".into(),
        "* * *".into(),
    ];
    // Where a fire would cost money, a pause that does not hold must not be enough to let one through.
    let days = if draft.scope.runs_tasks { dice.pick(&days) } else { "29 2 *".into() };
    entry["cron"] = json!(format!("{time} {days}"));
    entry["text"] = json!(match is_new {
        true => "Reply with the one word: ok.".to_owned(),
        false if dice.chance(25) => long_text(dice, 8_192),
        false => text(dice),
    });
    entry
}

/// A number, a list, a range, or a step through a range or through all.
fn cron_field(dice: &Dice, least: usize, most: usize) -> String {
    let from = dice.between(least..=most - 1);
    let (to, step) = (dice.between(from + 1..=most), dice.between(2..=5));
    let forms = [
        format!("{from}"),
        format!("{to}"),
        format!("{from},{to}"),
        format!("{from}-{to}"),
        format!("{from}-{to}/{step}"),
        format!("*/{step}"),
    ];
    dice.pick(&forms)
}
