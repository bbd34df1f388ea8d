use std::fs::File;

use agents_conformance::outcome::Run;
use agents_conformance::runner::baseline::Baseline;
use rstest::rstest;
use serde_json::Value;

use super::{QUICK, harness_in, refusal};
use crate::support::binary::{ended, finish};

#[tokio::test]
async fn a_report_has_standard_output_to_itself_and_reads_back_from_standard_input() {
    let folder = tempfile::tempdir().unwrap();
    let here = folder.path();
    let checked = finish(harness_in(here, &format!("check --only {QUICK} --json -"))).await;
    let run: Run = serde_json::from_str(&checked.stdout).unwrap();
    assert!(!run.interrupted && checked.stderr.contains("CONFORMS"), "{checked:#?}");
    assert_eq!(std::fs::read_dir(here).unwrap().count(), 0);

    std::fs::write(here.join("old.json"), &checked.stdout).unwrap();
    let piped = |words| {
        let mut command = harness_in(here, words);
        command.stdin(File::open(here.join("old.json")).unwrap());
        command
    };
    let compared = finish(piped("diff old.json - --json -")).await;
    assert_eq!(serde_json::from_str::<Value>(&compared.stdout).unwrap()["exit_status"], 0);
    assert!(compared.stderr.contains("NOTHING IS NEW"), "{compared:#?}");
    assert!(
        refusal(piped("diff - -")).await.contains("only one file can come from standard input")
    );
}

#[tokio::test]
async fn so_has_a_baseline_and_a_report_of_bench() {
    let folder = tempfile::tempdir().unwrap();
    let output = async |words| finish(harness_in(folder.path(), words)).await.stdout;

    let baseline = output("check --defect mode-coerced --only TASK-2 --write-baseline -").await;
    assert_ne!(baseline.parse::<Baseline>().unwrap(), Baseline::default());
    let measured = output("bench -w enqueue --requests 20 --warm-up 0s --json -").await;
    assert!(serde_json::from_str::<Value>(&measured).unwrap()["workloads"].is_array());
}

#[rstest]
#[case("check --json - --junit -")]
#[case("check --markdown - --write-baseline -")]
#[case("bench --json - --html -")]
#[case("diff a b --html - --markdown -")]
#[tokio::test]
async fn two_reports_cannot_share_standard_output(#[case] words: &str) {
    let folder = tempfile::tempdir().unwrap();
    assert!(refusal(harness_in(folder.path(), words)).await.contains("only one report"));
}

#[tokio::test]
async fn a_closed_pipe_costs_neither_the_status_nor_the_other_reports() {
    let folder = tempfile::tempdir().unwrap();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command =
        harness_in(folder.path(), &format!("check --only {QUICK} --json - --html a.html"));

    let ended = ended(command.stdout(writer).spawn().unwrap()).await;

    assert_eq!(ended.status, Some(0), "{ended:#?}");
    assert!(folder.path().join("a.html").exists());
}
