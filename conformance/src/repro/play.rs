//! Plays steps against a deployment, under the same spend guard, clean-up and retries as a check.

use std::collections::BTreeMap;
use std::sync::Arc;

use agents_fixtures::{Precondition, Repro};

use super::player::Player;
use super::{Observation, ReproResult, ReproVerdict};
use crate::outcome::Stop;
use crate::setup::{Deployment, Need, Requirements};

/// `sealed_key` stands in for the one that the control routes would mint.
pub async fn play(
    deployment: &Arc<Deployment>,
    repro: &Repro,
    sealed_key: Option<String>,
) -> ReproResult {
    let agents = repro.steps.iter().filter(|step| step.creates_an_agent()).count();
    let mut requirements = Requirements::LIGHT.agents(agents).model_tasks(repro.model_tasks);
    for precondition in &repro.preconditions {
        requirements = match precondition {
            Precondition::SimulatedModel => requirements.needing(Need::SimulatedModel),
            Precondition::ControlRoutes => requirements.needing(Need::Control),
            Precondition::OwnProject => requirements.needing(Need::OwnProject),
            Precondition::SealedKey if !deployment.capabilities.company_key => requirements,
            Precondition::SealedKey => {
                let reason = "the steps need a sealed key in NAIVE_API_KEY, as their run had";
                let verdict = ReproVerdict::CannotTell(reason.to_owned());
                return ReproResult { observations: BTreeMap::new(), verdict };
            }
        };
    }
    if deployment.capabilities.control {
        requirements = requirements.needing(Need::Control);
    }
    loop {
        let (mut observations, sealed_key) = (BTreeMap::new(), sealed_key.clone());
        let work = |project| Player::new(project, sealed_key).play(&repro.steps, &mut observations);
        let (outcome, work) = deployment.run_tracked(requirements, work).await;

        let shows_it = |seen: &Observation| seen.verdict == Some(ReproVerdict::Present);
        let verdict = match outcome {
            _ if observations.values().any(shows_it) => Some(ReproVerdict::Present),
            Ok(()) => Some(ReproVerdict::Fixed),
            Err(Stop::Error(error)) if deployment.try_again("the steps", &error).await => None,
            Err(stop) => {
                let reason = deployment.client().redactor().redact(&stop.to_string());
                Some(ReproVerdict::CannotTell(reason))
            }
        };
        deployment.release(&work, verdict.is_some()).await;
        if let Some(verdict) = verdict {
            return ReproResult { observations, verdict };
        }
    }
}
