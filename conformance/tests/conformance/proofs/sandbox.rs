use agents_conformance::outcome::Verdict;

use super::prelude::*;
use super::proof::verify_on;
use super::routes::{sending, spend, task};
use crate::support::describe;
use crate::support::reference::{client, open, run, settings, with_sandbox};

pub fn proofs() -> Vec<Proof> {
    let file = || on("GET /agents/*/deliverables/*");
    let reordered = sending().request(|request| {
        if let Some(calls) = request.json["payload"]["script"][0]["calls"].as_array_mut() {
            calls.swap(1, 3);
        }
    });
    let aborted = task().response(|_, response| {
        response.json["task"]["ended_at"] = response.json["task"]["created_at"].clone();
    });
    vec![
        mutant("tools/sandbox/across-wakes", file().set("content", "end\n")),
        mutant("tools/sandbox/not-across-tasks", file().set("content", "42\nend\n")),
        defect("deliverables/file/listed", "inline-delivery-unrecorded"),
        defect("deliverables/file/kind", "deliverable-kind-dropped"),
        mutant(
            "spend/sandbox",
            spend().set("billed_credits", "0.0000").set("groups.1.credits", "0.5000"),
        ),
        mutant("tools/sandbox/ask-cannot-write", sending().drop_sent("mode")),
        mutant("tools/sandbox/dependent-calls", reordered),
        mutant("tools/sandbox/cancel-lets-finish", aborted),
    ]
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "second tier: needs bubblewrap"]
async fn each_check_of_the_sandbox_fails_under_its_proof() {
    let folder = tempfile::tempdir().unwrap();
    verify_on(proofs(), async |defects: &[&str]| with_sandbox(folder.path(), defects).await).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "second tier: needs bubblewrap"]
async fn a_reference_with_a_sandbox_passes_the_checks_of_its_tools() {
    let folder = tempfile::tempdir().unwrap();
    let server = with_sandbox(folder.path(), &[]).await;
    let deployment = open(client(server.url(), server.key()), settings(&server)).await;

    let run = run(&deployment, &["tag:sandbox", "tools/offered/*"]).await;

    let flawed = run.checks.iter().filter(|check| check.verdict != Verdict::Pass);
    assert_eq!(flawed.map(describe).collect::<String>(), "");
}
