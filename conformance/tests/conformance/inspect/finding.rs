//! The ways of naming an agent.

use super::{Inspected, create};
use crate::support::binary::{finish, harness_at};
use crate::support::mutant::Mutant;

#[tokio::test]
async fn an_agent_is_found_by_its_name_or_the_start_of_its_id() {
    let it = Inspected::start(&[], Mutant::default()).await;
    let (id, status) = (it.agent.id(), create(&it.project, "status").await);
    let shortened = format!("{}…", &id[..30]);
    for (given, found) in [(" support BOT", id), (&shortened, id), ("status", status.id())] {
        let ended = finish(it.command(&[given])).await;
        assert!(ended.status == Some(0) && ended.stdout.contains(found), "{ended:#?}");
    }
}

#[tokio::test]
async fn a_name_that_fits_none_or_several_is_bad_usage_and_the_choices_are_listed() {
    let it = Inspected::start(&[], Mutant::default()).await;
    let other = create(&it.project, "SUPPORT BOT").await;
    for (given, message) in [("Suport bot", "did you mean"), ("support bot", "fits 2 agents")] {
        let ended = finish(it.command(&[given])).await;
        assert_eq!((ended.status, &*ended.stdout), (Some(2), ""));
        let expected = [message, it.agent.id(), other.id()];
        assert!(expected.iter().all(|words| ended.stderr.contains(words)), "{ended:#?}");
    }
}

#[tokio::test]
async fn a_wrong_key_or_child_project_is_named() {
    let it = Inspected::start(&[], Mutant::default()).await;
    let refused = finish(harness_at(it.server.url(), "nv_sk_wrong", &["inspect", "bot"])).await;
    assert!(refused.stderr.contains("refused the key"), "{refused:#?}");
    let elsewhere = it.inspect(&["--user-id", "nobody"]).await;
    assert!(elsewhere.stderr.contains("--user-id names no child project"), "{elsewhere:#?}");
}
