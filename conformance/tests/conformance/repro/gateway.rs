//! Both forms of a reproduction, on a deployment as the vendor runs one.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use agents_conformance::setup::cron_at;
use agents_reference::{Defects, Embedded, Profile};
use chrono::{TimeDelta, Utc};
use parking_lot::Mutex;
use rstest::rstest;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio_util::task::AbortOnDropHandle;

use super::inventory;
use super::scripts::{assert_ends, bash};
use crate::client::compression::gzipping;
use crate::support::binary::{Ended, finish, harness_at};
use crate::support::mutant::{Mutant, on};
use crate::support::proxy::Proxy;
use crate::support::reference::reference;
use crate::support::stand_ins::no_control_routes;

#[derive(Clone, Copy)]
enum Form {
    Played,
    Script,
}

impl Form {
    async fn run(self, defect: &str, url: &str, key: &str) -> Ended {
        match self {
            Self::Played => finish(harness_at(url, key, &["repro", defect])).await,
            Self::Script => finish(bash(defect, url, key).await).await,
        }
    }

    /// It must end with `status` behind this gateway, and leave nothing.
    async fn expect(self, status: i32, defect: &str, server: &Embedded, gateway: Mutant) {
        let before = inventory(server).await;
        let proxy = Proxy::start(server.url(), no_control_routes().and(gateway)).await;
        let ended = self.run(defect, &proxy.url, server.key()).await;
        assert_ends(&ended, status, defect);
        assert!(!ended.stderr.contains("Could not"), "{ended:#?}");
        assert_eq!(inventory(server).await, before);
    }
}

/// Applies to the first request that fits, and then to one in every `period`.
fn one_in(period: usize, pattern: &str) -> Mutant {
    let seen = AtomicUsize::new(0);
    on(pattern).when(move |_| seen.fetch_add(1, Ordering::Relaxed).is_multiple_of(period))
}

fn once(pattern: &str) -> Mutant {
    one_in(usize::MAX, pattern)
}

/// The request takes effect, and its answer is lost.
fn losing(mutant: Mutant) -> Mutant {
    mutant.status(520).set("", json!({"message": "The origin went away"}))
}

/// So that a kit must be made, and deleted.
fn narrow_default_kit() -> Mutant {
    on("GET /account-kits").set("account_kits.0.primitives_config.search.enabled", false)
}

#[rstest]
#[case::played(Form::Played)]
#[ignore = "second tier: needs curl and jq"]
#[case::script(Form::Script)]
#[tokio::test]
async fn it_outlasts_gzip_a_rate_limit_and_lost_deletions(#[case] form: Form) {
    let throttled = json!({"error": {"code": "rate_limited", "retry_after_seconds": 1}});
    let gateway = narrow_default_kit()
        .and(once("POST /agents/*/tasks").answer(429, throttled))
        .and(once("DELETE /agents/*").answer(502, json!("Bad Gateway")))
        .and(losing(once("DELETE /account-kits/*")))
        .and(gzipping());
    form.expect(1, "mode-coerced", &reference(&["mode-coerced"]).await, gateway).await;
}

#[rstest]
#[case::played(Form::Played)]
#[ignore = "second tier: needs curl and jq"]
#[case::script(Form::Script)]
#[tokio::test]
async fn a_gateways_answer_is_never_judged(#[case] form: Form) {
    let server = reference(&[]).await;
    let failing = on("GET /agents").when_query("cursor").answer(500, json!("Oops"));
    form.expect(3, "bad-cursor-500", &server, failing).await;
    let page =
        on("GET /agents/*").when(|it| it.route != "/agents/status").answer(200, json!("Log in"));
    form.expect(3, "wake-fields-frozen", &server, page).await;
}

#[rstest]
#[case::played(Form::Played, 0)]
#[ignore = "second tier: needs curl and jq"]
#[case::script(Form::Script, 3)]
#[tokio::test]
async fn what_a_lost_request_made_is_deleted(
    #[case] form: Form,
    #[case] status: i32,
    #[values("POST /account-kits", "POST /users", "POST /agents", "POST /agents/*/tasks")]
    lost: &str,
) {
    let gateway = narrow_default_kit().and(losing(once(lost)));
    form.expect(status, "mode-coerced", &reference(&[]).await, gateway).await;
}

/// Hangs up on every request that holds these words, and passes the others on.
async fn dropping(words: &'static str, upstream: &str) -> (String, AbortOnDropHandle<()>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (url, upstream) =
        (format!("http://{}", listener.local_addr().unwrap()), upstream.replace("http://", ""));
    let relay = move |client: TcpStream, server: TcpStream| async move {
        let ((mut requests, mut to_client), (mut answers, mut to_server)) =
            (client.into_split(), server.into_split());
        let _answering = AbortOnDropHandle::new(tokio::spawn(async move {
            tokio::io::copy(&mut answers, &mut to_client).await
        }));
        let mut sent = vec![0; 8 << 10];
        while let Ok(length @ 1..) = requests.read(&mut sent).await
            && !String::from_utf8_lossy(&sent[..length]).contains(words)
        {
            to_server.write_all(&sent[..length]).await.unwrap();
        }
    };
    let accepting = tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            tokio::spawn(relay(client, TcpStream::connect(&upstream).await.unwrap()));
        }
    });
    (url, AbortOnDropHandle::new(accepting))
}

#[rstest]
#[case::played(Form::Played)]
#[ignore = "second tier: needs curl and jq"]
#[case::script(Form::Script)]
#[tokio::test]
async fn a_dropped_connection_is_never_judged(#[case] form: Form) {
    let server = reference(&[]).await;
    let before = inventory(&server).await;
    let (url, _relay) = dropping("cursor=not", server.url()).await;
    assert_ends(&form.run("bad-cursor-500", &url, server.key()).await, 3, "a dropped connection");
    assert_eq!(inventory(&server).await, before);
}

#[rstest]
#[case::played(Form::Played)]
#[ignore = "second tier: needs curl and jq"]
#[case::script(Form::Script)]
#[tokio::test]
async fn what_is_really_left_is_named_and_is_no_success(#[case] form: Form) {
    let server = reference(&[]).await;
    let proxy = Proxy::start(server.url(), on("DELETE /agents/*").refuse(409, "conflict")).await;
    let ended = form.run("mode-coerced", &proxy.url, server.key()).await;
    assert_ends(&ended, 3, "an agent that stays");
    let agent = inventory(&server).await.pop().unwrap();
    assert!(ended.stderr.contains(agent.as_str().unwrap()), "{ended:#?}");
}

#[rstest]
#[case::played(Form::Played)]
#[ignore = "second tier: needs curl and jq"]
#[case::script(Form::Script)]
#[tokio::test]
async fn the_next_minute_is_the_deployments(#[case] form: Form) {
    let there = || Utc::now() + TimeDelta::hours(5);
    let dated = on("* /**").response(move |_, response| {
        let date = there().format("%a, %d %b %Y %H:%M:%S GMT").to_string();
        response.headers.insert("date", date.parse().unwrap());
    });
    let verdicts = Arc::<Mutex<Vec<bool>>>::default();
    let noted = Arc::clone(&verdicts);
    let scheduling =
        on("POST /agents").when_sent("schedule.window", "flex").request(move |request| {
            let near =
                [60, 75].map(|seconds| json!(cron_at(there() + TimeDelta::seconds(seconds))));
            noted.lock().push(near.contains(&request.json["schedule"]["cron"]));
        });
    let gateway = dated.and(scheduling.refuse(400, "invalid_input"));
    form.expect(3, "schedule-window-dropped", &reference(&[]).await, gateway).await;
    assert_eq!(*verdicts.lock(), [true]);
}

#[rstest]
#[case::played(Form::Played)]
#[ignore = "second tier: needs curl and jq"]
#[case::script(Form::Script)]
#[tokio::test(flavor = "multi_thread")]
async fn a_burst_that_only_a_gateway_refuses_ends_and_tells_nothing(#[case] form: Form) {
    let sent = Arc::new(AtomicUsize::new(0));
    let counted = Arc::clone(&sent);
    let gateway =
        on("GET /agents/status").request(move |_| _ = counted.fetch_add(1, Ordering::Relaxed)).and(
            one_in(50, "GET /agents/status")
                .after(1)
                .answer(429, json!({"error": {"code": "rate_limited"}})),
        );
    form.expect(3, "rate-limit-envelope", &reference(&[]).await, gateway).await;
    assert!((1_000..1_005).contains(&sent.load(Ordering::Relaxed)), "{sent:?}");
}

#[rstest]
#[tokio::test(flavor = "multi_thread")]
#[ignore = "second tier: needs curl, jq and a minute of real time"]
async fn the_envelope_is_judged_at_300_calls_a_minute(
    #[values(Form::Played, Form::Script)] form: Form,
    #[values(true, false)] is_defective: bool,
) {
    let server = Embedded::start_with(|settings| {
        let defect = is_defective.then(|| "rate-limit-envelope".parse().unwrap());
        settings.defects = Defects::new(Profile::Spec, defect).unwrap();
        settings.calls_per_minute = Some(300);
    });
    let gateway = one_in(40, "GET /agents/status")
        .answer(429, json!({"message": "Slow down"}))
        .and(one_in(70, "GET /agents/status").after(1).answer(502, json!("Bad Gateway")));
    form.expect(is_defective.into(), "rate-limit-envelope", &server.await.unwrap(), gateway).await;
}
