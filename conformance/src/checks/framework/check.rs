//! A check's declaration: all that can be known of it without running it.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::{Checked, Cx, Findings};
use crate::client::Priority;
use crate::outcome::CheckResult;
use crate::setup::{AnyScenario, Capabilities, Need, Project, Requirements, WINDOW_PROBE};

type Body = Box<dyn Fn(Cx) -> BoxFuture<'static, Checked> + Send + Sync>;

pub struct Check {
    /// Lower-case and slash-separated: `area/subject` or `area/subject/case`.
    pub id: String,
    /// What holds on a conforming deployment.
    pub title: String,
    /// An expectation belongs to the first of these, unless it says otherwise.
    pub clauses: Vec<String>,
    /// The documented defects that it can name.
    pub recognises: Vec<&'static str>,
    /// The documented defects under which it is skipped.
    pub hidden_by: Vec<&'static str>,
    pub requirements: Requirements,
    pub scenarios: Vec<&'static dyn AnyScenario>,
    /// Whether it judges the other checks' traffic, and so runs after them.
    pub runs_last: bool,
    /// About how many requests it sends, where that is far from the usual. For estimates.
    pub requests: Option<u64>,
    extended: bool,
    /// What lets it do more, and the further model tasks that it then has.
    more: Option<(&'static [Need], u64)>,
    body: Body,
}

impl Check {
    pub fn new<F>(
        id: impl Into<String>,
        title: impl Into<String>,
        clauses: impl IntoIterator<Item = impl AsRef<str>>,
        body: impl Fn(Cx) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Checked> + Send + 'static,
    {
        Self {
            id: id.into(),
            title: title.into(),
            clauses: clauses.into_iter().map(|clause| clause.as_ref().to_owned()).collect(),
            recognises: Vec::new(),
            hidden_by: Vec::new(),
            requirements: Requirements::LIGHT,
            scenarios: Vec::new(),
            runs_last: false,
            requests: None,
            extended: false,
            more: None,
            body: Box::new(move |cx| Box::pin(body(cx))),
        }
    }

    pub fn recognises(mut self, defect: &'static str) -> Self {
        self.recognises.push(defect);
        self
    }

    pub fn hidden_by(mut self, defect: &'static str) -> Self {
        self.hidden_by.push(defect);
        self
    }

    pub fn needs(self, need: Need) -> Self {
        Self { requirements: self.requirements.needing(need), ..self }
    }

    /// It runs without these, and is more thorough where all are offered, at so many further model tasks. Its body
    /// asks [`Project::has`].
    pub fn does_more_with(self, needs: &'static [Need], model_tasks: u64) -> Self {
        Self { more: Some((needs, model_tasks)), ..self }
    }

    /// Its own requirements on a deployment that offers this.
    pub fn requirements_on(&self, offers: &Capabilities) -> Requirements {
        let Some((needs, model_tasks)) = self.more else { return self.requirements };
        let more = needs.iter().fold(self.requirements, |more, &need| more.needing(need));
        let more = more.model_tasks(more.model_tasks + model_tasks);
        if offers.obstacle(more).is_none() { more } else { self.requirements }
    }

    /// How many of its tasks call the model on a conforming deployment.
    pub fn model_tasks(self, count: u64) -> Self {
        Self { requirements: self.requirements.model_tasks(count), ..self }
    }

    /// How many more would on a broken one: those that should be refused or braked, or that only a pause holds.
    pub fn risky_tasks(self, count: u64) -> Self {
        Self { requirements: self.requirements.risky_tasks(count), ..self }
    }

    /// If several of its tasks could run at one time, or one needs fewer than six turns. The less it can cost, the more
    /// can run beside it.
    pub fn at_once(self, tasks: u64, turns_each: u64) -> Self {
        Self { requirements: self.requirements.at_once(tasks, turns_each), ..self }
    }

    /// For `--dry-run`, where its usual estimate is far off.
    pub fn requests(self, about: u64) -> Self {
        Self { requests: Some(about), ..self }
    }

    /// How many agents it has at once in the shared child project, if more than two.
    pub fn agents(self, count: usize) -> Self {
        Self { requirements: self.requirements.agents(count), ..self }
    }

    pub fn uses(mut self, scenario: &'static dyn AnyScenario) -> Self {
        self.scenarios.push(scenario);
        self
    }

    /// It lets time pass with [`Project::reach`], which takes real time where the clock cannot be moved.
    pub fn slow(mut self) -> Self {
        self.requirements.slow = true;
        self
    }

    /// It costs much or disturbs others, so it is opt-in unless the model is simulated.
    pub fn extended(self) -> Self {
        Self { extended: true, ..self }
    }

    pub fn last(self) -> Self {
        Self { runs_last: true, ..self }
    }

    /// Its own requirements, and those of the scenarios that it reads.
    pub fn all_requirements(&self) -> impl Iterator<Item = Requirements> {
        [self.requirements]
            .into_iter()
            .chain(self.all_scenarios().into_iter().map(|scenario| scenario.requirements()))
    }

    /// The scenarios that it reads, after the probe of the window model if it or they need that.
    pub fn all_scenarios(&self) -> Vec<&'static dyn AnyScenario> {
        let mut scenarios = self.scenarios.clone();
        let probes = |requirements: Requirements| requirements.has(Need::WindowModel);
        if probes(self.requirements)
            || scenarios.iter().any(|scenario| probes(scenario.requirements()))
        {
            scenarios.insert(0, &WINDOW_PROBE);
        }
        scenarios
    }

    pub fn has_need(&self, need: Need) -> bool {
        self.all_requirements().any(|requirements| requirements.has(need))
    }

    /// Model calls under the control routes are beyond what a default run pays for.
    pub fn is_extended(&self) -> bool {
        self.extended
            || self
                .all_requirements()
                .any(|requirements| requirements.has(Need::Control) && requirements.model_tasks > 0)
    }

    /// What `tag:NAME` selects it by.
    pub fn tags(&self) -> Vec<&'static str> {
        let tags = [
            ("model", self.all_requirements().any(|requirements| requirements.tasks() > 0)),
            ("control", self.has_need(Need::Control)),
            ("simulated", self.has_need(Need::SimulatedModel)),
            ("sandbox", self.has_need(Need::Sandbox)),
            ("slow", self.all_requirements().any(|requirements| requirements.slow)),
            ("extended", self.is_extended()),
            ("headline", self.requirements.rank == Priority::Headline),
            ("defects", self.requirements.rank <= Priority::Defects),
        ];
        tags.into_iter().filter_map(|(tag, applies)| applies.then_some(tag)).collect()
    }

    /// Runs the body, which writes what it finds into `findings`.
    pub fn run(
        &'static self,
        project: Project,
        findings: Arc<Findings>,
    ) -> BoxFuture<'static, Checked> {
        let Self { clauses, recognises, scenarios, .. } = self;
        let clause = clauses.first().map_or("", String::as_str);
        findings.lock().project = Some(project.clone());
        (self.body)(Cx { clauses, recognises, scenarios, clause, findings, project })
    }

    /// Its result, before anything is found.
    pub fn blank_result(&self) -> CheckResult {
        CheckResult {
            id: self.id.clone(),
            title: self.title.clone(),
            clauses: self.clauses.clone(),
            tags: self.tags().into_iter().map(str::to_owned).collect(),
            looks_for: self.recognises.iter().map(|&defect| defect.to_owned()).collect(),
            ..CheckResult::default()
        }
    }
}
