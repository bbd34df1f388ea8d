//! What a check that could not tell had asked of the model, and what the model did, read from its exchanges.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::Value;

use super::text::visible;
use crate::outcome::{CheckResult, Exchange, Verdict};

/// "asked" and "model did", of the last task that an inconclusive check sent. Empty for any other check.
pub fn of_check(check: &CheckResult) -> Vec<(&'static str, String)> {
    let is_a_send =
        |it: &Exchange| it.request.method == "POST" && it.request.url.ends_with("/tasks");
    let sent = check.exchanges.iter().rposition(is_a_send);
    let Some(sent) = sent.filter(|_| check.verdict == Verdict::Inconclusive) else { return vec![] };
    let Some(asked) = strings(&check.exchanges[sent].request.body, "text").next() else {
        return Vec::new();
    };
    let mut lines = vec![("asked", asked)];
    let later = check.exchanges[sent..].iter().rev().filter(|it| it.request.url.contains("/tasks"));
    let mut records = later.filter_map(|exchange| Some(&exchange.response.as_ref()?.body));
    let did = records.find_map(|record| {
        let status = strings(record, "status").next()?;
        let said = ["result", "error"].iter().find_map(|name| strings(record, name).next());
        let said = said.map(|words| format!(", with \"{words}\"")).unwrap_or_default();
        Some(format!("the task was last seen {status}{said}"))
    });
    let tools = tools_called(&check.exchanges[sent..]);
    lines.extend(did.map(|did| ("model did", format!("{tools}{did}"))));
    lines
}

fn tools_called(exchanges: &[Exchange]) -> String {
    let bodies = exchanges.iter().filter_map(|exchange| Some(&exchange.response.as_ref()?.body));
    let calls = bodies.flat_map(|body| body.split("\"tool_call\"").skip(1));
    let mut names: Vec<_> = calls.filter_map(|call| strings(call, "name").next()).collect();
    names.sort();
    names.dedup();
    if names.is_empty() { String::new() } else { format!("called {}; ", names.join(", ")) }
}

/// The strings under this key, in a body that may have been cut.
fn strings<'a>(body: &'a str, key: &'a str) -> impl Iterator<Item = String> {
    static MEMBER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#""(\w+)"\s*:\s*"((?:[^"\\]|\\.)*)"#).expect("the pattern is well formed")
    });
    MEMBER.captures_iter(body).filter(move |member| &member[1] == key).map(|member| {
        let unescaped = serde_json::from_str::<Value>(&format!("\"{}\"", &member[2]));
        visible(unescaped.as_ref().ok().and_then(Value::as_str).unwrap_or(&member[2]))
    })
}
