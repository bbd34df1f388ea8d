//! `--dry-run` changes nothing, and its estimate is near to what the run then does.

use regex_lite::Regex;
use tempfile::TempDir;

use super::{command, report, request_recorder};
use crate::support::binary::{finish, harness, harness_at};
use crate::support::proxy::Proxy;
use crate::support::reference::reference;
use crate::support::stand_ins::no_control_routes;

#[tokio::test]
async fn it_only_reads_writes_no_report_and_counts_what_the_run_sends() {
    let (server, (recording, seen)) = (reference(&[]).await, request_recorder());
    let proxy = Proxy::start(server.url(), recording.and(no_control_routes())).await;
    let (folder, args) = (TempDir::new().unwrap(), "--connections=1,2 --requests=30 --tasks=2");
    let mut dry = command(&proxy.url, server.key(), args);
    dry.args(["--dry-run", "--json", "bench.json"]).current_dir(&folder);
    let ended = finish(dry).await;
    assert_eq!((ended.status, folder.path().read_dir().unwrap().count()), (Some(0), 0));
    assert!(seen.lock().drain(..).all(|request| request.method == "GET"));

    let number = |pattern| -> f64 {
        let found = Regex::new(pattern).unwrap().captures(&ended.stdout);
        found.unwrap_or_else(|| panic!("{ended:#?}"))[1].parse().unwrap()
    };
    let (run, _) = report(command(&proxy.url, server.key(), args)).await;
    let sent = seen.lock().len() as f64;
    assert!((0.9..1.1).contains(&(number(r"requests +about (\d+)") / sent)), "{sent} {ended:#?}");
    assert_eq!(number(r"model +(\d+) tasks"), run.model_tasks as f64);
    assert!(number(r"about ([\d.]+) USD") > 0.0 && number(r"(\d+) minutes at 60 calls") > 0.0);
}

#[tokio::test]
async fn it_says_what_only_time_bounds_and_what_would_be_skipped() {
    let heavy = finish(harness(&["bench", "--dry-run"])).await;
    assert!(heavy.stdout.contains("as many as") && heavy.stdout.contains("28 s"), "{heavy:#?}");

    let server = reference(&[]).await;
    let args = ["bench", "--dry-run", "--max-spend-usd=0"];
    let unpaid = finish(harness_at(server.url(), server.key(), &args)).await;
    assert!(unpaid.stdout.contains("1 workload and skip 6"), "{unpaid:#?}");
}
