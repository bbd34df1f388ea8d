//! An agent's record, on whichever route it is shown.

use serde_json::Value;

use super::case::Case;
use super::{agent_state, agreement, period, shown_state};
use crate::oracle::json::{at, compact, is_one_of, mentions};
use crate::oracle::judge::Shape;
use crate::oracle::requests::settings::{SETTINGS, tool_off};
use crate::oracle::route::Route;
use crate::oracle::vocabulary::{LIMITS, SANDBOX_MODES, TOOLS, WITHIN_A_SLICE};

const REASONS: Shape =
    Shape::OneOf(&["no_substrate", "not_configured", "credential_rejected", "credential_foreign"]);

pub fn read(case: &mut Case, record: &Value) {
    identity(case, record);
    settings(case, record);
    TOOLS.iter().for_each(|tool| effective_tool(case, record, tool));
    slice(case, record);
    period::read_start(case, (record, "budget.period_start"), &record["budget"]["period"]);
    agreement::read_harness_digest(case, record);
    agent_state::read(case, record);
    if case.world.is_shared {
        shown_state::read_agent(case, record);
    }
}

fn identity(case: &mut Case, record: &Value) {
    let Case { agent, exchange, judge, .. } = case;
    judge.shapes(record, &[("tenant_user_id", Shape::Text, "AGENT-1")]);
    if let Some(owner) = &agent.owner {
        judge.is("AUTH-2", (record, "tenant_user_id"), owner.as_str(), "its child project");
    }
    let (shown, history) =
        (record.get("project_id").map(compact), (&mut agent.project_id, exchange.span));
    judge.shapes(record, &[("project_id", Shape::OrNull(&Shape::Text), "AGENT-1")]);
    judge.agrees("AGENT-1", (record, "project_id"), shown, history, "as it was shown before");
}

fn settings(case: &mut Case, record: &Value) {
    let Case { agent, exchange, judge, .. } = case;
    for (setting, history) in SETTINGS.iter().zip(&mut agent.settings) {
        let is_named = || at(&exchange.body, &setting.path).is_some();
        let (clause, because) = match exchange.target.route {
            Route::CreateAgent | Route::UpdateAgent if is_named() => {
                (setting.clause, "as it was sent")
            }
            Route::CreateAgent => (setting.clause, "its default"),
            Route::UpdateAgent if setting.is_set_by(&exchange.body) => {
                ("AGENT-8", "its default in a new budget")
            }
            Route::UpdateAgent => {
                ("AGENT-8", "as it was before this update, which does not name it")
            }
            _ => (setting.clause, "as the accepted writes left it"),
        };
        let shown = setting.shown_by(record);
        let is_own_write =
            exchange.target.route == Route::UpdateAgent && setting.is_set_by(&exchange.body);
        if let Some(shown) = shown.as_ref().filter(|_| !agent.was_made_in_sight && !is_own_write) {
            history.allow(exchange.span, shown);
        }
        judge.agrees(clause, (record, &setting.shown_at), shown, (history, exchange.span), because);
    }
}

fn effective_tool(case: &mut Case, record: &Value, tool: &str) {
    let toggle = &record["tools"][tool];
    let requested = &toggle["requested"];
    if !requested.is_boolean() && !is_one_of(requested, SANDBOX_MODES) {
        return;
    }
    let (off, effective) = (tool_off(tool), &toggle["effective"]);
    // One page has `delegate_models` as the only switch for delegation.
    let holds = *effective == off
        || effective == requested
        || tool == "delegation" && effective == true && mentions(&record["delegate_models"], "/");
    let expected = format_args!("{off}, or as requested, since a kit never adds a tool");
    case.judge.field("AGENT-10", (record, &format!("tools.{tool}.effective")), holds, expected);
    if !toggle["unavailable_reason"].is_null() {
        let path = format!("tools.{tool}.unavailable_reason");
        case.judge.shapes(record, &[(&path, REASONS, "AGENT-10")]);
        case.judge.field(
            "AGENT-10",
            (record, &path),
            *effective == off,
            "nothing, since the tool is effective",
        );
        agreement::read_unavailable_reason(case, record, tool);
    }
}

/// A default may stand beside a shorter slice.
fn slice(case: &mut Case, record: &Value) {
    let limits = &record["limits"];
    for (key, times) in WITHIN_A_SLICE {
        if let (Some(limit), Some(slice)) = (limits[key].as_i64(), limits["sliceWallMs"].as_i64())
            && !LIMITS.contains(&(key, limit))
            && case.exchange.target.route == Route::UpdateAgent
        {
            let holds = limit.saturating_mul(times) <= slice;
            case.judge.field(
                "AGENT-7",
                (record, &format!("limits.{key}")),
                holds,
                format_args!("at most {}", slice / times),
            );
        }
    }
}
