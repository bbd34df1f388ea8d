//! Runs each check at most once, after the scenarios that it reads and the checks that could show it to be hidden.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use super::Selection;
use super::jobs::Jobs;
use crate::checks::{Check, Findings, catalogue, witnesses};
use crate::client::Evidence;
use crate::outcome::{CheckResult, Stop, Verdict, WindowCell};
use crate::setup::{AnyScenario, Deployment, PRICE_PROBE, Project};

pub(super) struct Execution {
    pub deployment: Arc<Deployment>,
    pub selection: Selection,
    pub job_count: usize,
    pub started: Instant,
    jobs: Jobs,
    results: HashMap<&'static str, OnceCell<CheckResult>>,
    cells: Mutex<Vec<WindowCell>>,
}

impl Execution {
    pub fn new(deployment: &Arc<Deployment>, selection: &Selection, jobs: usize) -> Arc<Self> {
        Arc::new(Self {
            deployment: Arc::clone(deployment),
            selection: selection.clone(),
            job_count: jobs,
            started: Instant::now(),
            jobs: Jobs::new(jobs),
            results: catalogue().iter().map(|check| (check.id.as_str(), OnceCell::new())).collect(),
            cells: Mutex::default(),
        })
    }

    /// Starts the check at once, on a task of its own, unless it has been started.
    pub fn result_of(self: &Arc<Self>, check: &'static Check) -> BoxFuture<'static, CheckResult> {
        let this = Arc::clone(self);
        let running = tokio::spawn(async move {
            this.results[check.id.as_str()].get_or_init(|| this.decide(check)).await.clone()
        });
        let this = Arc::clone(self);
        Box::pin(async move {
            running.await.unwrap_or_else(|panic| this.unrun(check, Stop::Error(panic.to_string())))
        })
    }

    pub fn finished(&self, check: &Check) -> Option<CheckResult> {
        self.results[check.id.as_str()].get().cloned()
    }

    /// In a fixed order, whichever check came first.
    pub fn window_cells(&self) -> Vec<WindowCell> {
        let mut cells = self.cells.lock().clone();
        cells.sort_by(|a, b| (&a.agent, &a.sent).cmp(&(&b.agent, &b.sent)));
        cells
    }

    async fn decide(self: &Arc<Self>, check: &'static Check) -> CheckResult {
        if let Some(obstacle) = self.selection.obstacle(check, &self.deployment.capabilities) {
            return self.unrun(check, obstacle);
        }
        if let Some(hidden) = self.hiding(check, |witness| self.selection.contains(witness)).await {
            return self.unrun(check, hidden);
        }
        let (result, exchanges) = self.perform(check).await;
        // A witness that was not selected may cost money, so it is heard only when there is something to explain.
        let unexplained = result.has_new_deviation()
            || matches!(result.verdict, Verdict::Error | Verdict::Inconclusive);
        if unexplained
            && let Some(hidden) =
                self.hiding(check, |witness| !self.selection.forbids(witness)).await
        {
            exchanges.iter().for_each(|evidence| evidence.explain());
            return self.unrun(check, hidden);
        }
        result
    }

    /// Asks the checks that recognise the defects which would hide this one.
    async fn hiding(
        self: &Arc<Self>,
        check: &Check,
        is_heard: impl Fn(&Check) -> bool,
    ) -> Option<Stop> {
        for defect in &check.hidden_by {
            for witness in witnesses(check, defect) {
                if is_heard(witness)
                    && self.result_of(witness).await.defects.iter().any(|named| named == defect)
                {
                    return Some(Stop::Hidden((*defect).to_owned()));
                }
            }
        }
        None
    }

    /// An error is tried again. A failure never is: an intermittent fault is a fault.
    async fn perform(&self, check: &'static Check) -> (CheckResult, Vec<Arc<Evidence>>) {
        let deployment = &self.deployment;
        let (mut shared, private): (Vec<_>, Vec<_>) =
            check.all_scenarios().into_iter().partition(|scenario| deployment.shares(*scenario));
        if check.requirements.tasks_at_once > 1
            && deployment.guard.needs_the_price_of(&deployment.settings.model)
        {
            shared.push(&PRICE_PROBE);
        }
        for scenario in shared {
            if let Err(stop) = deployment.prepare(scenario, check.requirements.rank).await {
                let (shown, redactor) =
                    (deployment.exchanges_of(scenario), deployment.client().redactor());
                let result =
                    Findings::default().conclude(check.blank_result(), Err(stop), &shown, redactor);
                return (result, Vec::new());
            }
        }
        loop {
            let job = self.jobs.take(check.requirements).await;
            let (result, exchanges) = self.attempt(check, &private).await;
            drop(job);
            match result.reason.as_deref().filter(|_| result.verdict == Verdict::Error) {
                Some(error) if deployment.try_again(&check.id, error).await => {}
                _ => return (result, exchanges),
            }
        }
    }

    /// `private` are the scenarios that it has to build for itself.
    async fn attempt(
        &self,
        check: &'static Check,
        private: &[&'static dyn AnyScenario],
    ) -> (CheckResult, Vec<Arc<Evidence>>) {
        let deployment = &self.deployment;
        let mut requirements = check.requirements_on(&deployment.capabilities);
        requirements.agents +=
            private.iter().map(|scenario| scenario.requirements().agents).sum::<usize>();
        let (findings, mut started) = (Arc::<Findings>::default(), Instant::now());
        let work = |project: Project| {
            started = Instant::now();
            let project = project.sending_as(&check.id);
            async { check.run(project.with_private(private).await?, Arc::clone(&findings)).await }
        };
        let (ending, work) = deployment.run_tracked(requirements, work).await;

        let (exchanges, redactor) = (work.exchanges(), deployment.client().redactor());
        let shared = check.scenarios.iter().flat_map(|scenario| deployment.exchanges_of(*scenario));
        let shown: Vec<_> = shared.chain(exchanges.iter().cloned()).collect();
        let mut result = findings.conclude(check.blank_result(), ending, &shown, redactor);
        result.duration_ms = started.elapsed().as_millis() as u64;
        // A risky task that runs, as a witness does where `flex` is served, is the news of that fault's own check.
        let (paid, declared) = (work.paid_tasks(), requirements.tasks());
        if paid > declared && result.verdict == Verdict::Pass {
            result
                .warnings
                .push(format!("{paid} of its tasks called the model, and it declares {declared}"));
        }
        if self.selection.contains(check) && result.verdict != Verdict::Error {
            self.cells.lock().extend(findings.window_cells(redactor));
        }
        deployment.traffic.note_defects(&result);
        deployment.release(&work, !matches!(result.verdict, Verdict::Pass | Verdict::Skip)).await;
        (result, exchanges)
    }

    fn unrun(&self, check: &Check, stop: Stop) -> CheckResult {
        Findings::default().conclude(
            check.blank_result(),
            Err(stop),
            &[],
            self.deployment.client().redactor(),
        )
    }
}
