use std::collections::BTreeSet;
use std::sync::Arc;

use agents_conformance::audit::Scope;
use agents_conformance::outcome::ExitStatus;
use parking_lot::Mutex;
use serde_json::json;

use super::history::{AMPLE, Day, answering, budget, new_agent, new_project, run};
use super::{assert_names_nothing, audit, everything, summary};
use crate::support::binary::{finish, harness, harness_at, report};
use crate::support::gateway::{Conditions, Gateway, RateLimit};
use crate::support::mutant::on;
use crate::support::proxy::Proxy;
use crate::support::reference::reference;

#[tokio::test(flavor = "multi_thread")]
async fn few_requests_are_all_gets_are_shared_among_projects_and_what_is_left_is_said() {
    let server = reference(&[]).await;
    let (small, large) = (new_project(&server).await, new_project(&server).await);
    let mut agents = Vec::new();
    for project in [&small].into_iter().chain([&large; 9]) {
        agents.push(new_agent(project, budget(AMPLE, AMPLE), json!({})).await);
        run(agents.last().unwrap(), answering()).await;
    }
    let heard = Arc::new(Mutex::new(Vec::new()));
    let hearing = Arc::clone(&heard);
    let watch =
        on("* **").request(move |it| hearing.lock().push((it.method.clone(), it.path.clone())));
    let proxy = Proxy::start(server.url(), watch).await;

    let run = report(harness_at(&proxy.url, server.key(), &["audit", "--requests", "30"])).await;

    assert_names_nothing(&run);
    let heard = heard.lock();
    assert_eq!((heard.len(), run.requests.sent), (30, 30));
    assert_eq!(BTreeSet::from_iter(heard.iter().map(|(method, _)| &**method)), ["GET"].into());
    let oldest = format!("{}/spend", agents[0].id());
    assert!(heard.iter().any(|(_, path)| path.ends_with(&oldest)), "{heard:#?}");
    assert!(
        summary(&run).gaps[0].starts_with("the history of 6 agents, for want of requests"),
        "{:?}",
        summary(&run)
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn behind_a_lossy_gateway_repeats_count_and_the_rate_limit_is_never_met() {
    let server = reference(&[]).await;
    Day::on(&server).await;
    let rate_limit = RateLimit { calls: 40, window_s: 1, announced: true, as_on_staging: false };
    let conditions =
        Conditions { rate_limit: Some(rate_limit), loss: 0.1, seed: 1, ..Conditions::default() };
    let gateway = Gateway::start(server.url(), conditions).await;

    let run = audit(&gateway.url, server.key(), Scope { requests: 60, ..everything() }).await;

    assert_names_nothing(&run);
    let counts = gateway.counts();
    assert_eq!((counts.requests, counts.throttled), (60, 0));
    assert!(counts.lost > 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn what_could_not_be_read_establishes_nothing() {
    let server = reference(&[]).await;
    let status = async |url: &str, scope| audit(url, server.key(), scope).await.exit_status;
    assert_eq!(status(server.url(), everything()).await, ExitStatus::NotEstablished);

    let known = Day::on(&server).await.delivering.id().to_owned();
    let no_meter = on("GET /agents/*/spend").refuse(503, "agent_runtime_unavailable");
    let proxy = Proxy::start(server.url(), no_meter).await;
    let with_a_typo = Scope { agents: vec![known, "nobody".to_owned()], ..everything() };

    let statuses =
        tokio::join!(status(&proxy.url, everything()), status(server.url(), with_a_typo));

    assert_eq!(statuses, (ExitStatus::NotEstablished, ExitStatus::NotEstablished));
}

#[tokio::test]
async fn it_takes_exactly_one_source() {
    for args in [&["audit"][..], &["audit", "--har", "a.har", "--url", "http://127.0.0.1:1"]] {
        assert_eq!(finish(harness(args)).await.status, Some(2), "{args:?}");
    }
}
