//! The answer of the spend route: its shape, its echo of the budget, and its own arithmetic.

use serde_json::Value;

use super::case::Case;
use super::{access, control, meter, period, shown_state};
use crate::oracle::demand::Demand;
use crate::oracle::json::{compact, decimal, integer};
use crate::oracle::judge::{Scope, Shape};
use crate::oracle::requests::settings::SETTINGS;

const COMPONENTS: [&str; 6] = ["inference", "sandbox", "web_search", "browser", "storage", "wakes"];
/// Each figure may be rounded to four decimals.
const ROUNDING: f64 = 0.000_101;
/// So many different amounts, each large enough that another rate would have shown.
const AMOUNTS_THAT_SHOW_THE_RATE: usize = 2;
const LEAST_TELLING_CREDITS: f64 = 0.1;
const SHAPES: &[(&str, Shape, &str)] = &[
    ("spent_credits", Shape::Decimal, "SPEND-2"),
    ("billed_credits", Shape::Decimal, "SPEND-2"),
    ("groups", Shape::List, "SPEND-1"),
    ("metered.available", Shape::Flag, "SPEND-3"),
];
const METERED_SHAPES: &[(&str, Shape, &str)] = &[
    ("spent_micro_usd", Shape::Count, "SPEND-3"),
    ("metered.calls", Shape::Count, "SPEND-3"),
    ("metered.unpriced_calls", Shape::Count, "SPEND-5"),
    ("metered.authority", Shape::Text, "SPEND-3"),
];
const GROUP_SHAPES: &[(&str, Shape, &str)] = &[
    ("key", Shape::Anything, "SPEND-1"),
    ("credits", Shape::Decimal, "SPEND-2"),
    ("calls", Shape::Count, "SPEND-1"),
    ("source", Shape::OneOf(&["meter", "ledger"]), "SPEND-3"),
];
const METERED_GROUP_SHAPES: &[(&str, Shape, &str)] =
    &[("micro_usd", Shape::Count, "SPEND-4"), ("unpriced_calls", Shape::Count, "SPEND-5")];

pub fn review(case: &mut Case, demand: &mut Demand) {
    let request = case.exchange.request;
    let is_plain = |(name, value): &(String, String)| {
        name == "task" || name == "by" && (value == "task" || value == "component")
    };
    demand.open_if(!request.raw.query.iter().all(is_plain));
    control::review_runtime(case, demand);
    if let Some(task) = request.query("task") {
        access::review_task_id(case, demand, task);
    }
}

pub fn read(case: &mut Case) {
    let (exchange, answer) = (case.exchange, case.exchange.json);
    if !access::is_readable(case) {
        return;
    }
    echo_of_the_budget(case, answer);
    shown_state::note_limits(case, answer);
    let by = exchange.request.query("by").unwrap_or("component");
    let mut is_sound = case.judge.shapes(answer, SHAPES)
        && exchange.has_plain_query()
        && matches!(by, "component" | "task");
    if !is_sound {
        return;
    }
    is_sound &= case
        .judge
        .is(
            if by == "task" { "SPEND-4" } else { "SPEND-1" },
            (answer, "by"),
            by,
            "as the request asks",
        )
        .held();
    let is_metered = answer["metered"]["available"] == true;
    if is_metered {
        is_sound &= case.judge.shapes(answer, METERED_SHAPES);
    } else if case.agent.board.tasks.values().any(|task| task.started.is_some())
        && !case.world.has_conditions(case.agent)
    {
        case.judge.is(
            "SPEND-3",
            (answer, "metered.available"),
            true,
            "since a runtime has run its tasks",
        );
    }
    let groups = answer["groups"].as_array().map_or(&[][..], Vec::as_slice);
    for group in groups {
        case.within(
            Scope::Row { list: "groups", key: "key", value: compact(&group["key"]) },
            |case| {
                is_sound &= read_group(case, group, by == "component" && is_metered);
            },
        );
    }
    if by == "component" {
        for key in COMPONENTS {
            case.within(Scope::Row { list: "groups", key: "key", value: key.into() }, |case| {
                let holds = groups.iter().filter(|group| group["key"] == key).count() == 1;
                is_sound &= case
                    .judge
                    .field(
                        "SPEND-1",
                        (&Value::Null, "key"),
                        holds,
                        format_args!("one group for {key}"),
                    )
                    .held();
            });
        }
    }
    if is_sound && is_metered {
        if exchange.query("task").is_none() {
            totals(case, answer, groups);
        }
        total_in_credits(case, answer);
        meter::read(case, groups);
    }
}

fn echo_of_the_budget(case: &mut Case, answer: &Value) {
    for (setting, history) in SETTINGS.iter().zip(&mut case.agent.settings) {
        if let Some(name) = setting.path.strip_prefix("budget.").filter(|name| *name != "alert_at")
        {
            let shown = answer.get(name).map(compact);
            if let Some(shown) = shown.as_ref().filter(|_| !case.agent.was_made_in_sight) {
                history.allow(case.exchange.span, shown);
            }
            case.judge.agrees(
                "SPEND-3",
                (answer, name),
                shown,
                (history, case.exchange.span),
                "as in the agent's budget",
            );
        }
    }
    period::read_start(case, (answer, "period_start"), &answer["period"]);
}

fn read_group(case: &mut Case, group: &Value, is_a_component: bool) -> bool {
    let has_run = case.activity().may_have_run;
    let judge = &mut *case.judge;
    let mut is_sound = judge.shapes(group, GROUP_SHAPES);
    let key = group["key"].as_str().filter(|key| is_a_component && COMPONENTS.contains(key));
    if let Some(key) = key {
        let source = if key == "inference" { "meter" } else { "ledger" };
        is_sound &=
            judge.is("SPEND-3", (group, "source"), source, "the source of that component").held();
    }
    let is_zero = decimal(&group["credits"]) == Some(0.0);
    if key == Some("wakes") {
        judge.field("SPEND-1", (group, "credits"), is_zero, "zero, since wakes have no rate");
        judge.is("SPEND-1", (group, "rate_configured"), false, "since wakes have no rate");
    } else if !has_run && key.is_some_and(|key| key != "storage") {
        judge.field(
            "SPEND-7",
            (group, "credits"),
            is_zero,
            "zero, since the agent has run no task",
        );
        judge.is("SPEND-7", (group, "calls"), 0, "since the agent has run no task");
    }
    if group["source"] == "meter" && judge.shapes(group, METERED_GROUP_SHAPES) {
        let [calls, unpriced, amount] =
            ["calls", "unpriced_calls", "micro_usd"].map(|name| integer(&group[name]));
        judge.field(
            "SPEND-5",
            (group, "unpriced_calls"),
            unpriced <= calls,
            "no more than `calls`",
        );
        judge.field(
            "SPEND-5",
            (group, "calls"),
            amount == Some(0) || calls > unpriced,
            "a priced call, since money was spent",
        );
        credits_for(
            case,
            (group, "credits"),
            amount.unwrap_or_default(),
            calls.unwrap_or_default(),
        );
        return is_sound;
    }
    is_sound && group["source"] != "meter"
}

/// The vendor's own sample breaks its rate by half. So only the order of magnitude is judged, until the deployment has
/// shown that it keeps to the rate.
fn credits_for(case: &mut Case, field: (&Value, &'static str), micro_usd: i64, calls: i64) {
    let (due, shown) =
        (micro_usd as f64 / 50_000.0, decimal(&field.0[field.1]).unwrap_or_default());
    let is_exact = (shown - due).abs() <= ROUNDING * calls.max(1) as f64;
    let is_near = shown <= due * 2.0 + ROUNDING && due <= shown * 2.0 + ROUNDING;
    let world = &mut *case.world;
    let keeps_the_rate = world.amounts_at_the_rate.len() >= AMOUNTS_THAT_SHOW_THE_RATE;
    world.has_left_the_rate |= !is_exact;
    if !keeps_the_rate && !world.has_left_the_rate && due >= LEAST_TELLING_CREDITS {
        world.amounts_at_the_rate.insert(micro_usd);
    }
    let holds = if keeps_the_rate { is_exact } else { is_near };
    case.judge.field("SPEND-2", field, holds, format_args!("about {due:.4}"));
}

/// Whatever the two totals cover, it is the same.
fn total_in_credits(case: &mut Case, answer: &Value) {
    if decimal(&answer["billed_credits"]) == Some(0.0) {
        let [amount, calls] =
            [&answer["spent_micro_usd"], &answer["metered"]["calls"]].map(integer);
        credits_for(
            case,
            (answer, "spent_credits"),
            amount.unwrap_or_default(),
            calls.unwrap_or_default(),
        );
    }
}

/// One of the vendor's guides adds the ledger to the totals, so they are exact only while nothing is billed.
fn totals(case: &mut Case, answer: &Value, groups: &[Value]) {
    let of = |source: &'static str| groups.iter().filter(move |group| group["source"] == source);
    let credits = |source| of(source).filter_map(|group| decimal(&group["credits"])).sum::<f64>();
    let sum =
        |name| of("meter").filter_map(|group| integer(&group[name])).fold(0, i64::saturating_add);
    let is_near = |name, sum: f64| {
        decimal(&answer[name])
            .is_some_and(|shown| (shown - sum).abs() <= 2.0 * ROUNDING * groups.len().max(1) as f64)
    };
    let (clause, because) = (
        if answer["by"] == "task" { "SPEND-4" } else { "SPEND-3" },
        "the sum of the meter's groups",
    );
    let judge = &mut *case.judge;
    judge.is(clause, (answer, "metered.calls"), sum("calls"), because);
    judge.is("SPEND-5", (answer, "metered.unpriced_calls"), sum("unpriced_calls"), because);
    if decimal(&answer["billed_credits"]) == Some(0.0) {
        judge.is(clause, (answer, "spent_micro_usd"), sum("micro_usd"), because);
        judge.field(
            clause,
            (answer, "spent_credits"),
            is_near("spent_credits", credits("meter")),
            because,
        );
    }
    if answer["by"] == "component" {
        judge.field(
            "SPEND-3",
            (answer, "billed_credits"),
            is_near("billed_credits", credits("ledger")),
            "the sum of the ledger's groups",
        );
    }
}
