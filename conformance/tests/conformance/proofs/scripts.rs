//! The steps of the failures that the proofs provoke, played against the fault and against the clean reference.
//!
//! Of each thousand failures, `ROWS` of the request tables' and `PLAYED` of the others are played, and `SCRIPTED` are
//! also run as scripts.
//! `SEED` chooses which, and `PROOF` is a glob over the checks.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::process::Stdio;
use std::time::Duration;

use agents_conformance::outcome::{CheckResult, Run};
use agents_conformance::repro::{Fault, ReproVerdict, find_failure, play, script};
use agents_conformance::setup::Settings;
use agents_reference::Embedded;
use futures_util::{StreamExt, stream};
use tokio::process::Command;
use wildmatch::WildMatch;

use super::proof::{Faulty, Proof};
use crate::support::binary::finish;
use crate::support::mutant::Mutant;
use crate::support::reference::{client, open, reference, settings};
use crate::support::setting;

const CONCURRENT_AREAS: usize = 2;
const CONCURRENT_PROOFS: usize = 3;
const CONCURRENT_FAILURES: usize = 3;

/// What came of one failure's steps, in the player or as a script.
#[derive(Debug)]
struct Outcome {
    check: String,
    is_a_script: bool,
    requests: usize,
    /// Whether the last step was reached under the fault.
    replays: bool,
    /// Under the fault, and without it.
    statuses: [i32; 2],
    account: String,
}

impl Outcome {
    fn judges_itself(&self) -> bool {
        self.statuses == [1, 0]
    }

    fn is_wrong(&self) -> bool {
        self.statuses[0] == 0 || self.statuses[1] == 1
    }
}

fn is_a_row(check: &str) -> bool {
    check.contains("/accepts/") || check.contains("/refuses/") && !check.starts_with("hooks/")
}

fn is_drawn(check: &str, variable: &str, default: u64) -> bool {
    let mut hasher = DefaultHasher::new();
    (setting("SEED", 0), check).hash(&mut hasher);
    hasher.finish() % 1_000 < setting(variable, default)
}

/// The exit status, whether the last step was reached, and what was seen.
type Ending = (i32, bool, String);

async fn played(fault: &Fault, url: &str, server: &Embedded, mutate: impl Fn(bool)) -> Ending {
    mutate(false);
    let settings = Settings { wait: Duration::from_secs(10), callback: None, ..settings(server) };
    let deployment = open(client(url, server.key()), settings).await;
    mutate(true);
    let result = play(&deployment, &fault.repro, None).await;
    deployment.close().await;
    let status = match result.verdict {
        ReproVerdict::Fixed => 0,
        ReproVerdict::Present => 1,
        ReproVerdict::CannotTell(_) => 3,
    };
    let reached = status == 1 || result.observations.contains_key(&(fault.repro.steps.len() - 1));
    (
        status,
        reached,
        format!("{:?}, after {:?}", result.verdict, result.observations.values().last()),
    )
}

async fn scripted(fault: &Fault, url: &str, server: &Embedded) -> Ending {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, script(fault)).unwrap();
    let mut bash = Command::new("bash");
    bash.arg(file.path()).arg(url).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    bash.env("NAIVE_API_KEY", server.key()).env("NAIVE_OTHER_API_KEY", server.other_key());
    let ended = finish(bash).await;
    let printed = format!("{}{}", ended.stdout, ended.stderr);
    let shows_a_secret = ["nv_sk_", "whsec_", "hksec_"].iter().any(|it| printed.contains(it));
    assert!(!shows_a_secret || fault.id.contains("secret-value"), "{printed}");
    let reached = printed.contains(&format!("{}. ", fault.repro.steps.len()));
    (ended.status.unwrap(), reached || ended.status == Some(1), printed)
}

async fn outcome(
    proof: &Proof,
    (run, result): (&Run, &CheckResult),
    conforming: &Embedded,
    is_a_script: bool,
) -> Outcome {
    // Through a report, as a user would come to it.
    let stored =
        serde_json::to_string(&Run { checks: vec![result.clone()], ..run.clone() }).unwrap();
    let run: Run = serde_json::from_str(&stored).unwrap();
    let fault = find_failure(&run, proof.clause(result), None)
        .and_then(|(check, it)| Fault::of(&run, check, it));
    let fault = fault.unwrap_or_else(|error| panic!("{}: {error:#}", result.id));

    let faulty = proof.faulty(conforming).await;
    let (url, server) = match &faulty {
        Faulty::Server(server) => (server.url(), server),
        Faulty::Proxy(proxy, _) => (proxy.url.as_str(), conforming),
    };
    let mutate = |is_on: bool| {
        if let Faulty::Proxy(proxy, mutant) = &faulty {
            proxy.mutate(if is_on { mutant.clone() } else { Mutant::default() });
        }
    };
    let (with, without) = if is_a_script {
        mutate(true);
        tokio::join!(scripted(&fault, url, server), scripted(&fault, conforming.url(), conforming))
    } else {
        let clean = played(&fault, conforming.url(), conforming, |_| {});
        tokio::join!(played(&fault, url, server, mutate), clean)
    };
    Outcome {
        check: result.id.clone(),
        is_a_script,
        requests: fault.repro.steps.len(),
        replays: with.1,
        statuses: [with.0, without.0],
        account: format!(
            "{:?}\n    steps: {}\n    with: {}\n    without: {}",
            fault.account,
            serde_json::to_string(&fault.repro.steps).unwrap(),
            with.2,
            without.2
        ),
    }
}

/// Prints the figures, and returns the share that judge themselves and the median of their requests.
fn summary<'a>(label: &str, outcomes: impl Iterator<Item = &'a Outcome>) -> (f64, usize) {
    let outcomes: Vec<_> = outcomes.collect();
    let mut requests: Vec<_> = outcomes.iter().map(|it| it.requests).collect();
    requests.sort_unstable();
    let median = requests.get(requests.len() / 2).copied().unwrap_or_default();
    let count = |test: fn(&Outcome) -> bool| outcomes.iter().filter(|it| test(it)).count();
    let (all, judging) = (outcomes.len(), count(Outcome::judges_itself));
    let (replaying, wrong) = (count(|it| it.replays), count(Outcome::is_wrong));
    println!(
        "{label}: {all} failures, {replaying} replay, {judging} judge themselves, {wrong} wrongly; median {median} requests"
    );
    (judging as f64 / all as f64, median)
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "second tier: needs curl, jq and openssl"]
async fn the_steps_of_each_failure_replay_and_most_judge_themselves() {
    let glob = WildMatch::new(&std::env::var("PROOF").unwrap_or_else(|_| "*".to_owned()));
    let is_wanted = |check: &str| {
        let (variable, default) = if is_a_row(check) { ("ROWS", 100) } else { ("PLAYED", 100) };
        glob.matches(check) && is_drawn(check, variable, default)
    };
    let is_wanted = &is_wanted;
    let of_an_area = async |area: &fn() -> Vec<Proof>| {
        let (conforming, proofs) = (reference(&[]).await, area());
        let of_a_proof = async |(index, proof): (usize, &Proof)| {
            let run = proof.provoke(&conforming, is_wanted).await;
            let of_a_failure = async |result: &CheckResult| {
                // A mutant may count requests. Those of the request tables do not, and are slow to make.
                let afresh = || (!is_a_row(&result.id)).then(|| area().swap_remove(index));
                let mut all = Vec::new();
                for is_a_script in [false, true] {
                    if !is_a_script || is_drawn(&result.id, "SCRIPTED", 10) {
                        let fresh = afresh();
                        all.push(
                            outcome(
                                fresh.as_ref().unwrap_or(proof),
                                (&run, result),
                                &conforming,
                                is_a_script,
                            )
                            .await,
                        );
                    }
                }
                all
            };
            stream::iter(&run.checks)
                .map(of_a_failure)
                .buffer_unordered(CONCURRENT_FAILURES)
                .concat()
                .await
        };
        stream::iter(proofs.iter().enumerate())
            .map(of_a_proof)
            .buffer_unordered(CONCURRENT_PROOFS)
            .concat()
            .await
    };
    let all = stream::iter(super::AREAS)
        .map(of_an_area)
        .buffer_unordered(CONCURRENT_AREAS)
        .concat()
        .await;

    for it in all.iter().filter(|it| !it.judges_itself()) {
        println!(
            "{:?} {} script={} replays={}: {}",
            it.statuses, it.check, it.is_a_script, it.replays, it.account
        );
    }
    let (share, median) = summary("played", all.iter().filter(|it| !it.is_a_script));
    summary(
        "  but for the request tables",
        all.iter().filter(|it| !it.is_a_script && !is_a_row(&it.check)),
    );
    summary("as scripts", all.iter().filter(|it| it.is_a_script));
    let checks = |test: &dyn Fn(&Outcome) -> bool| {
        Vec::from_iter(all.iter().filter(|it| test(it)).map(|it| &it.check))
    };
    let none = Vec::<&String>::new();
    assert_eq!(checks(&Outcome::is_wrong), none, "these judge wrongly");
    assert_eq!(checks(&|it| !it.replays), none, "these do not replay");
    let disagreeing =
        all.windows(2).filter(|pair| pair[1].is_a_script && pair[0].statuses != pair[1].statuses);
    assert_eq!(
        Vec::from_iter(disagreeing.map(|pair| &pair[1].check)),
        none,
        "their scripts differ from the player"
    );
    assert!(share >= 0.85 && median <= 8, "{share} judge themselves, in {median} requests");
}
