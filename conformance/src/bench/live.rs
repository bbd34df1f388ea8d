//! The workloads that run tasks and follow their events: many followers on one log, or one on each of many.

use std::cmp::Ordering;
use std::time::Instant;

use tokio::task::JoinSet;

use super::driver::{Operation, drive};
use super::follower::{Follower, Stretch};
use super::meter::Meter;
use super::pages::Pages;
use super::stage::Job;
use super::verify::Halt;
use super::{Bench, Fault, FaultKind, Measurement};
use crate::client::Observed;
use crate::outcome::Stop;
use crate::setup::{Agent, Project};

pub(super) async fn measure(
    bench: &Bench,
    project: &Project,
    agents: Vec<Agent>,
    followers: usize,
    job: Job,
) -> Result<Measurement, Halt> {
    let note = format!("Tasks at once: {}. Followers of each: {followers}.", agents.len());
    let mut producers = Vec::new();
    for agent in agents {
        let watch = agent.watch().unrecorded()?;
        producers.push(Producer {
            followers: (0..followers).map(|_| Follower::new(watch.clone())).collect(),
            pages: Pages::for_listing(agent.events(), bench.load.page_size)?,
            project: project.clone(),
            job: job.clone(),
            agent,
        });
    }
    let mut measured = drive(bench, producers, bench.load.tasks).await?.0;
    measured.notes.push(note);
    if job.deltas.is_none() {
        measured.notes.push("The model is real, so these figures are mostly its own.".to_owned());
    }
    Ok(measured)
}

/// Runs one task after another on an agent.
struct Producer {
    project: Project,
    agent: Agent,
    job: Job,
    followers: Vec<Follower>,
    pages: Pages,
}

impl Operation for Producer {
    async fn perform(&mut self, due: Instant, meter: &mut Meter) -> Result<(), Halt> {
        let patience = self.project.settings().wait;
        let mut following = JoinSet::new();
        for mut follower in self.followers.drain(..) {
            following.spawn(async move {
                let mut deltas = 0;
                let is_last = |_, kind: &str| {
                    deltas += u64::from(kind == "text_delta");
                    kind == "task_finished"
                };
                let stretch = follower.until(patience, is_last).await;
                stretch.map(|stretch| (follower, stretch, deltas))
            });
        }
        let task = self.agent.start(self.job.body.clone()).await?;
        let (accepted, mut log, mut deltas) = (Instant::now(), None, 0);
        while let Some(ended) = following.join_next().await {
            let (follower, stretch, seen) =
                ended.map_err(|panic| Stop::Error(panic.to_string()))??;
            // A follower that gave up while a rate limit held the task back has not been let down.
            if stretch.reading().ran_dry && stretch.arrived < accepted + patience / 2 {
                return Err(Stop::error("sending a task took most of --wait").into());
            }
            self.verify(&stretch, &mut log).await?;
            meter.record(due, stretch.arrived, stretch.reading().seqs.len(), stretch.bytes);
            self.followers.push(follower);
            deltas = seen;
        }
        self.account_for(&task, deltas).await
    }

    fn costs_money(&self) -> bool {
        self.project.capabilities().max_spend_micro_usd.is_some()
    }

    fn obstacle(&self) -> Option<String> {
        self.project.deployment().guard.permit_task().err()
    }
}

impl Producer {
    /// Only a gap is worth the pages that tell whether something was in it. They are read once for all followers.
    async fn verify(&self, stretch: &Stretch, log: &mut Option<Vec<i64>>) -> Result<(), Halt> {
        let reading = stretch.reading();
        reading.rises()?;
        if !reading.is_gapless() {
            let log = match log {
                Some(log) => log,
                None => log.insert(self.pages.list(reading.after, |_| {}).await?),
            };
            reading.agrees_with(log, i64::MIN)?;
        }
        if reading.ran_dry {
            let patience = self.project.settings().wait;
            return Err(Stop::Error(format!(
                "waited {patience:?} in vain for a task's next event"
            ))
            .into());
        }
        Ok(())
    }

    /// Has the spend guard count the task before the next is sent, and holds its events to its script.
    async fn account_for(&self, task: &Observed, deltas: u64) -> Result<(), Halt> {
        let as_scripted = self.job.deltas == Some(deltas);
        if as_scripted && !self.costs_money() {
            return Ok(());
        }
        let task = self.agent.rested(task).await?;
        let (status, error) = (task.at("status"), task.at("error"));
        if !status.is("done") {
            return Err(
                Stop::Error(format!("a task ended {status}, with the error {error}")).into()
            );
        }
        let scripted = self.job.deltas.unwrap_or(deltas);
        let kind = match deltas.cmp(&scripted) {
            Ordering::Less => FaultKind::Lost,
            Ordering::Equal => return Ok(()),
            Ordering::Greater => FaultKind::Repeated,
        };
        let detail =
            format!("a task's script has {scripted} text_delta events, and its log {deltas}");
        Err(Fault { kind, seq: None, detail }.into())
    }
}
