//! The budget gate, which every model call passes first.

use serde_json::json;

use super::agent::Agent;
use super::defect::{Defect, Defects};
use super::money::{MicroUsd, Rates};
use super::string_enum::string_enum;
use super::task::{Task, TaskEnding, TaskError};
use super::time::Timestamp;

string_enum! {
    pub enum ReserveSource { Observed, Card, None }
}

/// What a call can be priced from before it is made.
#[derive(Clone, Copy, Debug)]
pub struct PriceQuote {
    pub rates: Option<Rates>,
    pub source: ReserveSource,
    pub clamped_by_card: bool,
}

impl PriceQuote {
    pub fn new(observed: Option<Rates>, card: Option<Rates>) -> Self {
        let (rates, source) = match (observed, card) {
            (Some(observed), Some(card)) => (Some(observed.lowest(card)), ReserveSource::Observed),
            (Some(observed), None) => (Some(observed), ReserveSource::Observed),
            (None, Some(card)) => (Some(card), ReserveSource::Card),
            (None, None) => (None, ReserveSource::None),
        };
        Self { rates, source, clamped_by_card: observed.is_some() && rates != observed }
    }
}

/// Spend beside the two limits on it: the agent's cap for the period, and the task's ceiling.
#[derive(Clone, Copy, Debug)]
pub struct BudgetGate {
    pub spent: MicroUsd,
    cap: MicroUsd,
    task_spent: MicroUsd,
    ceiling: MicroUsd,
}

/// The largest call that the money allows. If it does not fit, it is the smallest that was tried.
#[derive(Clone, Copy, Debug)]
pub struct CallAllowance {
    pub max_output_tokens: u64,
    pub reserve: MicroUsd,
}

impl BudgetGate {
    pub fn new(agent: &Agent, task: &Task, now: Timestamp, defects: Defects) -> Self {
        let budget = &agent.config.budget;
        let mut gate = Self {
            spent: agent.state.inference.read(budget.period, now).micro_usd,
            cap: budget.cap_micro_usd,
            task_spent: task.progress.spent,
            ceiling: budget.max_task_micro_usd,
        };
        let is_first_task_of_period = gate.spent <= gate.task_spent;
        if defects.has(Defect::CapAdmissionOnly) && is_first_task_of_period {
            gate.cap = MicroUsd::UNLIMITED;
        }
        if defects.has(Defect::TaskCeilingUnenforced) {
            gate.ceiling = MicroUsd::UNLIMITED;
        }
        gate
    }

    /// Sizes a call: the full output ceiling, or the most that fits, down to a quarter of it.
    pub fn size(
        &self,
        quote: PriceQuote,
        prompt_tokens: u64,
        full_output_tokens: u64,
    ) -> CallAllowance {
        let Some(rates) = quote.rates else {
            return CallAllowance {
                max_output_tokens: full_output_tokens,
                reserve: MicroUsd::ZERO,
            };
        };
        let left = (self.cap - self.spent).min(self.ceiling - self.task_spent);
        let affordable = rates.output.tokens_for(left - rates.input.cost(prompt_tokens));
        let max_output_tokens =
            affordable.clamp(full_output_tokens.div_ceil(4), full_output_tokens);
        CallAllowance { max_output_tokens, reserve: rates.cost(prompt_tokens, max_output_tokens) }
    }

    /// Before a call. Even one with no known price needs some money to be left.
    pub fn admit(&self, allowance: CallAllowance) -> Result<(), TaskEnding> {
        self.decide(allowance.reserve, allowance.reserve.max(MicroUsd(1)))
    }

    /// After a call, which may have cost more than was reserved for it.
    pub fn settle(&self) -> Result<(), TaskEnding> {
        self.decide(MicroUsd::ZERO, MicroUsd::ZERO)
    }

    fn decide(&self, reserve: MicroUsd, needed: MicroUsd) -> Result<(), TaskEnding> {
        let Self { spent, cap, task_spent, ceiling } = *self;
        if needed > cap - spent {
            let message = format!(
                "The agent has spent {spent}, and with a reserve of {reserve} its cap of {cap} allows no further call"
            );
            let details = json!({"spent_micro_usd": spent, "reserve_micro_usd": reserve, "cap_micro_usd": cap});
            return Err(TaskEnding::Braked(TaskError::new("budget_exhausted", message, details)));
        }
        if needed > ceiling - task_spent {
            let message = format!(
                "The task has spent {task_spent}, and with a reserve of {reserve} its ceiling of {ceiling} allows no further call"
            );
            let details = json!({"task_micro_usd": task_spent, "reserve_micro_usd": reserve, "max_task_micro_usd": ceiling});
            return Err(TaskEnding::Failed(TaskError::new("budget_exhausted", message, details)));
        }
        Ok(())
    }
}
