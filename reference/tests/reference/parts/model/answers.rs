//! Calls that succeed: what is sent, what is streamed and what is metered.

use std::convert::Infallible;

use axum::body::Body;
use rstest::rstest;

use super::mock::*;
use crate::support::*;

fn fragment(index: Option<u32>, id: Option<&str>, name: Option<&str>, arguments: &str) -> Value {
    let function = json!({"name": name, "arguments": arguments});
    delta(
        json!({"content": null, "tool_calls": [{"index": index, "id": id, "function": function}]}),
    )
}

#[tokio::test]
async fn text_streams_and_is_metered_from_the_usage_by_the_card() {
    let cached = usage(json!({"prompt_tokens_details": {"cached_tokens": 40}}));
    let chunks = [text(""), text("Hel"), text("lo"), finish("stop"), cached];
    let mocked = Mocked::start([streamed(&chunks)]).await;

    let outcome = mocked.run(CARDED).await;

    assert_eq!(outcome.task["status"], "done");
    assert_eq!(outcome.each("text_delta", "text"), json!(["Hel", "lo"]));
    let tokens = ["inputTokens", "cachedInputTokens", "outputTokens", "estimated"];
    assert_eq!(
        json!(tokens.map(|it| outcome.each("usage", it))),
        json!([[60], [40], [10], [false]])
    );
    assert_eq!(outcome.task["spent_micro_usd"], 60 * 2 + 40 / 2 + 10 * 10);
    let request = &mocked.requests()[0];
    assert_eq!(request["model"], "carded-2027");
    assert_eq!(request["stream_options"], json!({"include_usage": true}));
    assert_eq!(column(request["messages"].list(), "/role"), json!(["system", "user"]));
    assert_eq!(
        column(request["tools"].list(), "/function/name"),
        json!(["message_user", "deliver"])
    );
}

#[tokio::test]
async fn a_stream_reads_the_same_with_a_bom_comments_and_crlf_a_byte_at_a_time() {
    let plain = frames(&[text("né 日本"), finish("stop"), usage(json!({}))]);
    let odd = format!("\u{feff}{}", plain.replace("\n\n", "\r\n\r\n: working\r\n\r\n"));
    let bytes = odd.into_bytes().into_iter().map(|byte| Ok::<_, Infallible>(vec![byte]));
    let body = Body::from_stream(futures_util::stream::iter(bytes));

    let outcome = Mocked::start([event_stream(body)]).await.run(CARDED).await;

    assert_eq!(outcome.each("text_delta", "text"), json!(["né 日本"]));
    assert_eq!(outcome.task["spent_micro_usd"], 300);
}

#[rstest]
#[case::interleaved(vec![
    fragment(Some(0), Some("a"), Some("deliver"), ""),
    fragment(Some(1), Some("b"), Some("deliver"), r#"{"text":"#),
    fragment(Some(0), None, None, r#"{"text":"one"}"#),
    fragment(Some(1), None, None, r#""two"}"#),
])]
#[case::told_apart_by_id_alone(vec![
    fragment(None, Some("a"), Some("deliver"), r#"{"text":"one"}"#),
    fragment(None, Some("b"), Some("deliver"), r#"{"text":"#),
    fragment(None, Some("b"), Some("deliver"), r#""two"}"#),
])]
#[tokio::test]
async fn tool_calls_are_put_together_run_and_sent_back(#[case] mut chunks: Vec<Value>) {
    chunks.extend([finish("tool_calls"), usage(json!({}))]);
    let mocked = Mocked::start([streamed(&chunks), answer(json!({}))]).await;

    let outcome = mocked.run(CARDED).await;

    assert_eq!(outcome.each("tool_call", "arguments/text"), json!(["one", "two"]));
    let messages = mocked.requests()[1]["messages"].list()[2..].to_vec();
    let function = json!({"name": "deliver", "arguments": r#"{"text":"one"}"#});
    let first = json!({"id": "a", "type": "function", "function": function});
    assert_eq!(messages[0]["tool_calls"][0], first);
    assert_eq!(column(&messages, "/tool_call_id"), json!([null, "a", "b"]));
}

#[tokio::test]
async fn arguments_that_were_cut_short_are_an_error_that_the_model_is_told() {
    let cut = [fragment(Some(0), None, Some("deliver"), r#"{"te"#), finish("length")];
    let mocked = Mocked::start([streamed(&cut), answer(json!({}))]).await;

    assert_eq!(mocked.run(CARDED).await.task["status"], "done");

    let messages = &mocked.requests()[1]["messages"];
    assert_eq!(messages[2]["tool_calls"][0]["function"]["arguments"], "{}");
    assert_eq!(messages[2]["tool_calls"][0]["id"].text(), messages[3]["tool_call_id"]);
    assert!(messages[3]["content"].text().starts_with("Error: Bad arguments"));
}

#[rstest]
#[case::with_no_card("acme/other", json!({"cost": 0.001_23}), 1230)]
#[case::ahead_of_the_card(CARDED, json!({"cost": 0.001_23}), 1230)]
#[case::free("acme/other", json!({"cost": 0}), 0)]
#[case::beside_a_gateways_fee(
    "acme/other",
    json!({"cost": 0.0001, "is_byok": true, "cost_details": {"upstream_inference_cost": 0.002}}),
    2100
)]
#[case::but_the_cards_with_reasoning_in_the_total(CARDED, json!({"total_tokens": 150}), 700)]
#[tokio::test]
async fn the_vendors_cost_is_metered(#[case] model: &str, #[case] bill: Value, #[case] cost: i64) {
    let task = Mocked::start([answer(bill)]).await.run(model).await.task;

    assert_eq!((task["status"].text(), task["spent_micro_usd"].int()), ("done", cost));
}

#[tokio::test]
async fn an_itemised_cost_gives_the_next_call_the_reserve_that_a_card_would() {
    let details = json!({"upstream_inference_prompt_cost": 2e-4, "upstream_inference_completions_cost": 1e-4});
    let bill = json!({"cost": 3e-4, "cost_details": details});
    let mocked = Mocked::start([bill, json!({}), json!({})].map(answer)).await;
    let agent = mocked.server.agent(json!({"model": "acme/other"})).await;
    agent.run(json!({"text": "Hi"})).await;

    let observed = Outcome::of(&agent, json!({"text": "Hi"})).await;

    let reserve = mocked.run(CARDED).await.each("budget", "reserveMicroUsd");
    assert_eq!(observed.each("budget", "reserveMicroUsd"), reserve);
    // That second call came back with no cost.
    assert_eq!(observed.task["error"]["code"], "model_not_priceable");
}

#[rstest]
#[case::none(finish("stop"))]
#[case::zeros(usage(json!({"prompt_tokens": 0, "completion_tokens": 0})))]
#[tokio::test]
async fn an_answer_with_no_usage_is_metered_at_a_token_a_byte(#[case] last: Value) {
    let mocked = Mocked::start([streamed(&[text("Hello"), finish("stop"), last])]).await;
    let agent = mocked.server.agent(json!({"model": CARDED})).await;

    let task = json!({"text": "語".repeat(3000), "payload": {"more": "x".repeat(9000)}});
    let outcome = Outcome::of(&agent, task).await;

    assert_eq!(outcome.task["status"], "done");
    assert_eq!(outcome.each("usage", "estimated"), json!([true]));
    let read = outcome.each("usage", "inputTokens")[0].int();
    assert!(read > 18_000 && read > mocked.requests()[0].to_string().len() as i64, "{read}");
    assert_eq!(outcome.task["spent_micro_usd"], read * 2 + 6 * 10);
}

#[tokio::test]
async fn the_gates_ceiling_is_sent_under_whichever_name_the_endpoint_takes() {
    let dropped = json!({"code": "unsupported_parameter", "param": "max_tokens"});
    let mocked = Mocked::start([refusal(400, "0", dropped), answer(json!({}))]).await;
    let tight = json!({"model": CARDED, "budget": budget(PLENTY, 50_000, "total")});

    let outcome = Outcome::of(&mocked.server.agent(tight).await, json!({"text": "Hi"})).await;

    let ceiling = outcome.each("budget", "maxOutputTokens")[0].int();
    assert!((2048..5000).contains(&ceiling), "{ceiling}");
    assert_eq!(column(&mocked.requests(), "/max_tokens"), json!([ceiling, null]));
    assert_eq!(column(&mocked.requests(), "/max_completion_tokens"), json!([null, ceiling]));
}
