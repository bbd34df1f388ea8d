use agents_reference::{Defect, Defects, Profile};
use reqwest::Method;
use reqwest::header::HeaderMap;

use crate::support::*;

async fn limited_to(calls: u32, database: TestDatabase, defects: &[Defect]) -> TestServer {
    TestServer::start_with(database, |settings| {
        settings.calls_per_minute = Some(calls);
        settings.defects = Defects::new(Profile::Spec, defects.iter().copied()).unwrap();
    })
    .await
}

#[track_caller]
fn number(headers: &HeaderMap, name: &str) -> i64 {
    headers[name].to_str().unwrap().parse().unwrap()
}

#[track_caller]
fn limit_and_remaining(headers: &HeaderMap) -> [i64; 2] {
    [number(headers, "x-ratelimit-limit"), number(headers, "x-ratelimit-remaining")]
}

#[apply(on_both_databases)]
async fn err_4_every_answer_to_a_known_key_says_what_is_left(database: TestDatabase) {
    let server = limited_to(7, database, &[]).await;
    let agent = server.agent(json!({})).await;

    let stream = agent.request(Method::GET, "/events").header("accept", "text/event-stream");
    assert_eq!(limit_and_remaining(stream.send().await.unwrap().headers()), [7, 4]);
    let answers = [
        (agent.get("").await, 200, 3),
        (agent.post("/tasks", json!({})).await, 400, 2),
        (server.get("/v1/nothing").await, 404, 1),
        (server.delete("/v1/agents").await, 405, 0),
        (agent.get("").await, 429, 0),
        (Client::new(&server.url, server.other_key()).get("/v1/users").await, 200, 6),
    ];
    for (answer, status, remaining) in answers {
        assert_eq!((answer.status, limit_and_remaining(&answer.headers)), (status, [7, remaining]));
    }
    let unknown = Client::new(&server.url, "nv_sk_unknown").get("/v1/users").await;
    assert_eq!(unknown.headers.get("x-ratelimit-limit"), None);
    unknown.refused(401, "unauthorized");
}

#[apply(on_both_databases)]
async fn err_4_the_reset_is_rounded_up_and_outlasts_the_envelope_defect(database: TestDatabase) {
    let server = limited_to(1, database, &[Defect::RateLimitEnvelope]).await;
    let minute_from_now = || chrono::Utc::now().timestamp_millis() + 60_000;
    let earliest = minute_from_now();
    let reset = number(&server.get("/v1/users").await.headers, "x-ratelimit-reset");
    assert!((earliest..minute_from_now() + 1000).contains(&(reset * 1000)), "{reset}");

    let refusal = server.get("/v1/users").await;

    assert_eq!(refusal.body["error"]["retry_after_seconds"], 60);
    assert_eq!(limit_and_remaining(&refusal.headers), [1, 0]);
    assert_eq!(number(&refusal.headers, "x-ratelimit-reset"), reset);
}

#[apply(on_both_databases)]
async fn err_4_a_child_projects_own_rate_does_not_show_in_the_headers(database: TestDatabase) {
    let server = limited_to(100, database, &[]).await;
    let project = server.project().await;
    let none_an_hour = json!({"call_rate": {"calls": 0, "per_ms": 3_600_000}});
    let before = project.control().patch("", none_an_hour).await.headers;

    let refusal = project.get("/agents").await;

    assert_eq!((refusal.status, limit_and_remaining(&refusal.headers)), (429, [100, 97]));
    assert_eq!(refusal.headers["x-ratelimit-reset"], before["x-ratelimit-reset"]);
}

#[apply(on_both_databases)]
async fn err_4_without_a_call_rate_there_are_no_headers(server: TestServer) {
    assert_eq!(server.get("/v1/users").await.headers.get("x-ratelimit-limit"), None);
}
