//! One proof that checks can fail, and the trial of it.

use agents_conformance::checks::{Check, catalogue};
use agents_conformance::outcome::{CheckResult, Run, Verdict};
use agents_reference::Embedded;
use futures_util::{StreamExt, stream};
use wildmatch::WildMatch;

use crate::support::describe;
use crate::support::mutant::Mutant;
use crate::support::proxy::Proxy;
use crate::support::reference::{client, open, reference, run, settings};

const CONCURRENT_PROOFS: usize = 6;

pub struct Proof {
    /// Globs over check ids, separated by spaces.
    checks: String,
    /// Globs over the checks that make the traffic which `checks` judge.
    feeding: Vec<&'static str>,
    clause: Option<String>,
    fault: Fault,
}

enum Fault {
    Defect(&'static str),
    Mutant(Mutant),
}

pub enum Faulty {
    Server(Embedded),
    /// Before a conforming server. It has no fault until it is given the mutant.
    Proxy(Proxy, Mutant),
}

/// Each of `checks` fails, and names this defect, when the reference has it.
pub fn defect(checks: &str, id: &'static str) -> Proof {
    Proof { checks: checks.to_owned(), feeding: Vec::new(), clause: None, fault: Fault::Defect(id) }
}

/// Each of `checks` fails behind this mutant.
pub fn mutant(checks: &str, mutant: Mutant) -> Proof {
    Proof {
        checks: checks.to_owned(),
        feeding: Vec::new(),
        clause: None,
        fault: Fault::Mutant(mutant),
    }
}

impl Proof {
    /// The clause that the checks must fail on, if that is not the first that each declares.
    pub fn on_clause(self, clause: &str) -> Self {
        Self { clause: Some(clause.to_owned()), ..self }
    }

    /// Runs these checks too, for their traffic. Their own verdicts do not count.
    pub fn fed_by(self, checks: &'static str) -> Self {
        Self { feeding: checks.split_whitespace().collect(), ..self }
    }

    pub fn checks(&self) -> Vec<&'static Check> {
        let matching = self.checks.split_whitespace().flat_map(|glob| {
            let pattern = WildMatch::new(glob);
            let found: Vec<_> =
                catalogue().iter().filter(|check| pattern.matches(&check.id)).collect();
            assert!(!found.is_empty(), "a proof names {glob}, which matches no check");
            found
        });
        matching.collect()
    }

    /// A deployment for the fault.
    pub async fn faulty(&self, conforming: &Embedded) -> Faulty {
        match &self.fault {
            Fault::Defect(id) => Faulty::Server(reference(&[id]).await),
            Fault::Mutant(mutant) => Faulty::Proxy(
                Proxy::start(conforming.url(), Mutant::default()).await,
                mutant.clone(),
            ),
        }
    }

    /// The results of its checks, under its fault.
    pub async fn provoke(&self, conforming: &Embedded, wanted: impl Fn(&str) -> bool) -> Run {
        let ids = self.checks().into_iter().map(|check| check.id.as_str());
        let ids: Vec<_> = ids.filter(|id| wanted(id)).collect();
        if ids.is_empty() {
            return Run::default();
        }
        let mut run = self.trial(&reference, conforming, &[&ids[..], &self.feeding].concat()).await;
        run.checks.retain(|result| ids.contains(&result.id.as_str()));
        run
    }

    /// The clause that it is to break in this check.
    pub fn clause<'a>(&'a self, result: &'a CheckResult) -> &'a String {
        self.clause.as_ref().unwrap_or(&result.clauses[0])
    }

    async fn trial(
        &self,
        start: &impl AsyncFn(&[&str]) -> Embedded,
        conforming: &Embedded,
        ids: &[&str],
    ) -> Run {
        match &self.fault {
            Fault::Defect(id) => {
                let server = start(&[id]).await;
                run(&open(client(server.url(), server.key()), settings(&server)).await, ids).await
            }
            Fault::Mutant(mutant) => {
                let proxy = Proxy::start(conforming.url(), Mutant::default()).await;
                let deployment =
                    open(client(&proxy.url, conforming.key()), settings(conforming)).await;
                // Only now, so that the mutant cannot keep the run from starting.
                proxy.mutate(mutant.clone());
                run(&deployment, ids).await
            }
        }
    }

    /// What is wrong with the proof.
    async fn faults(
        &self,
        start: &impl AsyncFn(&[&str]) -> Embedded,
        conforming: &Embedded,
        wanted: &WildMatch,
    ) -> Vec<String> {
        let ids: Vec<_> = self
            .checks()
            .iter()
            .map(|check| check.id.as_str())
            .filter(|id| wanted.matches(id))
            .collect();
        if ids.is_empty() {
            return Vec::new();
        }
        let mut results =
            self.trial(start, conforming, &[&ids[..], &self.feeding].concat()).await.checks;
        results.retain(|result| ids.contains(&result.id.as_str()));
        let unproved = results.iter().filter_map(|result| {
            let clause = self.clause(result);
            let shown = result.mismatches.iter().any(|mismatch| match self.fault {
                Fault::Defect(id) => {
                    mismatch.clause == *clause && mismatch.defect.as_deref() == Some(id)
                }
                Fault::Mutant(_) => mismatch.clause == *clause,
            });
            (result.verdict != Verdict::Fail || !shown).then(|| {
                format!(
                    "the proof of {:?} wants a failure on {clause}, but:\n  {}",
                    self.checks,
                    describe(result)
                )
            })
        });
        unproved.collect()
    }
}

pub async fn verify(proofs: Vec<Proof>) {
    verify_on(proofs, reference).await;
}

/// `start` gives a server with these defects. Mutants share one conforming server, and only the checks that a proof names are run.
pub async fn verify_on(proofs: Vec<Proof>, start: impl AsyncFn(&[&str]) -> Embedded) {
    let wanted = WildMatch::new(&std::env::var("PROOF").unwrap_or_else(|_| "*".to_owned()));
    let conforming = start(&[]).await;
    let trials = stream::iter(&proofs).map(|proof| proof.faults(&start, &conforming, &wanted));
    let faults = trials.buffer_unordered(CONCURRENT_PROOFS).concat().await;
    assert!(
        faults.is_empty(),
        "{} checks did not fail as they should:\n{}",
        faults.len(),
        faults.join("\n")
    );
}
