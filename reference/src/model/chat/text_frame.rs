//! The frame that nearly all of a stream consists of: some text, and nothing else that matters.
//!
//! It is read several times as fast as a frame of unknown shape. One with any other member is not taken for it.

use std::borrow::Cow;

use serde::Deserialize;
use serde::de::IgnoredAny;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "most members are only allowed")]
pub(super) struct TextFrame<'a> {
    #[serde(borrow)]
    choices: [Choice<'a>; 1],
    pub service_tier: Option<&'a str>,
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
    content: Cow<'a, str>,
    role: Option<IgnoredAny>,
}

#[derive(Deserialize)]
enum Object {
    #[serde(rename = "chat.completion.chunk")]
    Chunk,
}

/// For a member that must be null or absent.
type Null = ();

impl<'a> TextFrame<'a> {
    pub fn read(data: &'a str) -> Option<Self> {
        serde_json::from_str(data).ok()
    }

    pub fn text(&self) -> &str {
        &self.choices[0].delta.content
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_frame_that_says_anything_more_is_not_one() {
        let plain = json!({"id": "a", "usage": null, "choices": [{"delta": {"content": "a\n"}}]});
        assert_eq!(TextFrame::read(&plain.to_string()).unwrap().text(), "a\n");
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
            assert!(TextFrame::read(&frame.to_string()).is_none(), "{frame}");
        }
    }
}
