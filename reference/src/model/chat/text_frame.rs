//! The frame that nearly all of a stream consists of: some text, and nothing else that matters.
//!
//! It is read several times as fast as a frame of unknown shape. One with any other member is not taken for it.
//! Most endpoints change nothing but the text from one to the next, and then only the text is read.

use std::borrow::Cow;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use crate::domain::read_json::ReadJson;

#[derive(Default)]
pub(super) struct TextFrames {
    /// What stood before and after the text of the last frame that was read whole.
    surroundings: Option<(String, String)>,
}

pub(super) struct FrameText<'a> {
    pub text: Cow<'a, str>,
    /// Left out if it is as in the last frame.
    pub service_tier: Option<&'a str>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "most members are only allowed")]
struct TextFrame<'a> {
    #[serde(borrow)]
    choices: [Choice<'a>; 1],
    service_tier: Option<&'a str>,
    object: Option<Object>,
    usage: Option<Null>,
    id: Option<IgnoredAny>,
    created: Option<IgnoredAny>,
    model: Option<IgnoredAny>,
    provider: Option<IgnoredAny>,
    system_fingerprint: Option<IgnoredAny>,
    obfuscation: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "most members are only allowed")]
struct Choice<'a> {
    #[serde(borrow)]
    delta: Delta<'a>,
    finish_reason: Option<Null>,
    native_finish_reason: Option<IgnoredAny>,
    index: Option<IgnoredAny>,
    logprobs: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "most members are only allowed")]
struct Delta<'a> {
    #[serde(borrow)]
    content: &'a RawValue,
    role: Option<IgnoredAny>,
}

#[derive(Deserialize)]
enum Object {
    #[serde(rename = "chat.completion.chunk")]
    Chunk,
}

/// For a member that must be null or absent.
type Null = ();

impl TextFrames {
    pub fn read<'a>(&mut self, data: &'a str) -> Option<FrameText<'a>> {
        if let Some(text) = self.text_in_same_surroundings(data) {
            return Some(FrameText { text, service_tier: None });
        }
        let TextFrame { choices: [choice], service_tier, .. } = serde_json::from_str(data).ok()?;
        let (text, json) = (choice.delta.content.text()?, choice.delta.content.get());
        let start = json.as_ptr().addr() - data.as_ptr().addr();
        let (before, after) = self.surroundings.get_or_insert_default();
        data[..start].clone_into(before);
        data[start + json.len()..].clone_into(after);
        Some(FrameText { text, service_tier })
    }

    fn text_in_same_surroundings<'a>(&self, data: &'a str) -> Option<Cow<'a, str>> {
        let (before, after) = self.surroundings.as_ref()?;
        let json = data.strip_prefix(before)?.strip_suffix(after)?;
        serde_json::from_str::<&RawValue>(json).ok()?.text()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_frame_that_says_anything_more_is_not_one() {
        let plain = json!({"id": "a", "usage": null, "choices": [{"delta": {"content": "a\n"}}]});
        let mut frames = TextFrames::default();
        assert_eq!(frames.read(&plain.to_string()).unwrap().text, "a\n");
        for (place, name, value) in [
            ("", "usage", json!({"prompt_tokens": 1})),
            ("", "object", json!("error")),
            ("", "error", json!("overloaded")),
            ("/choices/0", "finish_reason", json!("stop")),
            ("/choices/0", "usage", json!({"prompt_tokens": 1})),
            ("/choices/0/delta", "reasoning_content", json!("")),
            ("/choices/0/delta", "content", json!([{"text": "a"}])),
        ] {
            let mut frame = plain.clone();
            frame.pointer_mut(place).unwrap()[name] = value;
            assert!(frames.read(&frame.to_string()).is_none(), "{frame}");
        }
    }

    #[test]
    fn only_one_whole_string_is_taken_for_the_text_in_known_surroundings() {
        let mut frames = TextFrames::default();
        let mut read = |content: &str| {
            let frame = format!(r#"{{"choices":[{{"delta":{{"content":{content}}}}}]}}"#);
            frames.read(&frame).map(|frame| frame.text.into_owned())
        };
        assert_eq!(read(r#""first""#).unwrap(), "first");
        assert_eq!(read(r#""\"\u00e9""#).unwrap(), "\"é");
        for content in [r#""a","reasoning":"b""#, r#""a\""#, r#""\ud83d""#, "null", "\"", ""] {
            assert_eq!(read(content), None, "{content}");
        }
    }
}
