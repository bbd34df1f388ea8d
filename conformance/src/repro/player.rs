//! Sends a list of steps once, in one child project, and judges each answer.

use std::collections::BTreeMap;

use agents_fixtures::{Assertion, Patience, Step};

use super::sender::{Sender, StepAnswer, batches};
use super::{Observation, ReproVerdict};
use crate::outcome::Stop;
use crate::setup::Project;
use crate::steps::variables::{Variables, mentioned_by};
use crate::steps::{doubtful_statuses, judge, subject_of};

pub struct Player(Sender);

impl Player {
    pub fn new(project: Project, sealed_key: Option<String>) -> Self {
        let mut variables = Variables::given(&project, project.user_id());
        variables.set("sealed", sealed_key.unwrap_or_default());
        Self(Sender::new(project.clone(), project.client().clone(), variables))
    }

    /// Succeeds if every step showed either the defect or what the contract asks.
    pub async fn play(
        mut self,
        steps: &[Step],
        observations: &mut BTreeMap<usize, Observation>,
    ) -> Result<(), Stop> {
        let (mut doubt, mut indexes) = (None, 0..);
        for batch in batches(steps) {
            let numbered: Vec<_> = batch.iter().zip(&mut indexes).collect();
            if batch[0].control && !self.0.project.capabilities().control {
                continue;
            }
            batch.iter().try_for_each(|step| self.ensure_variables(step, batch))?;
            for ((step, index), answer) in numbered.into_iter().zip(self.0.send(batch).await?) {
                let answer = answer?;
                answer.keep(step, &mut self.0.variables);
                let mut seen = answer.line(&step.look, &self.0.variables);
                let goes_on = self.lets_later_steps_follow(step, &answer, &seen);
                let verdict = match &step.expect {
                    Some(assertion) if goes_on => {
                        self.ensure_variables(step, &[])?;
                        seen += &self.judged_field(step, assertion, &answer);
                        Some(self.assert(step, assertion, &answer))
                    }
                    Some(_) => None,
                    None => self.judge(index + 1, step, &seen),
                };
                if let Some(ReproVerdict::CannotTell(reason)) = &verdict {
                    doubt.get_or_insert_with(|| Stop::inconclusive(reason));
                }
                let line = self.0.project.client().redactor().line(&seen);
                observations.insert(index, Observation { line, verdict });
                if !goes_on {
                    let reason = format!("step {} did not go as the later ones need", index + 1);
                    let is_an_outage = answer.reply.status >= 500;
                    return Err(if is_an_outage {
                        Stop::Error(reason)
                    } else {
                        Stop::Inconclusive(reason)
                    });
                }
            }
        }
        if !steps.iter().any(Step::judges) {
            return Err(Stop::inconclusive("no step can judge this fault by itself"));
        }
        doubt.map_or(Ok(()), Err)
    }

    /// Those that the `unanswered` steps set or keep are still to come.
    fn ensure_variables(&self, step: &Step, unanswered: &[Step]) -> Result<(), Stop> {
        let is_to_come = |name| {
            unanswered
                .iter()
                .any(|step| step.set.contains_key(name) || step.keep.contains_key(name))
        };
        let names = mentioned_by(step);
        let unset = names.iter().find(|name| !self.0.variables.has(name) && !is_to_come(*name));
        unset.map_or(Ok(()), |name| Err(Stop::Inconclusive(format!("no answer gave ${name}"))))
    }

    /// For the end of the step's line, unless it is there already.
    fn judged_field(&self, step: &Step, assertion: &Assertion, answer: &StepAnswer) -> String {
        let status = answer.reply.status;
        let is_shown =
            |field: &&String| step.look.contains(field) || *field == "error.code" && status >= 400;
        let value = subject_of(assertion, (status, &answer.record), &self.0.variables);
        let field = assertion.field.as_ref().filter(|field| !is_shown(field));
        field
            .zip(value)
            .map(|(_, value)| format!(" {}={value}", assertion.subject()))
            .unwrap_or_default()
    }

    fn assert(&self, step: &Step, assertion: &Assertion, answer: &StepAnswer) -> ReproVerdict {
        let (status, now) = (answer.reply.status, self.0.project.client().now().timestamp());
        let doubt = match judge(assertion, (status, &answer.record), &self.0.variables) {
            _ if doubtful_statuses(step).contains(&status) => "it was refused for another reason",
            _ if assertion.expires.is_some_and(|it| it < now) => {
                "the date that it expects has passed"
            }
            Some(true) => return ReproVerdict::Fixed,
            Some(false) => return ReproVerdict::Present,
            None => "its answer lacks the row to be judged",
        };
        ReproVerdict::CannotTell(format!("the last step shows nothing: {doubt}"))
    }

    fn judge(&self, number: usize, step: &Step, seen: &str) -> Option<ReproVerdict> {
        if step.defective.is_empty() {
            None
        } else if self.0.matches(&step.defective, seen) {
            Some(ReproVerdict::Present)
        } else if self.0.matches(&step.conforming, seen) {
            Some(ReproVerdict::Fixed)
        } else {
            Some(ReproVerdict::CannotTell(format!(
                "step {number} showed neither the defect nor what the contract asks"
            )))
        }
    }

    fn lets_later_steps_follow(&self, step: &Step, answer: &StepAnswer, seen: &str) -> bool {
        if step.patience == Patience::Task && !self.0.is_awaited(step, answer) {
            false
        } else if step.require.is_empty() {
            answer.reply.is_success() || step.judges()
        } else {
            self.0.matches(&step.require, seen)
        }
    }
}
