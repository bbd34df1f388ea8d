//! The `usage` that ends a stream: tokens, and from some gateways the cost.

use serde::Deserialize;

use crate::domain::money::MicroUsd;
use crate::domain::price::{Cost, PriceCard, Usage};
use crate::domain::window::Window;
use crate::model::usd::Usd;

/// How many input tokens an output token is taken to be worth, when nothing says.
const USUAL_OUTPUT_WEIGHT: u64 = 5;

#[derive(Deserialize)]
pub(super) struct ReportedUsage {
    /// Cached ones included.
    prompt_tokens: Option<u32>,
    completion_tokens: Option<u32>,
    total_tokens: Option<u32>,
    prompt_tokens_details: Option<PromptDetails>,
    cost: Option<Usd>,
    cost_details: Option<CostDetails>,
    /// With the operator's own key at the provider, `cost` is only the gateway's fee.
    is_byok: Option<bool>,
}

#[derive(Clone, Copy, Deserialize)]
struct PromptDetails {
    cached_tokens: Option<u32>,
}

#[derive(Clone, Copy, Default, Deserialize)]
struct CostDetails {
    upstream_inference_cost: Option<Usd>,
    upstream_inference_prompt_cost: Option<Usd>,
    upstream_inference_completions_cost: Option<Usd>,
}

impl ReportedUsage {
    /// No prompt is empty, so zeros are a placeholder.
    pub fn is_filled_in(&self) -> bool {
        self.prompt_tokens > Some(0) && self.completion_tokens.is_some()
    }

    pub fn usage(&self) -> Usage {
        let count = |tokens: Option<u32>| u64::from(tokens.unwrap_or(0));
        let prompt = count(self.prompt_tokens);
        let cached = count(self.prompt_tokens_details.and_then(|it| it.cached_tokens)).min(prompt);
        // Where reasoning is left out of the completion, it still shows in the total.
        let beyond_prompt = count(self.total_tokens).saturating_sub(prompt);
        Usage {
            input_tokens: prompt - cached,
            cached_input_tokens: cached,
            output_tokens: count(self.completion_tokens).max(beyond_prompt),
        }
    }

    /// The total is the vendor's. Its split into input and output only shapes the next call's reserve.
    pub fn cost(&self, card: Option<PriceCard>) -> Option<Cost> {
        let details = self.cost_details.unwrap_or_default();
        let upstream = match self.is_byok {
            Some(true) => details.upstream_inference_cost?,
            _ => Usd(0),
        };
        let total = Usd(self.cost?.0 + upstream.0).micros();

        let usage = self.usage();
        let itemised = details
            .upstream_inference_prompt_cost
            .zip(details.upstream_inference_completions_cost)
            .map(|(input, output)| (input.0, output.0));
        let by_card = card
            .map(|card| card.cost(usage, Window::Asap))
            .map(|cost| (cost.input.0.unsigned_abs(), cost.output.0.unsigned_abs()));
        let by_tokens = (
            usage.input_tokens + usage.cached_input_tokens,
            usage.output_tokens * USUAL_OUTPUT_WEIGHT,
        );
        let mut weights = [itemised, by_card, Some(by_tokens)].into_iter().flatten();
        let (input, output) = weights.find(|&weights| weights != (0, 0))?;
        let (input, output) = (u128::from(input), u128::from(output));
        let for_output = (u128::from(total) * output).div_ceil(input + output);
        let (total, output) = (MicroUsd(total as i64), MicroUsd(for_output as i64));
        Some(Cost { input: total - output, output })
    }
}
