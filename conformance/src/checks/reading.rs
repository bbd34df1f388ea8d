//! Reads lists, logs and streams. Where the vendor documents no shape, it looks in the likely places.

use std::collections::BTreeMap;

use super::prelude::*;
use crate::client::{EventStream, Frame};

/// In an order of their own, since a list may have any.
pub fn ids<'a>(rows: impl IntoIterator<Item = &'a Observed>) -> Vec<Value> {
    let mut ids: Vec<Value> = rows.into_iter().map(|row| row.at("id").into()).collect();
    ids.sort_by_key(Value::to_string);
    ids
}

/// Whether the list of agents has this one under a `status` filter.
pub async fn is_listed(project: &Project, agent: &Agent, status: &str) -> Result<Observed, Stop> {
    let list = project.client().list_agents().query("status", status);
    let subject = format!("whether the agent is listed under status={status}");
    let first_page = list.clone().await?;
    let is_listed = ids(&list.all_from(first_page.clone()).await?).contains(&agent.id().into());
    Ok(first_page.derive(&subject, is_listed).read_as(format!("items[id={}] | exists", agent.id())))
}

/// The first page of a filtered log, and its events. If that page has the `wanted` number, the empty one that would
/// end the log is not asked for.
pub async fn filtered_log(call: Call, wanted: usize) -> Result<(Reply, Vec<Observed>), Stop> {
    let first_page = call.clone().await?.success()?;
    let events = first_page.rows("items")?;
    let events =
        if events.len() == wanted { events } else { call.all_from(first_page.clone()).await? };
    Ok((first_page, events))
}

pub fn of_kind(log: &[Observed], kind: &str) -> Vec<Observed> {
    log.iter().filter(|event| event.value()["kind"] == kind).cloned().collect()
}

/// How many events of a kind a log has. An empty log has no exchange to show, so `otherwise` stands in.
pub fn count_of(log: &[Observed], kind: &str, otherwise: &Observed) -> Observed {
    let subject = format!("the number of {kind} events");
    let count = log.first().unwrap_or(otherwise).derive(&subject, of_kind(log, kind).len());
    count.read_as(format!("items[kind={kind}] | count"))
}

pub fn seqs<'a>(events: impl IntoIterator<Item = &'a Observed>) -> Vec<Value> {
    events.into_iter().map(|event| event.at("seq").into()).collect()
}

/// What the contract says that an event is. A deployment may add fields that vary from read to read.
pub fn essence(event: &Observed) -> Value {
    json!({"seq": event.at("seq").value(), "kind": event.at("kind").value(), "data": event.at("data").value()})
}

/// What a stream sends up to the last of `events`, which are in the log already and so are due at once.
pub async fn frames_through(
    project: &Project,
    stream: &mut EventStream,
    events: &[Observed],
) -> Result<Vec<Frame>, Stop> {
    let Some(last) = events.last() else {
        return Ok(stream.during(project.lag() / 5, |_| false).await?);
    };
    let last = Some(last.at("seq").int()?);
    Ok(stream.during(project.lag() * 5, |frame| frame.seq() >= last).await?)
}

/// The frames that carry events of this log. A stream may have others, such as keep-alives.
pub fn carrying<'a>(frames: &'a [Frame], log: &[Observed]) -> Vec<&'a Frame> {
    let is_event = |frame: &&Frame| log.iter().any(|event| event.value()["kind"] == frame.kind());
    frames.iter().filter(is_event).collect()
}

/// The positions of the frames that carry events of this log.
pub fn positions(frames: &[Frame], log: &[Observed]) -> Vec<Value> {
    carrying(frames, log).into_iter().map(|frame| frame.seq().into()).collect()
}

/// Everything in a value, at any depth, by its path in lower case. Outer parts come first.
pub fn parts(value: &Value) -> Vec<(String, &Value)> {
    let mut parts = vec![(String::new(), value)];
    let mut next = 0;
    while let Some((path, value)) = parts.get(next).cloned() {
        let fields = value.as_object().into_iter().flatten();
        parts.extend(fields.map(|(key, field)| (format!("{path}.{}", key.to_lowercase()), field)));
        parts.extend(value.as_array().into_iter().flatten().map(|item| (path.clone(), item)));
        next += 1;
    }
    parts
}

/// The arguments in a `tool_call`, if it shows them: the object, or the JSON text of one, that has this key.
pub fn arguments(call: &Observed, key: &str) -> Option<Observed> {
    let found = parts(&call.value()["data"]).into_iter().find_map(|(_, part)| {
        let parsed = part.as_str().and_then(|text| serde_json::from_str(text).ok());
        Some(parsed.unwrap_or_else(|| part.clone())).filter(|part: &Value| part.get(key).is_some())
    });
    found.map(|found| call.derive("the call's arguments", found))
}

/// The token counts in a `usage` event, by path.
pub fn token_counts(usage: &Observed) -> BTreeMap<String, f64> {
    let has = |path: &str, words: &[&str]| words.iter().any(|word| path.contains(word));
    let counts = parts(&usage.value()["data"]).into_iter().filter(|(path, _)| {
        has(path, &["token", "input", "output", "prompt", "completion", "cache"])
            && !has(path, &["cost", "usd", "price", "rate", "max", "total"])
    });
    counts.filter_map(|(path, count)| Some((path, count.as_f64()?))).collect()
}

fn is_output(path: &str) -> bool {
    ["out", "completion", "reason"].iter().any(|word| path.contains(word))
}

/// The tokens that a call wrote. A count of reasoning tokens may be part of another count.
pub fn output_tokens(usage: &Observed) -> f64 {
    token_counts(usage)
        .into_iter()
        .filter(|(path, _)| is_output(path))
        .map(|(_, count)| count)
        .fold(0.0, f64::max)
}

/// The tokens that a call read, in all cache tiers.
pub fn prompt_tokens(usage: &Observed) -> Result<f64, Stop> {
    let counts = token_counts(usage).into_iter().filter(|(path, _)| !is_output(path));
    let tokens = Some(counts.map(|(_, count)| count).sum()).filter(|&tokens| tokens > 0.0);
    tokens.ok_or_else(|| Stop::inconclusive(format!("found no count of input tokens in {usage}")))
}

/// Those of them that a cache served.
pub fn cached_tokens(usage: &Observed) -> f64 {
    let is_read = |path: &str| {
        path.contains("cache")
            && !["writ", "creat", "uncached", "miss"].iter().any(|word| path.contains(word))
    };
    token_counts(usage).into_iter().filter(|(path, _)| is_read(path)).map(|(_, count)| count).sum()
}

/// One group of an answer of the spend route. It is null if there is none.
pub fn group(spend: &Observed, key: &str) -> Observed {
    let groups = spend.at("groups").list().unwrap_or_default();
    let found = groups.into_iter().find(|group| group.at("key").is(key));
    found.unwrap_or_else(|| spend.derive("", Value::Null)).called(&format!("groups[{key}]"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_are_listed_from_the_outside_in() {
        let value = json!({"A": {"b": [1]}, "c": 2});
        let paths: Vec<_> = parts(&value).into_iter().map(|(path, _)| path).collect();
        assert_eq!(paths, ["", ".a", ".c", ".a.b", ".a.b"]);
    }
}
