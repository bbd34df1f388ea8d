//! Puts an answer together from the chunks of its stream. Any member of a chunk may be absent or null.

use serde::Deserialize;
use serde_json::{Value, json};
use uuid::Uuid;

use super::client::explanation;
use super::request::most_tokens;
use super::usage::ReportedUsage;
use crate::domain::price::{PriceCard, Usage};
use crate::domain::transcript::ToolCall;
use crate::model::interface::{Completion, ModelOutput, Prompt};

/// Far more than any agent may run in a turn.
const MAX_CALLS: usize = 256;

#[derive(Default)]
pub(super) struct AnswerBuilder {
    calls: Vec<PartialCall>,
    bytes_written: usize,
    is_finished: bool,
    usage: Option<ReportedUsage>,
}

#[derive(Deserialize)]
struct CompletionChunk {
    choices: Option<Vec<Choice>>,
    usage: Option<ReportedUsage>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Choice {
    delta: Option<Delta>,
    finish_reason: Option<String>,
}

#[derive(Default, Deserialize)]
struct Delta {
    content: Option<String>,
    refusal: Option<String>,
    reasoning: Option<String>,
    reasoning_content: Option<String>,
    tool_calls: Option<Vec<CallFragment>>,
}

#[derive(Deserialize)]
struct CallFragment {
    index: Option<u64>,
    id: Option<String>,
    function: Option<Function>,
}

#[derive(Default, Deserialize)]
struct Function {
    name: Option<String>,
    arguments: Option<String>,
}

struct PartialCall {
    index: Option<u64>,
    id: Option<String>,
    name: String,
    arguments: String,
}

impl AnswerBuilder {
    /// Returns what the chunk adds, or why the answer cannot go on.
    pub fn add(&mut self, chunk: &str) -> Result<Vec<ModelOutput>, String> {
        let CompletionChunk { choices, usage, error } =
            serde_json::from_str(chunk).map_err(|_| "a frame is no chat-completion chunk")?;
        if let Some(error) = error {
            return Err(explanation(&error).unwrap_or("the endpoint sent an error").to_owned());
        }
        self.usage = usage.filter(ReportedUsage::is_filled_in).or(self.usage.take());
        let Some(Choice { delta, finish_reason }) = choices.into_iter().flatten().next() else {
            return Ok(Vec::new());
        };
        match finish_reason.as_deref() {
            None | Some("") => {}
            Some("error") => return Err("the endpoint ended it with an error".to_owned()),
            Some(_) => self.is_finished = true,
        }

        let delta = delta.unwrap_or_default();
        let text: String = [delta.content, delta.refusal].into_iter().flatten().collect();
        let mut unshown = delta.reasoning_content.or(delta.reasoning).map_or(0, |text| text.len());
        for fragment in delta.tool_calls.into_iter().flatten() {
            unshown += self.add_to_call(fragment)?;
        }
        self.bytes_written += text.len() + unshown;
        let text = (!text.is_empty()).then(|| ModelOutput::Text(text.into()));
        Ok(text.into_iter().chain((unshown > 0).then_some(ModelOutput::Unshown(unshown))).collect())
    }

    /// Returns how many bytes it added.
    fn add_to_call(
        &mut self,
        CallFragment { index, id, function }: CallFragment,
    ) -> Result<usize, String> {
        let Function { name, arguments } = function.unwrap_or_default();
        let (name, arguments) = (name.unwrap_or_default(), arguments.unwrap_or_default());
        let bytes = name.len() + arguments.len();
        let id = id.filter(|id| !id.is_empty());
        let is_full = self.calls.len() == MAX_CALLS;
        // Some endpoints give every call the same index, or none, and tell them apart by id.
        match self.calls.iter_mut().rfind(|call| call.index == index) {
            Some(call) if name.is_empty() || id.is_none() || id == call.id => {
                call.arguments += &arguments;
                if call.name.is_empty() {
                    call.name = name;
                }
            }
            _ if is_full => return Err(format!("it has more than {MAX_CALLS} tool calls")),
            _ => self.calls.push(PartialCall { index, id, name, arguments }),
        }
        Ok(bytes)
    }

    pub fn finish(
        self,
        prompt: &Prompt,
        max_output_tokens: u64,
        card: Option<PriceCard>,
    ) -> Result<Completion, &'static str> {
        if !self.is_finished {
            return Err("the stream ended before the model had finished");
        }
        // An endpoint that tells no usage is taken to have charged a token for each byte.
        let most_output = (self.bytes_written as u64 + 1).min(max_output_tokens);
        let at_most = || Usage::uncached(most_tokens(prompt), most_output);
        Ok(Completion {
            usage: self.usage.as_ref().map_or_else(at_most, ReportedUsage::usage),
            is_estimate: self.usage.is_none(),
            cost: self.usage.and_then(|usage| usage.cost(card)),
            calls: self.calls.into_iter().map(PartialCall::complete).collect(),
            continues: false,
        })
    }
}

impl PartialCall {
    /// Arguments that are not JSON are kept as a string. The tool refuses it, and the model can try again.
    fn complete(self) -> ToolCall {
        let arguments = match self.arguments.trim() {
            "" => json!({}),
            text => serde_json::from_str(text).unwrap_or_else(|_| text.into()),
        };
        let id = self.id.unwrap_or_else(|| format!("call_{}", Uuid::new_v4().simple()));
        ToolCall { id, name: self.name, arguments }
    }
}
