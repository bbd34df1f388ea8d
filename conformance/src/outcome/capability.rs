//! What a check can lack, so that a skip can be told by its cause and not by its wording.

use serde::{Deserialize, Serialize};

/// Something that the deployment offers, or that the options grant.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Capability {
    CallbackUrl,
    /// With no `--user-id`.
    CompanyKey,
    ControlRoutes,
    Extended,
    OtherKey,
    Sandbox,
    SealedKey,
    SimulatedModel,
    /// A spend limit above 0.
    Spending,
    StorageSink,
    WebhookIngress,
    WindowModel,
}

impl Capability {
    /// A sentence that says that it is missing.
    pub fn lack(self) -> &'static str {
        match self {
            Self::CallbackUrl => "The run has no --callback-url.",
            Self::CompanyKey => "The run is confined to one child project.",
            Self::ControlRoutes => "The deployment has no control routes.",
            Self::Extended => "The run is not --extended.",
            Self::OtherKey => "The run has no second company's key.",
            Self::Sandbox => "The deployment has no sandbox.",
            Self::SealedKey => "The run has no sealed key.",
            Self::SimulatedModel => "The model is not simulated.",
            Self::Spending => "The spend limit is 0.",
            Self::StorageSink => "The deployment has no storage sink.",
            Self::WebhookIngress => "The deployment has no webhook ingress.",
            Self::WindowModel => "The deployment cannot serve the window model.",
        }
    }
}
