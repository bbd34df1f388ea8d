//! Plays one sequence under an oracle of its own, as safely as a check, and notes which step showed what.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use agents_fixtures::{Patience, Step};

use super::generate::{MAX_AGENTS, SECOND_USER, Scope};
use crate::oracle::{FaultKey, Rule};
use crate::outcome::Stop;
use crate::repro::{Sender, StepAnswer, batches};
use crate::setup::{Deployment, FindingWithEvidence, OracleFeed, Project, Requirements};
use crate::steps::variables::Variables;

/// Where sequences are played, one at a time.
#[derive(Clone)]
pub struct Site {
    pub deployment: Arc<Deployment>,
    pub user_id: String,
    pub second_user_id: Option<String>,
    pub runs_tasks: bool,
    /// How long a simulated model's task, or a stream, may stand still.
    pub patience: Duration,
}

#[derive(Default)]
pub struct PlayedSequence {
    /// The steps that were sent, each with the status of its answer if one came.
    pub sent: Vec<(Step, Option<u16>)>,
    pub sightings: Vec<Sighting>,
    /// The routes on which each fault showed.
    pub routes: BTreeSet<(FaultKey, &'static str)>,
    pub judged: BTreeMap<(Rule, &'static str), u64>,
    /// Why it ended before its last step, if that was not asked for.
    pub stop: Option<Stop>,
}

/// A finding, and how it came about.
#[derive(Clone)]
pub struct Sighting {
    pub found: FindingWithEvidence,
    /// Those that were sent up to it, with their statuses. The last one shows it.
    pub steps: Vec<(Step, Option<u16>)>,
    /// The last step's, unless the finding is in an earlier try of that step.
    pub answer: Option<Arc<StepAnswer>>,
    /// As the steps before the last left them.
    pub variables: Variables,
}

impl Sighting {
    pub fn identity(&self) -> FaultKey {
        identity(&self.found)
    }
}

/// One fault shows on every route that returns its field, and is worth shrinking once.
fn identity(found: &FindingWithEvidence) -> FaultKey {
    (found.finding.cause.on_any_route(), found.finding.defect)
}

impl Site {
    pub fn scope(&self) -> Scope {
        Scope { runs_tasks: self.runs_tasks, has_second_project: self.second_user_id.is_some() }
    }

    /// About: one that may be working is first brought to rest.
    pub fn requests_to_delete_an_agent(&self) -> usize {
        if self.runs_tasks { 3 } else { 1 }
    }

    /// Goes on past refusals, lost answers and findings, for as long as `goes_on` holds. Then it deletes what it made.
    pub async fn play(
        &self,
        steps: &[Step],
        goes_on: &(impl Fn(&PlayedSequence) -> bool + Sync),
    ) -> PlayedSequence {
        // Without a task of its own, the tracker withholds every request that could start one.
        let mut requirements =
            Requirements::LIGHT.agents(MAX_AGENTS).model_tasks(self.runs_tasks.into());
        // Where tasks run, a sequence may fill a child project that it has made.
        requirements.is_lent_projects = self.runs_tasks && self.second_user_id.is_some();
        let mut played = PlayedSequence::default();
        let so_far = &mut played;
        let working = self
            .deployment
            .run_tracked(requirements, |project| self.send_all(project, steps, goes_on, so_far));
        let (outcome, work) = working.await;
        self.deployment.release(&work, false).await;
        PlayedSequence { stop: outcome.err(), ..played }
    }

    async fn send_all(
        &self,
        project: Project,
        steps: &[Step],
        goes_on: &(impl Fn(&PlayedSequence) -> bool + Sync),
        played: &mut PlayedSequence,
    ) -> Result<(), Stop> {
        let (feed, client) = OracleFeed::listening_to(project.client(), project.lag());
        feed.add_window_model(&self.deployment.settings.window_model);
        if self.runs_tasks {
            feed.expect_progress_within(self.patience);
        }
        // A second child project means that the run made both. A creation that was lost may land at any time.
        if let Some(second) = &self.second_user_id
            && !self.deployment.traffic.lost_a_creation()
        {
            [&self.user_id, second].into_iter().for_each(|id| feed.add_private_project(id));
        }
        let mut variables = Variables::given(&project, &self.user_id);
        self.second_user_id.iter().for_each(|id| variables.set(SECOND_USER, id.clone()));
        let mut sender = Sender::new(project, client, variables);
        let outcome = self.send_each(steps, &mut sender, &feed, goes_on, played).await;
        played.judged = feed.judged();
        outcome
    }

    async fn send_each(
        &self,
        steps: &[Step],
        sender: &mut Sender,
        feed: &OracleFeed,
        goes_on: &(impl Fn(&PlayedSequence) -> bool + Sync),
        played: &mut PlayedSequence,
    ) -> Result<(), Stop> {
        for batch in batches(steps) {
            if self.deployment.traffic.has_gone_silent() {
                return Err(Stop::error("the deployment has stopped answering"));
            } else if !goes_on(played) {
                break;
            }
            let ready = batch.iter().filter(|step| sender.variables.suffice_for(step));
            let ready: Vec<_> = ready.cloned().collect();
            let mut outcomes = sender.send(&ready).await?;
            if let [step @ Step { patience: Patience::Progress, .. }] = &ready[..] {
                let again = [Step { waits_out_lag: true, ..step.clone() }];
                for _ in 0..=self.patience.as_secs() / sender.project.lag().as_secs() {
                    if feed.awaits_progress() && goes_on(played) {
                        outcomes = sender.send(&again).await?;
                    }
                }
                sender.close_streams().await;
            }
            // A request that was withheld is inconclusive, and one whose answer was lost is an error.
            let sent =
                ready.into_iter().zip(outcomes).filter_map(|(step, outcome)| match outcome {
                    Ok(answer) => Some((step, Some(Arc::new(answer)))),
                    Err(Stop::Error(_)) => Some((step, None)),
                    Err(_) => None,
                });
            played.note(sent.collect(), &mut sender.variables, feed);
        }
        Ok(())
    }
}

type SentStep = (Step, Option<Arc<StepAnswer>>);

impl PlayedSequence {
    fn note(&mut self, batch: Vec<SentStep>, variables: &mut Variables, feed: &OracleFeed) {
        for found in feed.findings().into_iter().filter(|_| !batch.is_empty()) {
            let fault = identity(&found);
            self.routes.insert((fault.clone(), found.finding.cause.route));
            if !self.sightings.iter().any(|known| known.identity() == fault) {
                self.sightings.push(self.sighting(found, batch.clone(), variables.clone()));
            }
        }
        self.sent.extend(with_statuses(&batch));
        for (step, answer) in &batch {
            answer.iter().for_each(|answer| answer.keep(step, variables));
        }
    }

    fn sighting(
        &self,
        found: FindingWithEvidence,
        mut batch: Vec<SentStep>,
        mut variables: Variables,
    ) -> Sighting {
        let shows_it = |(_, answer): &SentStep| {
            answer.as_ref().is_some_and(|it| Arc::ptr_eq(it.reply.evidence(), &found.evidence))
        };
        // Steps that race have no order, so the one that shows it may as well be the last.
        batch.sort_by_key(shows_it);
        let answer = batch.last().filter(|last| shows_it(last)).and_then(|(_, it)| it.clone());
        for (step, answer) in &batch[..batch.len() - 1] {
            answer.iter().for_each(|answer| answer.keep(step, &mut variables));
        }
        let steps = self.sent.iter().cloned().chain(with_statuses(&batch)).collect();
        Sighting { found, steps, answer, variables }
    }
}

fn with_statuses(batch: &[SentStep]) -> impl Iterator<Item = (Step, Option<u16>)> {
    batch.iter().enumerate().map(|(index, (step, answer))| {
        (Step { races: index > 0, ..step.clone() }, answer.as_ref().map(|it| it.reply.status))
    })
}
