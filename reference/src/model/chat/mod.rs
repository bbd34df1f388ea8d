//! A real model, behind any OpenAI-compatible chat-completions endpoint.

mod answer;
mod client;
mod echo;
mod finish;
mod refusal;
mod request;
mod text_frame;
mod tool_calls;
mod usage;

use std::num::NonZeroUsize;

use futures_util::stream::{BoxStream, StreamExt};
use sse_core::{SseDecoder, SseEvent};

use self::answer::{AnswerBuilder, CallTerms};
use self::client::Client;
pub use self::client::ModelEndpoint;
use super::rate_card::RateCard;
use crate::domain::price::PriceCard;
use crate::domain::window::Window;
use crate::domain::{KB, MB};
use crate::model::interface::{Model, ModelError, ModelOutput, Prompt};

/// Some endpoints send a whole tool call in one frame.
const MAX_FRAME_BYTES: NonZeroUsize = NonZeroUsize::new(MB).expect("it is not zero");
/// A token may have a frame to itself, of a few hundred bytes.
const MAX_BYTES_PER_TOKEN: u64 = 2 * KB as u64;

pub struct ChatModel {
    client: Client,
    rate_card: RateCard,
    output_ceiling: u64,
}

impl ChatModel {
    pub fn new(endpoint: &ModelEndpoint) -> anyhow::Result<Self> {
        let rate_card = endpoint.rate_card.as_deref().map(RateCard::read).transpose()?;
        Ok(Self {
            client: Client::new(endpoint)?,
            rate_card: rate_card.unwrap_or_default(),
            output_ceiling: endpoint.max_output_tokens,
        })
    }
}

impl Model for ChatModel {
    fn transport(&self) -> &'static str {
        "chat_completions"
    }

    fn is_simulated(&self) -> bool {
        false
    }

    fn card(&self, model: &str) -> Option<PriceCard> {
        self.rate_card.card(model)
    }

    fn serves(&self, model: &str, window: Window) -> bool {
        window == Window::Asap || self.rate_card.service_tier(model, window).is_some()
    }

    fn output_ceiling(&self) -> u64 {
        self.output_ceiling
    }

    fn prompt_tokens(&self, prompt: &Prompt) -> u64 {
        request::most_tokens(prompt)
    }

    fn call<'a>(
        &'a self,
        prompt: &'a Prompt,
        window: Window,
        max_output_tokens: u64,
    ) -> BoxStream<'a, Result<ModelOutput, ModelError>> {
        let card = self.card(&prompt.model);
        let service_tier = self.rate_card.service_tier(&prompt.model, window);
        let mut answer =
            AnswerBuilder::new(CallTerms { prompt, max_output_tokens, card, window, service_tier });
        let outputs = async_stream::try_stream! {
            let body = request::body(prompt, self.rate_card.served_as(&prompt.model), service_tier);
            let mut response = self.client.open(body, max_output_tokens).await?;
            let mut bytes_left = MAX_BYTES_PER_TOKEN.saturating_mul(max_output_tokens).max(MB as u64);
            let mut decoder = SseDecoder::with_limit(MAX_FRAME_BYTES);
            let too_long = || self.client.broke_off("it is longer than its output ceiling allows");

            'frames: loop {
                let read = self.client.read(&mut response).await;
                // A connection that fails once the answer is whole takes at most the usage with it.
                let read = if answer.has_finish_reason() { read.unwrap_or(None) } else { read? };
                let Some(mut bytes) = read else { break };
                bytes_left = bytes_left.checked_sub(bytes.len() as u64).ok_or_else(too_long)?;
                while let Some(event) = decoder.next(&mut bytes) {
                    let SseEvent::Message(frame) = event.map_err(|_| too_long())? else { continue };
                    for output in answer.add_frame(&frame.event, &frame.data) {
                        yield output;
                    }
                    if answer.fault.is_some() || frame.data.trim() == "[DONE]" {
                        break 'frames;
                    }
                }
            }
            let completion = answer.finish().map_err(|why| self.client.broke_off(&why))?;
            yield ModelOutput::End(Box::new(completion));
        };
        outputs.boxed()
    }
}
