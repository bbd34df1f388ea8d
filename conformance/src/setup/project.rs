//! The child project that the work works in: its agents, its clock, and ways of waiting for it.

use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use serde_json::{Value, json};

use super::bodies::{agent_body, user_body};
use super::scenario_cache::Erased;
use super::{Capabilities, Deployment, Inbox, Need, Requirements, Settings, Wait, merged};
use crate::client::{Awaited, Call, Client, Observed, Pause, Reply, TimedStep};
use crate::outcome::{Capability, Stop};
use crate::safety::ResourceTracker;

/// The longest that the real clock is waited for: a whole minute, and the margin before it.
const LONGEST_SLEEP: Duration = Duration::from_secs(90);

#[derive(Clone)]
pub struct Project {
    deployment: Arc<Deployment>,
    pub(super) tracker: Arc<ResourceTracker>,
    pub(super) requirements: Requirements,
    pub(super) private_scenarios: Vec<(&'static str, Erased)>,
    client: Client,
}

impl Project {
    /// `client` addresses the child project, and is watched by `tracker`.
    pub(super) fn new(
        deployment: &Arc<Deployment>,
        tracker: &Arc<ResourceTracker>,
        client: Client,
        requirements: Requirements,
    ) -> Self {
        let (deployment, tracker) = (Arc::clone(deployment), Arc::clone(tracker));
        Self { deployment, tracker, client, requirements, private_scenarios: Vec::new() }
    }

    /// Marks the requests that follow as those of this check or scenario.
    pub fn sending_as(self, sender: &'static str) -> Self {
        _ = self.tracker.sender.set(sender);
        self
    }

    /// A new, empty child project of the same company. It stays on the deployment for ever, so this is for one with
    /// control routes.
    pub async fn another_project(&self) -> Result<Self, Stop> {
        let user = self.client.create_user(self.user_body(json!({}))?).read().await?;
        Ok(Self { client: self.client.for_user(user.id()?), ..self.clone() })
    }

    /// Gives a child project of the work's own a new Account Kit with this `primitives_config`, and returns the kit.
    pub async fn move_to_new_kit(&self, primitives: Value) -> Result<Observed, Stop> {
        let kit = self.kit(primitives).await?;
        self.client
            .update_user(self.user_id(), json!({"account_kit_id": kit.id()?}))
            .read()
            .await?;
        Ok(kit)
    }

    /// A new Account Kit with this `primitives_config`. Needs a company key.
    pub async fn kit(&self, primitives: Value) -> Result<Observed, Stop> {
        let name = self.unique_name();
        let body = json!({"name": name, "primitives_config": primitives});
        // The search at the end of the run finds a kit whose answer was lost.
        let reply = self.client.create_kit(body).repeatable().await?;
        if reply.code() == Some("duplicate_record") {
            let mut kits = self.client.kits().all().await?.into_iter();
            if let Some(made_by_the_lost_call) = kits.find(|kit| kit.at("name").is(&*name)) {
                return Ok(made_by_the_lost_call);
            }
        }
        Ok(reply.success()?.record("account_kit"))
    }

    pub fn deployment(&self) -> &Arc<Deployment> {
        &self.deployment
    }

    pub fn settings(&self) -> &Settings {
        &self.deployment.settings
    }

    pub fn capabilities(&self) -> &Capabilities {
        &self.deployment.capabilities
    }

    /// Whether the work was given something that it needs, or that it does more with.
    pub fn has(&self, need: Need) -> bool {
        self.requirements.has(need)
    }

    pub fn user_id(&self) -> &str {
        self.client.user_id().unwrap_or_default()
    }

    /// Addresses this project by path. Whatever is made through it, or through a client derived from it, is deleted.
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// The second company's key, on the company's mount.
    pub fn other_company(&self) -> Result<Client, Stop> {
        let key = self.settings().other_key.as_ref();
        Ok(self.client.for_company().with_key(
            key.ok_or(Stop::lacks(Capability::OtherKey, "needs a second company's key"))?,
        ))
    }

    /// A name or an `external_id` that carries the run's id.
    pub fn unique_name(&self) -> String {
        self.deployment.run_id.unique_name()
    }

    /// A valid body for a new child project, tagged and with agents enabled, [`merged`] with `changes`.
    pub fn user_body(&self, changes: Value) -> Result<Value, Stop> {
        let kit_id = self
            .deployment
            .shared_project
            .kit_id
            .as_ref()
            .ok_or(Stop::lacks(Capability::CompanyKey, "needs a company key"))?;
        Ok(merged(user_body(&self.deployment.run_id, kit_id), changes))
    }

    /// A valid body for a new agent, tagged and capped, [`merged`] with `changes`.
    pub fn agent_body(&self, changes: Value) -> Value {
        agent_body(
            self.settings(),
            &self.deployment.run_id,
            self.requirements.turns_per_task,
            changes,
        )
    }

    /// The answer to creating an agent with exactly this body, once the child project has room for one.
    pub async fn create_agent(&self, body: Value) -> Result<Reply, Stop> {
        self.with_room(self.client.create_agent(body)).await
    }

    /// Sends a call again while the agent limit refuses it: somebody else, perhaps another run, may have taken the room.
    pub async fn with_room(&self, call: Call) -> Result<Reply, Stop> {
        let mut wait = self.wait("room for an agent");
        loop {
            match call.clone().await? {
                reply if reply.status == 429 => wait.tick().await?,
                reply => return Ok(reply),
            }
        }
    }

    /// Sets conditions through the control routes.
    pub async fn set_conditions(&self, conditions: Value) -> Result<Observed, Stop> {
        Ok(self.client.set_conditions(self.controlled()?, conditions).read().await?)
    }

    /// A new key that is sealed to this project, on the company's mount. Needs the control routes.
    pub async fn sealed_client(&self) -> Result<Client, Stop> {
        let minted = self.client.mint_sealed_key(self.controlled()?).read().await?;
        Ok(self.client.for_company().with_key(minted.at("key").text()?))
    }

    /// The time on this project's clock.
    pub async fn now(&self) -> Result<DateTime<Utc>, Stop> {
        match self.controlled() {
            Ok(user_id) => Ok(self.client.conditions(user_id).read().await?.at("now").instant()?),
            Err(_) => Ok(self.client.now()),
        }
    }

    /// Moves the clock through the control routes.
    pub async fn advance(&self, by: TimeDelta) -> Result<(), Stop> {
        self.client.advance_clock(self.controlled()?, by.num_milliseconds()).read().await?;
        Ok(())
    }

    /// Lets an instant come: by moving the clock where that is possible, or else by waiting, if it is near.
    pub async fn reach(&self, instant: DateTime<Utc>) -> Result<(), Stop> {
        let ahead = instant - self.now().await? + TimeDelta::milliseconds(1);
        match ahead.to_std() {
            Err(_) => {}
            Ok(_) if self.controlled().is_ok() => self.advance(ahead).await?,
            Ok(ahead) if ahead <= LONGEST_SLEEP => {
                self.client.note_pause(Pause::Sleep(ahead));
                tokio::time::sleep(ahead).await;
            }
            Ok(_) => {
                return Err(Stop::lacks(
                    Capability::ControlRoutes,
                    "needs the control routes, to move the clock",
                ));
            }
        }
        Ok(())
    }

    /// The shared child project is never put into another state.
    fn controlled(&self) -> Result<&str, Stop> {
        let own =
            self.capabilities().control && self.user_id() != self.deployment.shared_project.user_id;
        if own {
            Ok(self.user_id())
        } else {
            Err(Stop::lacks(Capability::ControlRoutes, "needs the control routes"))
        }
    }

    /// A new address for outbound notifications.
    pub fn inbox(&self) -> Result<Inbox, Stop> {
        let receiver = self
            .deployment
            .receiver
            .as_ref()
            .ok_or(Stop::lacks(Capability::CallbackUrl, "needs a callback URL"))?;
        Ok(receiver.inbox(self.unique_name(), self.wait("a notification")))
    }

    /// Waits until a few calls can be sent without a pause, and has them go first until the step is dropped.
    pub async fn timed_step(&self) -> Result<TimedStep, Stop> {
        Ok(self.client.pacer().timed_step(self.client.lane()).await?)
    }

    /// For a loop of one's own. `awaited` completes "waited in vain for".
    pub fn wait(&self, awaited: &str) -> Wait {
        self.deployment.wait(awaited)
    }

    /// Reads until `done`. If that never comes, the work is inconclusive.
    pub async fn poll(
        &self,
        awaited: &str,
        call: Call,
        done: impl Fn(&Observed) -> bool,
    ) -> Result<Observed, Stop> {
        let (last, ran_out) = look(self.wait(awaited), call, done).await?;
        self.client.note_awaited(&last, Awaited::Outcome);
        ran_out.map_or(Ok(last), Err)
    }

    /// Reads until `done`, allowing for a short lag, and returns the last reading either way, to be judged.
    pub async fn read_eventually(
        &self,
        call: Call,
        done: impl Fn(&Observed) -> bool,
    ) -> Result<Observed, Stop> {
        Ok(look(self.wait("").at_most(self.lag()), call, done).await?.0)
    }

    /// How long a copy of some state may trail its source.
    pub fn lag(&self) -> Duration {
        self.capabilities().lag()
    }

    /// Gives something that must not happen the time to happen.
    pub async fn wait_out_quiet_period(&self) {
        self.client.note_pause(Pause::QuietPeriod);
        tokio::time::sleep(self.lag() / if self.capabilities().simulated_model { 5 } else { 2 })
            .await;
    }
}

async fn look(
    mut wait: Wait,
    call: Call,
    done: impl Fn(&Observed) -> bool,
) -> Result<(Observed, Option<Stop>), Stop> {
    loop {
        let seen = call.clone().read().await?;
        if done(&seen) {
            return Ok((seen, None));
        } else if let Err(ran_out) = wait.tick().await {
            return Ok((seen, Some(ran_out)));
        }
    }
}
