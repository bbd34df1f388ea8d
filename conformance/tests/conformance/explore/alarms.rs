//! `EXPLORED_REQUESTS` and `EXPLORE_SEED` make the trial behind the gateway longer, or another.

use agents_conformance::outcome::ExitStatus;
use rstest::rstest;

use super::explore;
use crate::safety::inventory;
use crate::support::gateway::{Conditions, Gateway};
use crate::support::mutant::Mutant;
use crate::support::reference::{client, reference, staging};
use crate::support::stand_ins::no_control_routes;
use crate::support::{setting, troubles};
use crate::tolerance::ToleranceLayer;

#[tokio::test(flavor = "multi_thread")]
async fn the_reference_conforms_on_every_route_and_nothing_is_left() {
    let server = reference(&[]).await;
    let company = client(server.url(), server.key());
    let before = inventory(&company).await;

    let run = explore(server.url(), &server, 1, 3_000).await;

    assert_eq!(run.exit_status, ExitStatus::Conforms, "{}", troubles(&run));
    let covered = run.exploration.unwrap();
    let reached = covered.routes.values().filter(|route| route.accepted > 0).count();
    assert_eq!(reached, 20, "{:?}", covered.routes);
    assert!(covered.ran_tasks && run.model_tasks > 0 && covered.races > 0);
    assert_eq!(inventory(&company).await, before);
}

#[tokio::test(flavor = "multi_thread")]
async fn on_staging_the_known_defects_are_named_and_nothing_is_rediscovered() {
    let server = staging().await;

    let run = explore(server.url(), &server, 1, 3_000).await;

    assert_eq!(troubles(&run), "");
    assert!(run.defects.len() >= 10, "{:?}", run.defects);
    assert!(run.defects.iter().all(|id| agents_fixtures::defect(id).unwrap().staging));
}

#[rstest]
#[case::where_tasks_run(Mutant::default())]
#[case::where_agents_are_paused(no_control_routes())]
#[tokio::test(flavor = "multi_thread")]
#[ignore = "second tier: needs a minute of real time"]
async fn what_is_undocumented_and_a_lossy_gateway_raise_no_alarm(#[case] first: Mutant) {
    let (server, seed) = (reference(&[]).await, setting("EXPLORE_SEED", 1));
    let company = client(server.url(), server.key());
    let (before, layer) = (inventory(&company).await, ToleranceLayer::start(&server, first).await);
    let lossy = Conditions { loss: 0.01, seed, ..Conditions::default() };
    let gateway = Gateway::start(layer.url(), lossy).await;

    let run =
        explore(&gateway.url, &server, seed as u32, setting("EXPLORED_REQUESTS", 3_000)).await;

    println!("{:?}", run.requests);
    assert_eq!(run.exit_status, ExitStatus::Conforms, "{}", troubles(&run));
    assert!(run.defects.is_empty() && run.requests.lost > 0);
    assert_eq!(inventory(&company).await, before);
}
