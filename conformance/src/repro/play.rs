//! Plays a defect's steps against a deployment, under the same spend guard and clean-up as a check.

use std::collections::BTreeMap;
use std::sync::Arc;

use agents_fixtures::{Patience, Repro, Step};
use chrono::TimeDelta;
use wildmatch::WildMatch;

use super::field::Field;
use super::variables::substitute;
use crate::client::{Call, Reply};
use crate::outcome::Stop;
use crate::setup::{Deployment, Need, Project, Requirements, cron_at};

/// Far enough ahead that the minute has not begun when the schedule arrives.
const NEXT_MINUTE: TimeDelta = TimeDelta::seconds(70);

/// What one deployment did.
#[derive(Debug)]
pub struct ReproResult {
    /// By the index of the step. A step that was left out, or not reached, has none.
    pub observations: BTreeMap<usize, Observation>,
    pub verdict: ReproVerdict,
}

#[derive(Debug)]
pub struct Observation {
    /// The status and the fields that the step looks at, redacted.
    pub line: String,
    /// None for a step that only prepares.
    pub verdict: Option<ReproVerdict>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ReproVerdict {
    Present,
    Fixed,
    CannotTell(String),
}

/// `sealed_key` stands in for the one that the control routes would mint.
pub async fn play(
    deployment: &Arc<Deployment>,
    repro: &Repro,
    sealed_key: Option<String>,
) -> ReproResult {
    let mut requirements = Requirements::LIGHT.agents(1).model_tasks(repro.model_tasks);
    if deployment.capabilities.control {
        requirements = requirements.needing(Need::Control);
    }
    let mut observations = BTreeMap::new();
    let work = |project| Player::new(project, sealed_key).play(&repro.steps, &mut observations);
    let (outcome, tracker) = deployment.run_tracked(requirements, work).await;
    deployment.release(&tracker, true).await;

    let verdicts: Vec<_> =
        observations.values().filter_map(|observation| observation.verdict.as_ref()).collect();
    let verdict = match outcome {
        _ if verdicts.contains(&&ReproVerdict::Present) => ReproVerdict::Present,
        Err(stop) => ReproVerdict::CannotTell(stop.to_string()),
        Ok(()) => verdicts
            .into_iter()
            .find(|each| **each != ReproVerdict::Fixed)
            .cloned()
            .unwrap_or(ReproVerdict::Fixed),
    };
    ReproResult { observations, verdict }
}

struct Player {
    project: Project,
    variables: BTreeMap<String, String>,
}

impl Player {
    fn new(project: Project, sealed_key: Option<String>) -> Self {
        let new_user = project.user_body(serde_json::json!({})).unwrap_or_default();
        let variables = [
            ("user", project.user_id().to_owned()),
            ("agents", format!("/v1/users/{}/agents", project.user_id())),
            ("kit", new_user["account_kit_id"].as_str().unwrap_or_default().to_owned()),
            ("name", project.unique_name()),
            ("model", project.settings().model.clone()),
            ("next_minute", cron_at(project.client().now() + NEXT_MINUTE)),
            ("sealed", sealed_key.unwrap_or_default()),
        ];
        Self { variables: variables.map(|(name, value)| (name.to_owned(), value)).into(), project }
    }

    async fn play(
        mut self,
        steps: &[Step],
        observations: &mut BTreeMap<usize, Observation>,
    ) -> Result<(), Stop> {
        for (index, step) in steps.iter().enumerate() {
            if step.control && !self.project.capabilities().control {
                continue;
            }
            let (reply, seen) = self.send(step).await?;
            let verdict = self.judge(index + 1, step, &seen);
            let is_fit = if step.require.is_empty() {
                reply.is_success()
            } else {
                self.matches(&step.require, &seen)
            };
            let may_go_on = is_fit || verdict.is_some();
            observations.insert(
                index,
                Observation { line: self.project.client().redactor().line(&seen), verdict },
            );
            if !may_go_on {
                return Err(Stop::Inconclusive(format!(
                    "step {} did not go as the later ones need",
                    index + 1
                )));
            }
            for (variable, field) in &step.keep {
                let value = record(&reply)[field].clone();
                self.variables.insert(
                    variable.clone(),
                    value.as_str().map_or_else(|| value.to_string(), Into::into),
                );
            }
        }
        Ok(())
    }

    fn judge(&self, number: usize, step: &Step, seen: &str) -> Option<ReproVerdict> {
        if step.defective.is_empty() {
            None
        } else if self.matches(&step.defective, seen) {
            Some(ReproVerdict::Present)
        } else if self.matches(&step.conforming, seen) {
            Some(ReproVerdict::Fixed)
        } else {
            Some(ReproVerdict::CannotTell(format!(
                "step {number} showed neither the defect nor what the contract asks"
            )))
        }
    }

    async fn send(&self, step: &Step) -> Result<(Reply, String), Stop> {
        let call = self.call(step)?;
        let mut wait = self.project.wait("");
        if step.patience == Patience::Lag {
            wait = wait.at_most(self.project.lag());
        }
        let mut sent = 0;
        loop {
            let reply = call.clone().await?;
            let seen = observe(&reply, &step.look);
            sent += 1;
            let is_last = step.until.is_empty()
                || self.matches(&step.until, &seen)
                || if step.patience == Patience::Burst {
                    sent == Patience::BURST
                } else {
                    wait.tick().await.is_err()
                };
            if is_last {
                return Ok((reply, seen));
            }
        }
    }

    fn call(&self, step: &Step) -> Result<Call, Stop> {
        let client = match step.key.as_ref().map(|variable| &self.variables[variable]) {
            Some(key) if key.is_empty() => return Err(Stop::skip("there is no sealed key")),
            Some(key) => self.project.client().with_key(key),
            None => self.project.client().clone(),
        };
        let method = step.method.parse().map_err(|_| Stop::error("a step names no method"))?;
        let target = self.fill(&step.path);
        let mut call = match target.strip_prefix('/') {
            Some(below) => {
                let (path, query) = below.split_once('?').unwrap_or((below, ""));
                let call = client.request(method, &path.split('/').collect::<Vec<_>>());
                url::form_urlencoded::parse(query.as_bytes())
                    .fold(call, |call, (name, value)| call.query(&name, value))
            }
            None => client.follow(method, &target)?,
        };
        if let Some(body) = &step.body {
            call = call.bytes("application/json", self.fill(&body.to_string()));
        }
        Ok(if step.patience == Patience::Burst { call.once() } else { call })
    }

    fn matches(&self, patterns: &[String], seen: &str) -> bool {
        patterns.iter().any(|pattern| WildMatch::new(&self.fill(pattern)).matches(seen))
    }

    fn fill(&self, text: &str) -> String {
        substitute(text, |name| self.variables[name].clone())
    }
}

fn record(reply: &Reply) -> &serde_json::Value {
    let wrapped = ["agent", "task", "deliverable"].map(|wrapper| &reply.value()[wrapper]);
    wrapped.into_iter().find(|inner| inner.is_object()).unwrap_or(reply.value())
}

fn observe(reply: &Reply, look: &[String]) -> String {
    let fields = ["error.code"].into_iter().chain(look.iter().map(String::as_str));
    let fields = fields.filter(|name| name.starts_with("error.") == (reply.status >= 400));
    let values: String =
        fields.map(|name| format!(" {name}={}", Field::parse(name).read(record(reply)))).collect();
    format!("{}{values}", reply.status)
}
