//! The player and the script read fields and compare them in the same way.

use std::process::Stdio;

use agents_conformance::outcome::{CheckResult, Mismatch, Run};
use agents_conformance::repro::{Fault, ReproVerdict, play, script};
use serde_json::{Value, json};
use tokio::process::Command;

use crate::support::binary::finish;
use crate::support::mutant::on;
use crate::support::proxy::Proxy;
use crate::support::reference::{client, open, reference, settings};

fn answer() -> Value {
    json!({
        "task": {"status": "Done", "turns": "2", "error": null, "off": false, "schedule": [{"cron": "x"}]},
        "items": [
            {"seq": 1, "kind": "a", "cost": 1.0},
            {"seq": 2, "kind": "b", "cost": 2},
            {"seq": 4, "kind": "a", "cost": "3"},
        ],
    })
}

/// Each with whether it holds.
fn assertions() -> Vec<(Value, bool)> {
    let all = json!([
        [{"field": null, "is_within": [200, 299]}, true],
        [{"field": null, "is": 201}, false],
        [{"field": "status", "is_one_of": ["done", "failed"]}, false],
        [{"field": "task.status", "mentions": "ON"}, true],
        [{"field": "error", "mentions": "null"}, false],
        [{"field": "", "omits": "cron"}, false],
        [{"field": "off", "is_not": null}, true],
        [{"field": "turns", "is_at_least": 2}, true],
        [{"field": "status", "is_at_least": 0}, false],
        [{"field": "missing", "is_at_most": 0}, false],
        [{"field": "task", "has": "error"}, true],
        [{"field": "schedule.cron", "is": "x"}, true],
        [{"field": "items.0.cost", "is": 1}, true],
        [{"field": "items[].kind", "is": ["a", "b"]}, true],
        [{"field": "items[].kind", "lacks": "b"}, false],
        [{"field": "items[].kind | all", "each": {"is": "a"}}, false],
        [{"field": "items[].seq | all", "is_rising": true}, true],
        [{"field": "items[].seq | all", "each": {"is_above": "$first1:json"}}, false],
        [{"field": "items[kind=a][seq>$first1].seq | all", "is": [4]}, true],
        [{"field": "items[kind!=a].seq | first", "is": 2}, true],
        [{"field": "items[kind=a].seq | nth 1", "is": 4}, true],
        [{"field": "items[].seq | last", "is": 2}, false],
        [{"field": "items[].cost | sum", "is": 6}, true],
        [{"field": "items[kind=c] | count", "is": 0}, true],
        [{"field": "items[kind=b] | exists", "is": false}, false],
        [{"field": "items[].seq | all", "is": "$all1:json"}, true],
    ]);
    serde_json::from_value(all).unwrap()
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "second tier: needs curl and jq"]
async fn each_comparison_comes_out_the_same_in_both() {
    let server = reference(&[]).await;
    let proxy = Proxy::start(server.url(), on("GET /agents/*/events").answer(200, answer())).await;
    let keep = json!({"first1": "items.0.seq", "all1": "items[].seq | all"});
    let step = |(assertion, _): &(Value, bool)| json!({"say": "Read.", "method": "GET", "path": "$agents/any/events", "keep": keep, "expect": assertion});
    let steps = serde_json::from_value(assertions().iter().map(step).collect()).unwrap();
    let mismatch = Mismatch { steps, ..Mismatch::default() };
    let fault = Fault::of(&Run::default(), &CheckResult::default(), &mismatch).unwrap();
    let wanted: Vec<_> = assertions().into_iter().map(|(_, holds)| holds).collect();

    let deployment = open(client(&proxy.url, server.key()), settings(&server)).await;
    let played = play(&deployment, &fault.repro, None).await;
    let holds = played.observations.values().map(|seen| seen.verdict == Some(ReproVerdict::Fixed));
    assert_eq!(holds.collect::<Vec<_>>(), wanted, "{played:#?}");

    let mut bash = Command::new("bash");
    bash.args(["-c", &script(&fault), "repro.sh", &proxy.url]).env("NAIVE_API_KEY", server.key());
    bash.stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    let printed = finish(bash).await.stdout;
    let holds = printed.split(". Read.").skip(1).map(|step| !step.contains("This is the defect"));
    assert_eq!(holds.collect::<Vec<_>>(), wanted, "{printed}");
    assert!(!printed.contains("lacks what"), "{printed}");
}
