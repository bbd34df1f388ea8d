//! Puts an answer together from the chunks of its stream.
//!
//! Endpoints agree on little, so only a plain chunk of text has a type. In any other, a member that is absent or of an
//! unknown shape adds nothing.

use serde_json::Value;

use super::echo::MessageEcho;
use super::finish::finish_for;
use super::refusal::explanation;
use super::request::most_tokens;
use super::text_frame::TextFrames;
use super::tool_calls::ToolCallsBuilder;
use super::usage::ReportedUsage;
use crate::domain::price::{Bill, PriceCard, Usage};
use crate::domain::transcript::Echo;
use crate::domain::window::Window;
use crate::model::interface::{Completion, ModelOutput, Prompt};

/// What a call was asked for, and at what price.
pub(super) struct CallTerms<'a> {
    pub prompt: &'a Prompt,
    pub max_output_tokens: u64,
    pub card: Option<PriceCard>,
    pub window: Window,
    /// What was sent to buy that window.
    pub service_tier: Option<&'a str>,
}

pub(super) struct AnswerBuilder<'a> {
    terms: CallTerms<'a>,
    text_frames: TextFrames,
    calls: ToolCallsBuilder,
    echo: MessageEcho,
    usage: ReportedUsage,
    bytes_written: usize,
    has_text: bool,
    finish_reason: Option<String>,
    /// Why the answer cannot go on.
    pub fault: Option<String>,
}

impl<'a> AnswerBuilder<'a> {
    pub fn new(terms: CallTerms<'a>) -> Self {
        Self {
            terms,
            text_frames: TextFrames::default(),
            calls: ToolCallsBuilder::default(),
            echo: MessageEcho::default(),
            usage: ReportedUsage::default(),
            bytes_written: 0,
            has_text: false,
            finish_reason: None,
            fault: None,
        }
    }

    pub fn has_finish_reason(&self) -> bool {
        self.finish_reason.is_some()
    }

    /// Returns what a frame of the stream adds.
    pub fn add_frame(&mut self, event: &str, data: &str) -> Vec<ModelOutput> {
        if event != "error"
            && let Some(frame) = self.text_frames.read(data)
        {
            self.note_tier(frame.service_tier);
            return self.add_text(&frame.text).into_iter().collect();
        }
        let chunk = serde_json::from_str::<Value>(data);
        match (event, data.trim(), chunk) {
            ("error", text, chunk) => {
                let words = chunk.as_ref().ok().and_then(explanation).unwrap_or(text);
                self.fault = Some(words.to_owned());
            }
            // Some endpoints give no finish reason. Their usage shows that the stream was not cut.
            (_, "[DONE]", _) if self.usage.has_counts() => {
                self.finish_reason.get_or_insert_with(|| "stop".to_owned());
            }
            (_, _, Ok(chunk)) => return self.add_chunk(&chunk),
            ("message", text, _) if !matches!(text, "" | "[DONE]") => {
                self.fault = Some("a frame is no chat-completion chunk".to_owned());
            }
            _ => {}
        }
        Vec::new()
    }

    fn add_chunk(&mut self, chunk: &Value) -> Vec<ModelOutput> {
        let choice = &chunk["choices"][0];
        let mut outputs = self.add_delta(&choice["delta"]);
        if let Some(reason) = choice["finish_reason"].as_str().filter(|reason| !reason.is_empty()) {
            self.finish_reason = Some(reason.to_owned());
        }
        if let Some(error) = error_in(chunk) {
            let words = explanation(error).unwrap_or("the endpoint sent an error");
            self.fault = Some(words.to_owned());
        }
        self.note_tier(chunk["service_tier"].as_str());
        let usages = [&chunk["x_groq"]["usage"], &choice["usage"], &chunk["usage"]];
        usages.into_iter().for_each(|usage| self.usage.update(usage));
        if self.usage.has_counts() {
            outputs.push(ModelOutput::Billed(Box::new(self.bill())));
        }
        outputs
    }

    fn add_delta(&mut self, delta: &Value) -> Vec<ModelOutput> {
        let text = text_of(&delta["content"]) + &text_of(&delta["refusal"]);
        let thoughts = list(&delta["content"]).iter().map(|part| &part["thinking"]);
        // Some endpoints send the same reasoning under both names.
        let reasoning = ["reasoning_content", "reasoning"].map(|name| text_of(&delta[name]).len());
        let mut unshown = reasoning[0].max(reasoning[1])
            + thoughts.map(|thought| text_of(thought).len()).sum::<usize>();
        for fragment in list(&delta["tool_calls"]) {
            match self.calls.add(fragment) {
                Ok(bytes) => unshown += bytes,
                Err(fault) => self.fault = Some(fault),
            }
        }
        self.echo.add(delta);
        self.bytes_written += unshown;
        let unshown = (unshown > 0).then_some(ModelOutput::Unshown(unshown));
        self.add_text(&text).into_iter().chain(unshown).collect()
    }

    fn add_text(&mut self, text: &str) -> Option<ModelOutput> {
        self.bytes_written += text.len();
        self.has_text |= !text.is_empty();
        (!text.is_empty()).then(|| ModelOutput::Text(text.into()))
    }

    /// An endpoint may serve another tier than it was asked for, and then charges for that one.
    fn note_tier(&mut self, served: Option<&str>) {
        if served.is_some_and(|tier| !tier.is_empty()) && served != self.terms.service_tier {
            self.terms.window = Window::Asap;
        }
    }

    fn bill(&self) -> Bill {
        let CallTerms { prompt, max_output_tokens, card, window, .. } = self.terms;
        // An endpoint that tells no counts is taken to have charged a token for each byte.
        let most_output = (self.bytes_written as u64 + 1).min(max_output_tokens);
        self.usage.bill(|| Usage::uncached(most_tokens(prompt), most_output), card, window)
    }

    /// The error says why the answer broke off.
    pub fn finish(mut self) -> Result<Completion, String> {
        if let Some(fault) = self.fault.take() {
            return Err(fault);
        }
        let reason = self
            .finish_reason
            .as_deref()
            .ok_or("the stream ended before the model had finished")?;
        let finish = finish_for(reason, !self.has_text && self.calls.is_empty())?;
        let bill = self.bill();
        let ((calls, of_calls), of_message) = (self.calls.finish(), self.echo.0);
        let has_echo = !of_message.is_empty() || of_calls.iter().any(|echo| !echo.is_empty());
        let model = self.terms.prompt.model.clone();
        let echo = has_echo.then(|| Box::new(Echo { model, of_message, of_calls }));
        Ok(Completion { calls, echo, bill, finish })
    }
}

fn error_in(chunk: &Value) -> Option<&Value> {
    let members = [&chunk["error"], &chunk["choices"][0]["error"], &chunk["x_groq"]["error"]];
    let is_filled_in = |error: &&Value| {
        explanation(error).is_some() || error.get("code").is_some_and(|code| !code.is_null())
    };
    members.into_iter().find(is_filled_in).or((chunk["object"] == "error").then_some(chunk))
}

/// Text comes as a string, or as a list of parts of which some are text.
fn text_of(content: &Value) -> String {
    match content {
        Value::String(text) => text.clone(),
        Value::Array(parts) => parts.iter().map(text_of).collect(),
        part if matches!(part["type"].as_str(), None | Some("text" | "output_text")) => {
            part["text"].as_str().unwrap_or_default().to_owned()
        }
        _ => String::new(),
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
