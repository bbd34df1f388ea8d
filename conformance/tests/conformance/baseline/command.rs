use agents_conformance::outcome::DifferenceKind::{ChangedFailure, NewFailure, StaleFailure};
use agents_conformance::outcome::{ExitStatus, Run};

use crate::support::binary::{harness, report};

#[tokio::test]
async fn a_baseline_of_staging_passes_there_and_nowhere_else() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("known.toml");
    let check = |options: &[&str]| {
        let mut command = harness(&["check"]);
        command.args(options).arg(&path);
        report(command)
    };
    let kinds = |run: Run| {
        run.baseline.unwrap().differences.into_iter().map(|each| each.kind).collect::<Vec<_>>()
    };

    assert_eq!(
        check(&["--profile", "staging", "--write-baseline"]).await.exit_status,
        ExitStatus::Failed
    );
    let as_saved_on_windows =
        format!("\u{feff}{}", std::fs::read_to_string(&path).unwrap().replace('\n', "\r\n"));
    std::fs::write(&path, as_saved_on_windows).unwrap();

    let same = check(&["--profile", "staging", "--baseline"]).await;
    assert_eq!((same.exit_status, kinds(same)), (ExitStatus::Conforms, vec![]));

    let fixed = check(&["--only", "events/*", "--baseline"]).await;
    assert_eq!(fixed.exit_status, ExitStatus::Failed);
    assert!(kinds(fixed).contains(&StaleFailure));

    let worse = check(&[
        "--profile",
        "staging",
        "--defect",
        "mode-coerced",
        "--only",
        "TASK-2",
        "--baseline",
    ])
    .await;
    assert_eq!(worse.exit_status, ExitStatus::Failed);
    assert!(kinds(worse).iter().any(|kind| matches!(kind, NewFailure | ChangedFailure)));
}
