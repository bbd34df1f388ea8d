//! What a deployment and the options offer, found once and without changing anything.

use std::time::Duration;

use anyhow::bail;

use super::{Need, Requirements, Settings};
use crate::client::{Client, Error, Observed, lists_users};
use crate::outcome::{Capability, Stop, TargetInfo};

#[derive(Clone, Debug, Default)]
pub struct Capabilities {
    /// Whether the run may make child projects: not with a sealed key, nor with `--user-id`.
    pub company_key: bool,
    /// The record of the kit that child projects have unless they are given another.
    pub default_kit: Option<Observed>,
    pub control: bool,
    pub simulated_model: bool,
    pub other_key: bool,
    pub callback: bool,
    /// The limit in force. None when the model is simulated and no limit was given.
    pub max_spend_micro_usd: Option<u64>,
    pub harness_sha256: Option<String>,
}

impl Capabilities {
    pub async fn discover(client: &Client, settings: &Settings) -> anyhow::Result<Self> {
        let kits = match settings.user_id {
            Some(_) => Ok(Vec::new()),
            None => client.kits().all().await,
        };
        let default_kit = match kits {
            Err(error @ Error::Network(_)) => bail!("cannot reach the deployment: {error}"),
            kits => kits.unwrap_or_default().into_iter().find(|kit| kit.at("is_default").is(true)),
        };
        let company_key =
            default_kit.is_some() || lists_users(client, settings.user_id.as_deref()).await?;
        if let Some(key) = &settings.other_key {
            let reply = client.with_key(key).users().query("limit", 1).await?;
            if reply.status == 401 {
                bail!("the deployment refused the key in NAIVE_OTHER_API_KEY: {reply:?}");
            }
        }
        // A gateway may answer an unknown path in any way, or not at all.
        let control = client.control().read().await.ok();
        let simulated = control.and_then(|control| control.value()["model"]["simulated"].as_bool());
        let simulated_model = simulated == Some(true);
        let default_limit = (!simulated_model).then_some(Settings::DEFAULT_MAX_SPEND);
        Ok(Self {
            company_key,
            default_kit,
            control: company_key && simulated.is_some(),
            simulated_model,
            other_key: settings.other_key.is_some(),
            callback: settings.callback.is_some(),
            max_spend_micro_usd: settings.max_spend_micro_usd.or(default_limit),
            harness_sha256: None,
        })
    }

    pub fn default_kit_id(&self) -> Option<&str> {
        self.default_kit.as_ref()?.id().ok()
    }

    /// Whether this is a deployment in earnest, where each request takes its share of a rate limit.
    pub fn is_live(&self) -> bool {
        !self.control && !self.simulated_model
    }

    /// How long a copy of some state may trail its source.
    pub fn lag(&self) -> Duration {
        Duration::from_secs(if self.simulated_model { 1 } else { 5 })
    }

    /// The deployment, as a report describes it.
    pub fn target(&self, client: &Client) -> TargetInfo {
        let redactor = client.redactor();
        TargetInfo {
            url: redactor.line(client.url()),
            control_routes: self.control,
            simulated_model: self.simulated_model,
            company_key: self.company_key,
            harness_sha256: self.harness_sha256.as_deref().map(|digest| redactor.line(digest)),
            ..TargetInfo::default()
        }
    }

    /// For a key that lists child projects, yet turns out to be sealed.
    pub(super) fn confine(&mut self) {
        self.company_key = false;
        self.control = false;
    }

    /// Why work with these requirements is skipped here, if it is.
    pub fn obstacle(&self, requirements: Requirements) -> Option<Stop> {
        let spends = requirements.tasks() > 0 || requirements.has(Need::WindowModel);
        let unpaid = spends && self.max_spend_micro_usd == Some(0);
        let lack = requirements.needs().find_map(|need| {
            let (capability, why) = self.lack(need)?;
            Some(Stop::lacks(capability, format!("needs {need}: {why}")))
        });
        let reason = "could call a model, and the spend limit is 0";
        lack.or_else(|| unpaid.then(|| Stop::lacks(Capability::Spending, reason)))
    }

    fn lack(&self, need: Need) -> Option<(Capability, &'static str)> {
        Some(match need {
            Need::CompanyKey | Need::OwnProject | Need::Control | Need::Callback
                if !self.company_key =>
            {
                (Capability::CompanyKey, "the run is confined to one child project")
            }
            Need::Control if !self.control => {
                (Capability::ControlRoutes, "the deployment has none")
            }
            Need::SealedKey if self.company_key && !self.control => {
                (Capability::SealedKey, "run with one in NAIVE_API_KEY")
            }
            Need::OtherKey if !self.other_key => (Capability::OtherKey, "set NAIVE_OTHER_API_KEY"),
            Need::Callback if !self.callback => (Capability::CallbackUrl, "pass --callback-url"),
            Need::SimulatedModel if !self.simulated_model => {
                (Capability::SimulatedModel, "the deployment does not claim one")
            }
            _ => return None,
        })
    }
}
