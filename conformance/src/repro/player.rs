//! Sends a defect's steps once, in one child project, and judges each answer.

use std::collections::BTreeMap;

use agents_fixtures::{Patience, Step};
use chrono::TimeDelta;
use futures_util::future::join_all;

use super::field::FieldSelector;
use super::pattern::fits;
use super::variables::substitute;
use super::{Observation, ReproVerdict};
use crate::client::{Call, Reply, TimedStep};
use crate::outcome::Stop;
use crate::setup::{Project, cron_at};

/// Far enough ahead that the minute has not begun when the schedule arrives.
const NEXT_MINUTE: TimeDelta = TimeDelta::seconds(70);

pub struct Player {
    project: Project,
    variables: BTreeMap<String, String>,
}

impl Player {
    pub fn new(project: Project, sealed_key: Option<String>) -> Self {
        let new_user = project.user_body(serde_json::json!({})).unwrap_or_default();
        let variables = [
            ("user", project.user_id().to_owned()),
            ("agents", format!("/v1/users/{}/agents", project.user_id())),
            ("kit", new_user["account_kit_id"].as_str().unwrap_or_default().to_owned()),
            ("name", project.unique_name()),
            ("model", project.settings().model.clone()),
            ("sealed", sealed_key.unwrap_or_default()),
        ];
        Self { variables: variables.map(|(name, value)| (name.to_owned(), value)).into(), project }
    }

    /// Succeeds if every step showed either the defect or what the contract asks.
    pub async fn play(
        mut self,
        steps: &[Step],
        observations: &mut BTreeMap<usize, Observation>,
    ) -> Result<(), Stop> {
        let mut doubt = None;
        for (index, step) in steps.iter().enumerate() {
            if step.control && !self.project.capabilities().control {
                continue;
            }
            let reply = self.send(step).await?;
            let seen = observe(&reply, &step.look);
            let verdict = self.judge(index + 1, step, &seen);
            if let Some(ReproVerdict::CannotTell(reason)) = &verdict {
                doubt.get_or_insert_with(|| Stop::inconclusive(reason));
            }
            let line = self.project.client().redactor().line(&seen);
            observations.insert(index, Observation { line, verdict });
            if !self.lets_later_steps_follow(step, &seen) {
                let reason = format!("step {} did not go as the later ones need", index + 1);
                let is_an_outage = reply.status >= 500;
                return Err(if is_an_outage {
                    Stop::Error(reason)
                } else {
                    Stop::Inconclusive(reason)
                });
            }
            for (variable, field) in &step.keep {
                let value = &record(&reply)[field];
                let text = value.as_str().map_or_else(|| value.to_string(), Into::into);
                self.variables.insert(variable.clone(), text);
            }
        }
        doubt.map_or(Ok(()), Err)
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

    fn lets_later_steps_follow(&self, step: &Step, seen: &str) -> bool {
        if step.patience == Patience::Task && !self.is_awaited(step, seen) {
            false
        } else if step.require.is_empty() {
            seen.starts_with('2') || !step.defective.is_empty()
        } else {
            self.matches(&step.require, seen)
        }
    }

    fn is_awaited(&self, step: &Step, seen: &str) -> bool {
        step.until.is_empty() || self.matches(&step.until, seen)
    }

    async fn send(&mut self, step: &Step) -> Result<Reply, Stop> {
        let _timed = self.fix_next_minute(step).await?;
        let call = self.call(step)?;
        let mut wait = match step.patience {
            Patience::Task => self.project.wait(""),
            Patience::Lag => self.project.wait("").at_most(self.project.lag()),
            Patience::Burst => return self.burst(step, call.once()).await,
        };
        loop {
            let reply = call.clone().await?;
            // Every field of a gateway's page would read as null, which is what some defects look like.
            if reply.is_success() && !reply.value().is_object() {
                return Err(Stop::Error(format!("the answer is not the API's: {reply:?}")));
            } else if self.is_awaited(step, &observe(&reply, &step.look))
                || wait.tick().await.is_err()
            {
                return Ok(reply);
            }
        }
    }

    /// A step that names the next minute must arrive before that begins, so it waits for its turn first.
    async fn fix_next_minute(&mut self, step: &Step) -> Result<Option<TimedStep>, Stop> {
        if !step.body.as_ref().is_some_and(|body| body.to_string().contains("$next_minute")) {
            return Ok(None);
        }
        let timed = self.project.timed_step().await?;
        let cron = cron_at(self.project.client().now() + NEXT_MINUTE);
        self.variables.insert("next_minute".to_owned(), cron);
        Ok(Some(timed))
    }

    async fn burst(&self, step: &Step, call: Call) -> Result<Reply, Stop> {
        let mut wait = self.project.wait("a call to get past the gateway");
        for _ in 0..Patience::BURST / Patience::WAVE {
            let wave = join_all((0..Patience::WAVE).map(|_| call.clone().into_future())).await;
            let answers: Vec<_> = wave.into_iter().flatten().collect();
            let is_awaited = |reply: &&Reply| self.is_awaited(step, &observe(reply, &step.look));
            if let Some(refusal) = answers.iter().find(is_awaited) {
                return Ok(refusal.clone());
            } else if !answers.iter().any(Reply::is_success) {
                wait.tick().await?;
            }
        }
        Err(Stop::Inconclusive(format!(
            "none of {} calls met the API's own refusal",
            Patience::BURST
        )))
    }

    fn call(&self, step: &Step) -> Result<Call, Stop> {
        let client = match step.key.as_ref().map(|variable| &self.variables[variable]) {
            Some(key) if key.is_empty() => return Err(Stop::skip("there is no sealed key")),
            Some(key) => self.project.client().with_key(key),
            None => self.project.client().clone(),
        };
        let method = step.method.parse().map_err(|_| Stop::error("a step names no method"))?;
        let target = self.fill(&step.path);
        let call = match target.strip_prefix('/') {
            Some(below) => {
                let (path, query) = below.split_once('?').unwrap_or((below, ""));
                let call = client.request(method, &path.split('/').collect::<Vec<_>>());
                url::form_urlencoded::parse(query.as_bytes())
                    .fold(call, |call, (name, value)| call.query(&name, value))
            }
            None => client.follow(method, &target)?,
        };
        Ok(match &step.body {
            Some(body) => call.bytes("application/json", self.fill(&body.to_string())),
            None => call,
        })
    }

    fn matches(&self, patterns: &[String], seen: &str) -> bool {
        patterns.iter().any(|pattern| fits(&self.fill(pattern), seen))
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
    let values: String = fields
        .map(|name| format!(" {name}={}", FieldSelector::parse(name).read(record(reply))))
        .collect();
    format!("{}{values}", reply.status)
}
