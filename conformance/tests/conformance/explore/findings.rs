//! Faults that need a history, a race or an odd value are found, shrunk, and played again from the report.

use std::path::Path;
use std::process::Stdio;

use agents_conformance::outcome::{CheckResult, Mismatch, Run};
use agents_reference::Embedded;
use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use rstest::rstest;
use serde_json::{Value, json};
use tokio::process::Command;

use super::explore;
use crate::safety::inventory;
use crate::support::binary::{finish, harness, harness_at};
use crate::support::mutant::{Mutant, on};
use crate::support::proxy::Proxy;
use crate::support::reference::{client, reference};
use crate::support::troubles;
use crate::support::wire::Request;

const REQUESTS: u64 = 1_400;

/// Each with a clause that it breaks.
fn faults() -> Vec<(&'static str, Mutant)> {
    let changes_other_fields = |request: &Request| request.json.get("completion_window").is_none();
    let is_a_mix =
        |request: &Request| request.query("limit").is_some() && request.query("status").is_some();
    let trim = |request: &mut Request| {
        if let Some(text) = request.json["text"].as_str() {
            request.json["text"] = text.trim().into();
        }
    };
    // As if the key were stored only when its first send is answered.
    let under_way = std::sync::Arc::new(Mutex::new(Vec::<Value>::new()));
    let (starting, ending) = (under_way.clone(), under_way);
    let key_of = |request: &Request| json!([request.route, request.json["idempotency_key"]]);
    let forgets_a_racing_key = on("POST /agents/*/tasks")
        .when(|request| request.json["idempotency_key"].is_string())
        .request(move |request| {
            let (key, mut keys) = (key_of(request), starting.lock());
            if keys.contains(&key) {
                request.json["idempotency_key"] = uuid::Uuid::new_v4().to_string().into();
            }
            keys.push(key);
        })
        .response(move |request, _| ending.lock().retain(|key| *key != key_of(request)));
    vec![
        (
            "AGENT-8",
            on("PATCH /agents/*").when(changes_other_fields).set_sent("completion_window", "asap"),
        ),
        ("TASK-11", on("GET /agents/*/tasks").when(is_a_mix).drop_query("status")),
        ("TASK-1", on("POST /agents/*/tasks").request(trim)),
        ("TASK-7", forgets_a_racing_key),
        ("EVENT-3", on("GET /agents/*/events").when_query("after").drop_query("kind")),
        (
            "HOOK-5",
            on("GET /agents/*/tasks").replace(
                "items.*.metadata.event_type",
                "webhook.received",
                "hook",
            ),
        ),
        ("AUTH-6", on("GET /agents/*/**").when_status(404).status(403)),
        ("DELIV-1", on("POST /agents/*/deliverables").when_sent("final", true).drop_sent("kind")),
    ]
}

struct Found {
    clause: &'static str,
    server: Embedded,
    faulty: Proxy,
    run: Run,
}

/// Of the findings under the clause, with its number among those of its check.
fn shortest<'a>(run: &'a Run, clause: &str) -> Option<(&'a CheckResult, usize, &'a Mismatch)> {
    let findings = run.checks.iter().flat_map(|check| {
        (1..).zip(&check.mismatches).map(move |(number, mismatch)| (check, number, mismatch))
    });
    let fitting = findings.filter(|(.., it)| it.clause == clause && it.defect.is_none());
    fitting.min_by_key(|(.., mismatch)| mismatch.steps.len())
}

impl Found {
    /// A short run does not reach every kind of fault, so it tries a few seeds.
    async fn under(clause: &'static str, fault: Mutant) -> Self {
        let server = reference(&[]).await;
        let faulty = Proxy::start(server.url(), fault).await;
        let mut run = explore(&faulty.url, &server, 1, REQUESTS).await;
        for seed in 2..=6 {
            if shortest(&run, clause).is_none() {
                run = explore(&faulty.url, &server, seed, REQUESTS).await;
            }
        }
        Self { clause, server, faulty, run }
    }

    fn finding(&self) -> (&CheckResult, usize, &Mismatch) {
        shortest(&self.run, self.clause)
            .unwrap_or_else(|| panic!("no finding under {}:\n{}", self.clause, troubles(&self.run)))
    }

    /// Saves the report, and gives the arguments that name the finding in it.
    fn repro_args(&self, folder: &Path) -> Vec<String> {
        let (path, (check, number, _)) = (folder.join("found.json"), self.finding());
        std::fs::write(&path, serde_json::to_string(&self.run).unwrap()).unwrap();
        let (path, number) = (path.display().to_string(), number.to_string());
        ["repro", &check.id, "--report", &path, "--finding", &number].map(str::to_owned).into()
    }

    fn playing(&self, folder: &Path, url: &str) -> Command {
        let args = self.repro_args(folder);
        harness_at(url, self.server.key(), &Vec::from_iter(args.iter().map(String::as_str)))
    }

    fn judges_itself(&self) -> bool {
        self.finding().2.steps.last().is_some_and(|last| last.expect.is_some())
    }

    /// `play` makes a command for a URL, which must exit 1 behind the fault and 0 without it, or else say both times
    /// that it cannot tell. It must leave nothing.
    async fn assert_tells_them_apart(&self, play: impl Fn(&str) -> Command) {
        let company = client(self.server.url(), self.server.key());
        let (before, steps) = (inventory(&company).await, &self.finding().2.steps);
        let [with, without] = if self.judges_itself() { [1, 0] } else { [3, 3] };
        // A race is not lost every time.
        let mut ended = finish(play(&self.faulty.url)).await;
        for _ in 0..10 {
            if ended.status == Some(0) && steps.iter().any(|step| step.races) {
                ended = finish(play(&self.faulty.url)).await;
            }
        }
        assert_eq!(ended.status, Some(with), "{}: {}{}", self.clause, ended.stdout, ended.stderr);
        let ended = finish(play(self.server.url())).await;
        assert_eq!(
            ended.status,
            Some(without),
            "{}: {}{}",
            self.clause,
            ended.stdout,
            ended.stderr
        );
        assert!(!ended.stdout.contains("nv_sk_") && !ended.stdout.contains("whsec_"));
        assert_eq!(inventory(&company).await, before);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_fault_is_shrunk_to_a_few_steps_that_tell_it_from_a_conforming_server() {
    let (clause, fault) = faults().swap_remove(0);
    let (found, folder) = (Found::under(clause, fault).await, tempfile::tempdir().unwrap());
    assert!(
        found.judges_itself() && (2..=3).contains(&found.finding().2.steps.len()),
        "{:#?}",
        found.finding()
    );
    found.assert_tells_them_apart(|url| found.playing(folder.path(), url)).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "second tier: needs curl, jq, openssl and shellcheck"]
async fn so_is_each_kind_of_fault_and_its_script_does_the_same() {
    let trial = async |(clause, fault)| {
        let (found, folder) = (Found::under(clause, fault).await, tempfile::tempdir().unwrap());
        found.assert_tells_them_apart(|url| found.playing(folder.path(), url)).await;

        let (mut printing, script) = (harness(&[]), folder.path().join("repro.sh"));
        printing.args(found.repro_args(folder.path())).arg("--script");
        std::fs::write(&script, finish(printing).await.stdout).unwrap();
        let lint = Command::new("shellcheck").arg(&script).output().await.unwrap();
        assert!(lint.status.success(), "{}", String::from_utf8_lossy(&lint.stdout));
        found.assert_tells_them_apart(|url| bash(&script, url, found.server.key())).await;
        (clause, found.finding().2.steps.len(), found.judges_itself())
    };
    let trials: Vec<_> = stream::iter(faults()).map(trial).buffer_unordered(4).collect().await;

    // Timing decides which sighting is shrunk, so now and then one is long or cannot judge.
    println!("{trials:?}");
    let good = trials.iter().filter(|(_, steps, judges)| *steps <= 8 && *judges);
    assert!(good.count() >= trials.len() - 2, "{trials:?}");
}

fn bash(script: &Path, url: &str, key: &str) -> Command {
    let mut bash = Command::new("bash");
    bash.arg(script).arg(url).env("NAIVE_API_KEY", key).current_dir(script.parent().unwrap());
    bash.stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    bash
}

/// A report with one finding, of these steps.
fn report_with(folder: &Path, steps: Value) -> String {
    let mismatch = Mismatch {
        subject: "a\ntouch planted\n".into(),
        steps: serde_json::from_value(steps).unwrap(),
        ..Mismatch::default()
    };
    let check = CheckResult {
        id: "traffic/tasks".into(),
        mismatches: vec![mismatch],
        ..CheckResult::default()
    };
    let path = folder.join("found.json");
    std::fs::write(&path, serde_json::to_string(&Run::of(vec![check])).unwrap()).unwrap();
    path.display().to_string()
}

#[rstest]
#[case::a_method(json!([{"method": "GET; touch planted", "path": "$agents"}]), "is no method")]
#[case::the_key(json!([{"method": "GET", "path": "https://example.com/$api_key"}]), "nothing sets")]
#[case::a_variable(json!([{"method": "GET", "path": "$agents", "keep": {"base": "id"}}]), "cannot be a variable")]
#[case::none(json!([]), "has no steps")]
#[case::another_key(json!([{"method": "GET", "path": "$agents?leak=$other_key"}]), "a key is used as text")]
#[case::a_host(json!([{"method": "GET", "path": "https://example.com/"}]), "a host of its own")]
#[case::a_made_up_variable(json!([{"method": "GET", "path": "$agents", "set": {"base": {"repeat": {"text": "a", "times": 1}}}}]), "cannot be a variable")]
#[case::a_huge_text(json!([{"method": "GET", "path": "$agents", "set": {"text1": {"repeat": {"text": "ab", "times": 4_000_000_000_u32}}}}]), "over 16 MB")]
#[tokio::test]
async fn steps_that_a_script_could_not_hold_are_refused(#[case] steps: Value, #[case] words: &str) {
    let folder = tempfile::tempdir().unwrap();
    let report = report_with(folder.path(), steps);
    let ended = finish(harness(&["repro", "traffic/tasks", "--report", &report, "--script"])).await;
    assert!(ended.status == Some(2) && ended.stderr.contains(words), "{ended:#?}");
}

#[tokio::test]
#[ignore = "second tier: needs curl and jq"]
async fn the_text_of_a_step_stays_text_in_its_script() {
    let (server, folder) = (reference(&[]).await, tempfile::tempdir().unwrap());
    let text = "'\"$(touch planted)`touch planted` $$HOME \\ é😀\n; touch planted #";
    let budget = json!({"cap_micro_usd": 1, "max_task_micro_usd": 1, "period": "total"});
    let report = report_with(
        folder.path(),
        json!([{
            "say": text,
            "method": "POST",
            "path": "$agents",
            "body": {"name": "$name", "model": "$model", "budget": budget, "instructions": text},
            "look": [text],
            "expect": {"field": "instructions", "is": text},
        }]),
    );
    let script = folder.path().join("repro.sh");
    let printed =
        finish(harness(&["repro", "traffic/tasks", "--report", &report, "--script"])).await;
    std::fs::write(&script, printed.stdout).unwrap();

    let ended = finish(bash(&script, server.url(), server.key())).await;

    assert_eq!(ended.status, Some(0), "{ended:#?}");
    assert!(!folder.path().join("planted").exists());
}
