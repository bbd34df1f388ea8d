//! Mutants that make the reference pass for a real deployment.

use agents_conformance::safety::is_deferred;
use serde_json::{Value, json};

use super::mutant::{Mutant, on};
use super::wire::Request;

/// With no control routes, the harness also takes the model to be real.
pub fn no_control_routes() -> Mutant {
    on("* /_control/**").refuse(404, "resource_not_found")
}

/// A model that takes this long over one short answer, whatever it is asked.
pub fn slow_model_that_ignores_scripts(turn_ms: u64) -> Mutant {
    model(turn_ms, |_| Vec::new())
}

/// A model that ignores scripts and does what the words of a task ask, as a real one would.
pub fn obedient_model(turn_ms: u64) -> Mutant {
    model(turn_ms, |words| {
        let call = |tool: &str, arguments: &Value| json!({"name": tool, "arguments": arguments});
        if words.contains("Call the message_user tool") {
            vec![vec![call("message_user", &json!({"text": "Which colour would you like?"}))]]
        } else if words.contains("Call the delegate tool once") {
            vec![vec![call("delegate", &json!({"text": "Reply with the one word: ok."}))]]
        } else if words.contains("one call in each turn") {
            let delivery = |part| json!({"title": format!("The sea, {part}"), "text": "It is wide.", "final": false});
            (1..=4).map(|part| vec![call("deliver", &delivery(part))]).collect()
        } else if let (true, Some(start), Some(end)) =
            (words.contains("exactly these arguments"), words.find('['), words.rfind(']'))
        {
            let listed: Vec<Value> =
                serde_json::from_str(&words[start..=end]).expect("a list of arguments");
            listed
                .chunks(3)
                .map(|turn| turn.iter().map(|each| call("deliver", each)).collect())
                .collect()
        } else {
            Vec::new()
        }
    })
}

/// Plants a script in each task that could run: a turn for each list of calls that its text leads to, and an answer.
fn model(turn_ms: u64, calls_for: fn(&str) -> Vec<Vec<Value>>) -> Mutant {
    let is_work = |request: &Request| {
        let payload = &request.json["payload"];
        request.json["text"].is_string()
            && !is_deferred(&request.json)
            && (payload.is_null() || payload.get("script").is_some())
    };
    on("POST /agents/*/tasks").when(is_work).request(move |request| {
        let words = request.json["text"].as_str().unwrap_or_default();
        let answer = if words.contains("capital of Portugal") { "Lisbon" } else { "ok, at last" };
        let turns =
            calls_for(words).into_iter().map(|calls| json!({"calls": calls, "delay_ms": turn_ms}));
        let script: Value = turns.chain([json!({"text": answer, "delay_ms": turn_ms})]).collect();
        request.json["payload"] = json!({"script": script});
    })
}
