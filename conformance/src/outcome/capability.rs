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
