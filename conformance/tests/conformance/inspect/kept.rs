//! What `--keep` lists, and the commands that it gives.
#![cfg(unix)]

use std::path::Path;

use agents_conformance::outcome::Run;
use tokio::process::Command;

use crate::safety::inventory;
use crate::support::binary::{Ended, finish, harness, harness_at, report};
use crate::support::mutant::on;
use crate::support::proxy::Proxy;
use crate::support::reference::{client, reference};

/// Runs the first printed command that starts so, as it stands.
async fn run_printed(printed: &str, start: &str, key: &str) -> Ended {
    let line = printed.lines().find_map(|line| Some(&line[line.find(start)?..]));
    let programs = Path::new(env!("CARGO_BIN_EXE_agents-conformance")).parent().unwrap();
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", line.expect(printed)]).env("PATH", programs).env("NAIVE_API_KEY", key);
    shell.stdout(std::process::Stdio::piped()).stderr(std::process::Stdio::piped());
    finish(shell).await
}

#[tokio::test]
async fn the_printed_commands_inspect_the_failed_checks_agent_and_delete_everything() {
    let server = reference(&["kind-filter-ignored"]).await;
    let company = client(server.url(), server.key());
    let before = inventory(&company).await;
    let prefix = "/it's;$HOME";
    let below_prefix =
        on("* /**").request(move |sent| sent.path = sent.path.replacen(prefix, "", 1));
    let proxy = Proxy::start(server.url(), below_prefix).await;
    let args = ["check", "--only", "EVENT-3", "--only", "TASK-5", "--keep", "--json", "-"];

    let ended = finish(harness_at(&format!("{}{prefix}", proxy.url), server.key(), &args)).await;

    let run: Run = serde_json::from_str(&ended.stdout).unwrap();
    let made: Vec<_> = inventory(&company).await.difference(&before).cloned().collect();
    assert_eq!(made.len(), run.kept.len(), "{made:?} {:?}", run.kept);
    assert!(run.kept.iter().all(|kept| made.iter().any(|it| it.contains(&kept.id))));
    assert!(run.kept[0].checks.iter().any(|check| check.starts_with("events/")), "{:?}", run.kept);

    let shown = run_printed(&ended.stderr, "agents-conformance inspect", server.key()).await;
    assert!(
        shown.stdout.contains(&run.kept[0].id) && shown.stdout.contains("paused"),
        "{shown:#?}"
    );
    let swept = run_printed(&ended.stderr, "agents-conformance cleanup", server.key()).await;
    assert_eq!((swept.status, inventory(&company).await), (Some(0), before));
}

#[tokio::test]
async fn repro_lists_what_it_kept_too() {
    let server = reference(&["mode-coerced"]).await;
    let args = ["repro", "mode-coerced", "--keep"];
    let ended = finish(harness_at(server.url(), server.key(), &args)).await;
    let shown = run_printed(&ended.stdout, "agents-conformance inspect", server.key()).await;
    assert!(shown.stdout.contains("Board  ") && !shown.stdout.contains("0 tasks"), "{shown:#?}");
}

#[tokio::test]
async fn nothing_is_listed_of_a_server_that_ends_with_the_run() {
    assert_eq!(report(harness(&["check", "--only", "TASK-5", "--keep"])).await.kept, []);
}
