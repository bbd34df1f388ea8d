//! The workloads that run tasks and follow their events: many followers on one log, or one on each of many.

use std::cmp::Ordering;
use std::time::Instant;

use tokio::task::JoinSet;

use super::driver::Operation;
use super::follower::Follower;
use super::pages::EventPager;
use super::prepare::{EventProducingTask, turns_per_task};
use super::recorder::Recorder;
use super::rounds::ReadyWorkload;
use super::verify::{ReadBatch, Result};
use super::{BenchPlan, Fault, FaultKind, Workload};
use crate::client::Observed;
use crate::outcome::Stop;
use crate::setup::{Agent, Project, brief};

pub(super) fn set_up(
    plan: &BenchPlan,
    workload: Workload,
    project: &Project,
    agents: Vec<Agent>,
) -> Result<ReadyWorkload> {
    let (followers, turns) = match workload {
        Workload::FanOut => (plan.load.followers, 1),
        _ => (1, turns_per_task(&plan.load)),
    };
    let task = EventProducingTask::new(project, turns);
    let note = format!("Most tasks at once: {}. Followers of each: {followers}.", agents.len());
    let mut producers = Vec::new();
    for agent in agents {
        let stream = agent.watch().unrecorded()?;
        producers.push(Producer {
            followers: (0..followers).map(|_| Follower::new(stream.clone())).collect(),
            pages: EventPager::for_listing(agent.events(), plan.load.page_size)?,
            project: project.clone(),
            task: task.clone(),
            agent,
        });
    }
    let mut ready = ReadyWorkload::new(workload, producers);
    ready.notes.push(note);
    if task.deltas.is_none() {
        ready.notes.push("The model is real, so most of the time is its own.".to_owned());
    }
    Ok(ready)
}

/// Runs one task after another on an agent.
struct Producer {
    project: Project,
    agent: Agent,
    task: EventProducingTask,
    followers: Vec<Follower>,
    pages: EventPager,
}

impl Operation for Producer {
    async fn run(&mut self, due: Instant, recorder: &mut Recorder) -> Result<()> {
        let wait = self.project.settings().wait;
        let mut following = JoinSet::new();
        for mut follower in self.followers.drain(..) {
            following.spawn(async move {
                let mut deltas = 0;
                let is_last = |_, kind: &str| {
                    deltas += u64::from(kind == "text_delta");
                    kind == "task_finished"
                };
                let received = follower.read_until(wait, is_last).await;
                received.map(|received| (follower, received, deltas))
            });
        }
        let sent = self.agent.send_job(brief(self.task.body.clone())).await?.success()?;
        let (accepted, mut log, mut deltas) = (Instant::now(), None, 0);
        while let Some(ended) = following.join_next().await {
            let (follower, mut received, seen) =
                ended.map_err(|panic| Stop::Error(panic.to_string()))??;
            // A follower that gave up while a rate limit held the task back has lost no event.
            if received.reading.exhausted && received.arrival.at < accepted + wait / 2 {
                return Err(Stop::error("sending a task took most of --wait").into());
            }
            self.verify(&received.reading, &mut log).await?;
            // The stream and the task wait for their turns side by side.
            received.arrival.held_back = received.arrival.held_back.max(sent.held_back);
            recorder.record(due, &received.arrival, received.reading.seqs.len());
            self.followers.push(follower);
            deltas = seen;
        }
        self.check_finished(&sent.record("task"), deltas).await
    }

    fn stop_reason(&self) -> Option<String> {
        self.project.deployment().guard.permit_task().err()
    }
}

impl Producer {
    /// Only a gap is worth the pages that tell whether something was in it. They are read once for all followers.
    async fn verify(&self, reading: &ReadBatch, log: &mut Option<Vec<i64>>) -> Result<()> {
        reading.check_order()?;
        if !reading.is_gapless() {
            let log = match log {
                Some(log) => log,
                None => log.insert(self.pages.list(reading.after, |_| {}).await?),
            };
            reading.check_against(log, i64::MIN)?;
        }
        if reading.exhausted {
            let wait = self.project.settings().wait;
            let why = format!("waited {wait:?} in vain for a task's next event");
            return Err(Stop::Error(why).into());
        }
        Ok(())
    }

    /// Has the spend guard count the task before the next is sent, and compares its events with its script.
    async fn check_finished(&self, task: &Observed, deltas: u64) -> Result<()> {
        let as_scripted = self.task.deltas == Some(deltas);
        if as_scripted && self.project.capabilities().max_spend_micro_usd.is_none() {
            return Ok(());
        }
        let task = self.agent.rested(task).await?;
        let (status, error) = (task.at("status"), task.at("error"));
        if !status.is("done") {
            let why = format!("a task ended {status}, with the error {error}");
            return Err(Stop::Error(why).into());
        }
        let scripted = self.task.deltas.unwrap_or(deltas);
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
