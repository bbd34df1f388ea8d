use agents_conformance::repro::{ReproVerdict, play};
use agents_fixtures::{defects, repro};
use agents_reference::Embedded;

use super::inventory;
use crate::support::binary::{finish, harness, harness_at};
use crate::support::reference::{client, open, reference, settings, staging};

async fn verdict(server: &Embedded, defect: &str) -> ReproVerdict {
    let deployment = open(client(server.url(), server.key()), settings(server)).await;
    let played = play(&deployment, repro(defect).unwrap(), None).await;
    assert_eq!(deployment.close().await, [""; 0]);
    played.verdict
}

#[tokio::test]
async fn each_defect_is_present_where_it_is_switched_on() {
    for defect in defects() {
        assert_eq!(
            verdict(&reference(&[&defect.id]).await, &defect.id).await,
            ReproVerdict::Present,
            "{}",
            defect.id
        );
    }
}

#[tokio::test]
async fn each_defect_is_fixed_on_a_conforming_server_and_nothing_is_left() {
    let server = reference(&[]).await;
    let before = inventory(&server).await;
    for defect in defects() {
        assert_eq!(verdict(&server, &defect.id).await, ReproVerdict::Fixed, "{}", defect.id);
    }
    assert_eq!(inventory(&server).await, before);
}

#[tokio::test]
async fn on_staging_no_defect_masks_or_mimics_another() {
    let server = staging().await;
    for defect in defects() {
        let verdict = verdict(&server, &defect.id).await;
        assert_eq!(verdict == ReproVerdict::Present, defect.staging, "{}: {verdict:?}", defect.id);
    }
}

#[tokio::test]
async fn with_no_url_it_shows_the_defect_beside_a_conforming_answer() {
    let ended = finish(harness(&["repro", "Window-Not-Inherited"])).await;
    assert_eq!(ended.status, Some(0), "{ended:#?}");
    insta::assert_snapshot!("transcript", ended.stdout);
}

#[tokio::test]
async fn with_a_url_its_status_says_whether_the_deployment_has_the_defect() {
    let server = reference(&["cap-admission-only"]).await;
    let cases: [(&[&str], _, _); 3] = [
        (&["repro", "cap-admission-only"], 1, "PRESENT"),
        (&["repro", "task-ceiling-unenforced"], 0, "ABSENT"),
        (&["repro", "cap-admission-only", "--max-spend-usd", "0"], 3, "the spend limit is 0"),
    ];
    for (args, status, words) in cases {
        let ended = finish(harness_at(server.url(), server.key(), args)).await;
        assert!(ended.status == Some(status) && ended.stdout.contains(words), "{ended:#?}");
    }
}

#[tokio::test]
async fn no_key_is_shown_not_even_one_that_a_step_mints() {
    let server = reference(&["sealed-key-borrows-subject"]).await;
    let ended =
        finish(harness_at(server.url(), server.key(), &["repro", "sealed-key-borrows-subject"]))
            .await;
    assert!(ended.status == Some(1) && !format!("{ended:?}").contains("nv_sk_"), "{ended:#?}");
}
