//! What a running check holds: a child project to work in, and somewhere to put what it finds.

use std::fmt::Display;
use std::ops::Deref;
use std::sync::Arc;

use super::Findings;
use crate::client::Observed;
use crate::outcome::{Figure, Stop, WindowCell};
use crate::setup::{Agent, AnyScenario, Project, Scenario};

/// Dereferences to the [`Project`] that the check works in.
#[derive(Clone)]
pub struct Cx {
    /// What the check declares, and is held to.
    pub(super) clauses: &'static [String],
    pub(super) recognises: &'static [&'static str],
    pub(super) scenarios: &'static [&'static dyn AnyScenario],
    /// The one that expectations belong to.
    pub(super) clause: &'static str,
    pub(super) findings: Arc<Findings>,
    pub(super) project: Project,
}

impl Deref for Cx {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.project
    }
}

impl Cx {
    /// For expectations that belong to another of the check's clauses than the first.
    pub fn under(&self, clause: &'static str) -> Self {
        if !self.clauses.iter().any(|declared| declared == clause) {
            self.findings.misuse(format!("it judges {clause} without declaring it"));
        }
        Self { clause, ..self.clone() }
    }

    /// What a scenario that the check [`uses`](super::Check::uses) yielded.
    pub fn shared<T: Send + Sync + 'static>(
        &self,
        scenario: &'static Scenario<T>,
    ) -> Result<Arc<T>, Stop> {
        let declared = self.scenarios.iter().any(|used| std::ptr::addr_eq(*used, scenario));
        let built = self.built(scenario).filter(|_| declared);
        built.ok_or_else(|| {
            Stop::error("the check is faulty: it reads a scenario without declaring it")
        })
    }

    /// A scenario's agent, on the check's own client.
    pub fn shared_agent(&self, scenario: &'static Scenario<Agent>) -> Result<Agent, Stop> {
        Ok(self.shared(scenario)?.used_by(self))
    }

    /// For a check that reports what the oracle found.
    pub fn findings(&self) -> &Findings {
        &self.findings
    }

    /// Records a figure, to be shown beside the vendor's measurement of `defect`.
    pub fn measure(&self, defect: &'static str, label: &str, value: impl Display) {
        let (label, value) = (label.to_owned(), value.to_string());
        self.findings.lock().figures.push(Figure { label, value, defect: Some(defect.to_owned()) });
    }

    /// Records a cell of the window matrix: the agent's default, what the task was sent with, what it read back.
    pub fn measure_window(&self, agent: &str, sent: &str, stored: &Observed) {
        let stored = stored.text().map_or_else(|_| stored.to_string(), str::to_owned);
        self.findings.lock().cells.push(WindowCell {
            agent: agent.into(),
            sent: sent.into(),
            stored,
        });
    }
}
