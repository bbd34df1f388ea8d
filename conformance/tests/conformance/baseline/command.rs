use std::path::Path;

use agents_conformance::outcome::{ExitStatus, Run};

use super::changes;
use crate::support::binary::{harness, harness_at, report};
use crate::support::proxy::Proxy;
use crate::support::reference::staging;
use crate::support::stand_ins::no_control_routes;

const MAX_LINES: usize = 120;

fn assert_is_short(baseline: &Path) -> String {
    let text = std::fs::read_to_string(baseline).unwrap();
    assert!(text.lines().count() < MAX_LINES, "{text}");
    text
}

#[tokio::test]
async fn a_baseline_of_staging_is_short_and_passes_there_and_nowhere_else() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("known.toml");
    let check = async |options: &str| {
        let mut command = harness(&["check", "--profile", "staging"]);
        command.args(options.split(' ')).arg(&path);
        let run: Run = report(command).await;
        (run.exit_status, changes(&run))
    };

    assert_eq!(check("--write-baseline").await.0, ExitStatus::Failed);
    let as_saved_on_windows = format!("\u{feff}{}", assert_is_short(&path).replace('\n', "\r\n"));
    std::fs::write(&path, as_saved_on_windows).unwrap();

    assert_eq!(check("--baseline").await, (ExitStatus::Conforms, String::new()));
    let changed = "--defect mode-coerced --without-defect kind-filter-ignored --only TASK-2 --only EVENT-3 --baseline";
    let lead = "new: mode-coerced; fixed: kind-filter-ignored";
    assert_eq!(check(changed).await, (ExitStatus::Failed, lead.to_owned()));
}

#[tokio::test]
#[ignore = "second tier: without the control routes, schedules wait for the real clock"]
async fn a_baseline_of_staging_is_short_without_the_control_routes() {
    let (folder, server) = (tempfile::tempdir().unwrap(), staging().await);
    let proxy = Proxy::start(server.url(), no_control_routes()).await;
    let path = folder.path().join("known.toml");
    let mut command = harness_at(&proxy.url, server.key(), &["check"]);
    command.arg("--write-baseline").arg(&path);

    report(command).await;

    let text = assert_is_short(&path);
    assert!(
        text.contains("[missing.control-routes]") && text.contains("[defects.kind-filter-ignored]")
    );
}
