//! The default model: deterministic, free and offline. It plays the turns of a task's `payload.script`,
//! or else those that a file gives for its text.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use futures_util::stream::{self, BoxStream, StreamExt};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use tokio::time::sleep;

use super::interface::{Completion, Finish, Model, ModelError, ModelOutput, Prompt};
use super::script_file::ScriptFile;
use crate::domain::money::{Rate, Rates};
use crate::domain::price::{Bill, PriceCard, Usage, tokens_in};
use crate::domain::raw_json::RawObject;
use crate::domain::read_json::{JsonKind, ReadJson};
use crate::domain::transcript::{Message, ToolCall};
use crate::domain::window::{WINDOW_MODEL, Window};

const PREAMBLE_TOKENS: u64 = 10_000;
const OUTPUT_CEILING: u64 = 8192;
/// Illustrative: they make a short task cost about what the vendor measured on staging.
const RATES: Rates = Rates { input: Rate(1_200_000), output: Rate(4_000_000) };

pub struct SimulatedModel {
    scripts: ScriptFile,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Turn {
    text: Option<Arc<str>>,
    random_characters: u16,
    deltas: Option<u64>,
    delay_ms: u64,
    calls: Vec<ScriptedCall>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ScriptedCall {
    name: String,
    #[serde(default)]
    arguments: RawObject,
}

impl SimulatedModel {
    pub fn new(scripts: Option<&Path>) -> anyhow::Result<Self> {
        let read = |path: &Path| {
            let file = ScriptFile::read(path, check_script);
            file.with_context(|| format!("cannot read the scripts in {}", path.display()))
        };
        Ok(Self { scripts: scripts.map(read).transpose()?.unwrap_or_default() })
    }

    fn script_for<'a>(&'a self, prompt: &'a Prompt) -> &'a RawValue {
        let own = prompt.payload.field("script").filter(|own| own.kind() != JsonKind::Null);
        own.or_else(|| self.scripts.script_for(&prompt.text)).unwrap_or(RawValue::NULL)
    }
}

impl Model for SimulatedModel {
    fn transport(&self) -> &'static str {
        "simulated"
    }

    fn is_simulated(&self) -> bool {
        true
    }

    fn card(&self, model: &str) -> Option<PriceCard> {
        (model == WINDOW_MODEL).then_some(PriceCard::flat(RATES))
    }

    fn serves(&self, _model: &str, _window: Window) -> bool {
        true
    }

    fn output_ceiling(&self) -> u64 {
        OUTPUT_CEILING
    }

    fn prompt_tokens(&self, prompt: &Prompt) -> u64 {
        let said = prompt.transcript.iter().map(|message| match &**message {
            Message::User { text } | Message::Tool { content: text, .. } => tokens_in(text.len()),
            Message::Assistant { text, calls, .. } => {
                tokens_in(text.len()) + calls.iter().map(call_tokens).sum::<u64>()
            }
        });
        PREAMBLE_TOKENS + tokens_in(prompt.system.len() + prompt.text.len()) + said.sum::<u64>()
    }

    fn call<'a>(
        &'a self,
        prompt: &'a Prompt,
        window: Window,
        max_output_tokens: u64,
    ) -> BoxStream<'a, Result<ModelOutput, ModelError>> {
        let is_turn = |message: &&Arc<Message>| matches!(***message, Message::Assistant { .. });
        let played = prompt.transcript.iter().filter(is_turn).count();
        let (turn, continues) = match scripted_turn(self.script_for(prompt), played) {
            Ok(turn) => turn,
            Err(error) => {
                let message = format!("payload.script cannot be played: {error}");
                return stream::iter([Err(ModelError::Refused { message, retryable: false })])
                    .boxed();
            }
        };

        let asked_deltas = if turn.text.is_some() { turn.deltas.unwrap_or(1) } else { 0 };
        let text = turn.text.unwrap_or_default();
        let tokens_per_delta = tokens_in(text.len() + usize::from(turn.random_characters)).max(1);
        let deltas = asked_deltas.min(max_output_tokens / tokens_per_delta);
        let scripted = turn.calls.into_iter().zip(1..).map(|(call, number)| {
            let id = format!("call_{}_{number}", played + 1);
            ToolCall { id, name: call.name, arguments: call.arguments.0 }
        });
        let mut calls: Vec<_> = scripted.collect();
        // Repeats of the text stop at the ceiling, as a script may mean them to. All else must fit.
        let needed = deltas.max(asked_deltas.min(1)) * tokens_per_delta
            + calls.iter().map(call_tokens).sum::<u64>();
        let finish = match continues {
            _ if needed > max_output_tokens => {
                calls.clear();
                Finish::OutputCeiling
            }
            true => Finish::Continues,
            false => Finish::Whole,
        };
        let usage = Usage::uncached(self.prompt_tokens(prompt), needed.clamp(1, max_output_tokens));
        let list_cost = PriceCard::flat(RATES).cost(usage, Window::Asap);
        let cost = self.card(&prompt.model).is_none().then_some(list_cost);
        let bill = Bill { usage, is_estimate: false, cost, window };
        let completion = Completion { calls, echo: None, bill, finish };
        let end = ModelOutput::End(Box::new(completion));

        let texts = texts(text, turn.random_characters.into(), played as u64);
        let texts = texts.take(deltas as usize).map(ModelOutput::Text);
        let outputs = stream::iter(texts.chain([end]).map(Ok));
        if turn.delay_ms == 0 {
            return outputs.boxed();
        }
        let delayed = move |output| async move {
            if deltas == 0 || matches!(output, Ok(ModelOutput::Text(_))) {
                sleep(Duration::from_millis(turn.delay_ms)).await;
            }
            output
        };
        outputs.then(delayed).boxed()
    }
}

/// Copies of `text`, each with its own random characters after it. The same seed gives the same ones.
fn texts(text: Arc<str>, random_characters: usize, seed: u64) -> impl Iterator<Item = Arc<str>> {
    const CHARACTERS: &[u8; 64] =
        b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789 .";
    let (mut random, mut bytes) =
        (Xoshiro256PlusPlus::seed_from_u64(seed), text.as_bytes().to_vec());
    bytes.resize(text.len() + random_characters, 0);
    std::iter::repeat_with(move || {
        let ending = &mut bytes[text.len()..];
        random.fill_bytes(ending);
        ending.iter_mut().for_each(|byte| *byte = CHARACTERS[usize::from(*byte % 64)]);
        str::from_utf8(&bytes).expect("a text with ASCII after it is a text").into()
    })
}

fn check_script(script: &RawValue) -> serde_json::Result<()> {
    script.read::<Option<Vec<IgnoredAny>>>()?;
    script.items().try_for_each(|turn| turn.read::<Turn>().map(drop))
}

/// The turn to play, and whether the script has more.
fn scripted_turn(script: &RawValue, played: usize) -> serde_json::Result<(Turn, bool)> {
    // Reading it whole before the first turn refuses a bad script before it has cost anything.
    if played == 0 {
        check_script(script)?;
    }
    let mut unplayed = script.items().skip(played).fuse();
    let turn = match unplayed.next() {
        Some(turn) => turn.read()?,
        None => Turn {
            text: Some("Done. This answer comes from the simulated model.".into()),
            ..Turn::default()
        },
    };
    Ok((turn, unplayed.next().is_some()))
}

fn call_tokens(call: &ToolCall) -> u64 {
    tokens_in(call.name.len() + call.arguments.get().len())
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn random_characters_differ_between_events_and_not_between_runs() {
        let run = || texts("é".into(), 20, 1).take(100).collect::<HashSet<_>>();
        assert!(run().iter().all(|text| text.starts_with('é') && text.chars().count() == 21));
        assert_eq!((run().len(), run()), (100, run()));
    }
}
