//! The commands that a summary suggests, run as they are printed.

use std::path::Path;
use std::process::Stdio;

use tempfile::TempDir;
use tokio::process::Command;

use super::faults;
use crate::support::binary::{Ended, finish, harness, harness_at};
use crate::support::mutant::{Mutant, on};
use crate::support::proxy::Proxy;
use crate::support::reference::{client, reference};

const TOKEN: &str = "the gateway's own token";

/// Runs, in `folder`, the command that stands after `label` in the summary.
async fn follow(summary: &Ended, label: &str, folder: &TempDir, key: &str) -> Ended {
    let line = summary.stdout.lines().find_map(|line| line.strip_prefix(&format!("  {label} ")));
    let binaries = Path::new(env!("CARGO_BIN_EXE_agents-conformance")).parent().unwrap();
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", line.unwrap_or_else(|| panic!("no {label:?} in {summary:#?}"))]);
    shell.envs([("NAIVE_API_KEY", key), ("HEADER_X_GATE", TOKEN)]).env("PATH", binaries);
    shell.current_dir(folder).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    finish(shell).await
}

#[tokio::test]
async fn they_lead_from_an_undocumented_fault_to_its_steps_through_the_same_gateway() {
    let (server, folder) = (reference(&[]).await, TempDir::new().unwrap());
    let gate =
        || on("* /**").when(|it| it.header("x-gate") != Some(TOKEN)).refuse(401, "unauthorized");
    let proxy = Proxy::start(server.url(), gate().and(faults::named("after-inclusive"))).await;
    let header = format!("X-Gate: {TOKEN}");
    let check = |more: &[&str]| {
        let options = ["check", "--only", "EVENT-2", "--header", &header, "--max-spend-usd", "7.5"];
        let mut command = harness_at(&proxy.url, server.key(), &[&options, more].concat());
        command.current_dir(&folder);
        finish(command)
    };

    let first = check(&[]).await;
    assert!(!first.stdout.contains("own token") && !first.stdout.contains(server.key()));
    assert_eq!(first.stdout.matches("--max-spend-usd 7.5").count(), 2, "{first:#?}");
    let again = follow(&first, "next", &folder, server.key()).await;
    assert!(again.status == Some(1) && again.stdout.contains("EVENT-2"), "{again:#?}");
    let played = follow(&first, "then", &folder, server.key()).await;
    assert_eq!(played.status, Some(1), "{played:#?}");

    let stored = check(&["--json", "it's $HOME.json"]).await;
    proxy.mutate(gate());
    let mended = follow(&stored, "next", &folder, server.key()).await;
    assert_eq!(mended.status, Some(0), "{mended:#?}");
}

#[tokio::test]
async fn they_keep_the_defects_of_the_built_in_reference() {
    let options = ["check", "--only", "EVENT-3", "--profile", "staging"];
    let first = finish(harness(&options)).await;
    let again = follow(&first, "next", &TempDir::new().unwrap(), "").await;
    assert!(again.status == Some(1) && again.stdout.contains("102 events"), "{again:#?}");
}

#[tokio::test]
async fn they_delete_what_a_run_left_behind() {
    let server = reference(&[]).await;
    let proxy = Proxy::start(server.url(), on("DELETE /**").refuse(403, "forbidden")).await;
    let first = finish(harness_at(
        &proxy.url,
        server.key(),
        &["check", "--only", "events/watching-is-free"],
    ))
    .await;
    proxy.mutate(Mutant::default());

    let swept = follow(&first, "to delete", &TempDir::new().unwrap(), server.key()).await;

    assert_eq!(swept.status, Some(0), "{swept:#?}");
    assert!(client(server.url(), server.key()).list_agents().all().await.unwrap().is_empty());
}

#[tokio::test]
async fn a_green_run_suggests_nothing_and_takes_a_few_lines() {
    let green = finish(harness(&["check", "--only", "tasks/body/refuses/*"])).await;
    assert_eq!((green.status, &*green.stderr), (Some(0), ""));
    assert!(green.stdout.lines().count() <= 7 && !green.stdout.contains("next"), "{green:#?}");
}
