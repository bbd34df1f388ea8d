//! Spend: the runtime's meter beside the credit ledger. They are two records, and are never summed.

use std::collections::BTreeMap;

use axum::Json;
use axum::http::Method;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::api::access::TargetAgent;
use crate::api::app::AppState;
use crate::api::routes::Routes;
use crate::api::wire::Query;
use crate::clock;
use crate::domain::budget::Period;
use crate::domain::conditions::RuntimeAvailability;
use crate::domain::defect::Defect;
use crate::domain::meter::{SpendComponent, SpendTally};
use crate::domain::money::MicroUsd;
use crate::domain::refusal::{Refusal, Result};
use crate::domain::time::Timestamp;

pub fn add(routes: &mut Routes) {
    routes.add(Method::GET, "/{agent_id}/spend", read, "Read spend");
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Grouping {
    #[default]
    Component,
    Task,
}

#[derive(Deserialize, JsonSchema)]
struct SpendQuery {
    #[serde(default)]
    by: Grouping,
    /// All that this task has spent, in any period.
    task: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Spend {
    period: Period,
    period_start: Timestamp,
    cap_micro_usd: MicroUsd,
    max_task_micro_usd: MicroUsd,
    hard: bool,
    spent_credits: String,
    spent_micro_usd: MicroUsd,
    billed_credits: String,
    metered: MeterSummary,
    by: Grouping,
    groups: Vec<SpendGroup>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Metered")]
struct MeterSummary {
    available: bool,
    calls: i64,
    unpriced_calls: i64,
    authority: Option<&'static str>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Group")]
struct SpendGroup {
    key: String,
    credits: String,
    calls: i64,
    source: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    micro_usd: Option<MicroUsd>,
    #[serde(skip_serializing_if = "Option::is_none")]
    unpriced_calls: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rate_configured: Option<bool>,
}

impl SpendGroup {
    fn new(key: String, tally: SpendTally, is_metered: bool) -> Self {
        Self {
            rate_configured: (key == SpendComponent::Wakes.as_str()).then_some(false),
            key,
            credits: tally.micro_usd.credits(),
            calls: tally.calls,
            source: if is_metered { "meter" } else { "ledger" },
            micro_usd: is_metered.then_some(tally.micro_usd),
            unpriced_calls: is_metered.then_some(tally.unpriced_calls),
        }
    }
}

async fn read(
    app: AppState,
    target: TargetAgent,
    Query(query): Query<SpendQuery>,
) -> Result<Json<Spend>> {
    let agent = app.store.agent(target.agent_id).await?;
    let has_runtime = agent.conditions.runtime != RuntimeAvailability::Absent;
    if has_runtime {
        agent.conditions.require_runtime()?;
    }
    let (budget, now) = (&agent.config.budget, clock::project_now(&agent.conditions));

    let mut charges = match (&query.task, query.by) {
        (Some(task), _) => {
            let task_id = task.parse().map_err(|_| Refusal::not_found("task"))?;
            app.store.spend_of_task(app.store.task(agent.id, task_id).await?.0.id).await?
        }
        (None, Grouping::Task) => {
            app.store.spend_since(agent.id, budget.period.start(now).unwrap_or_default()).await?
        }
        // The agent's own totals spare a sum over all of its calls.
        (None, Grouping::Component) => vec![
            (agent.id, SpendComponent::Inference, agent.state.inference.read(budget.period, now)),
            (agent.id, SpendComponent::Sandbox, agent.state.sandbox.read(budget.period, now)),
        ],
    };
    let reads_meter = has_runtime && !app.exhibits(Defect::SpendReadsLedgerOnly);
    charges.retain(|&(_, component, _)| reads_meter || component != SpendComponent::Inference);

    let mut totals: BTreeMap<_, _> = SpendComponent::VARIANTS
        .iter()
        .map(|&component| (component, SpendTally::default()))
        .collect();
    let is_metered = |component| has_runtime && component == SpendComponent::Inference;
    let mut groups = Vec::new();
    for (task_id, component, tally) in charges {
        *totals.entry(component).or_default() += tally;
        if query.by == Grouping::Task && is_metered(component) == has_runtime {
            groups.push(SpendGroup::new(task_id.to_string(), tally, has_runtime));
        }
    }
    for (&component, &tally) in totals.iter().filter(|_| query.by == Grouping::Component) {
        groups.push(SpendGroup::new(component.to_string(), tally, is_metered(component)));
    }
    let inference = totals.remove(&SpendComponent::Inference).unwrap_or_default();
    let billed = totals.values().fold(MicroUsd::ZERO, |sum, tally| sum + tally.micro_usd);
    Ok(Json(Spend {
        period: budget.period,
        period_start: agent.period_start(now),
        cap_micro_usd: budget.cap_micro_usd,
        max_task_micro_usd: budget.max_task_micro_usd,
        hard: budget.hard,
        spent_credits: inference.micro_usd.credits(),
        spent_micro_usd: inference.micro_usd,
        billed_credits: billed.credits(),
        metered: MeterSummary {
            available: has_runtime,
            calls: inference.calls,
            unpriced_calls: inference.unpriced_calls,
            authority: has_runtime.then_some("runtime"),
        },
        by: query.by,
        groups,
    }))
}
