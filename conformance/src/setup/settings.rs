//! What the person who starts a run decides.

use std::net::SocketAddr;
use std::time::Duration;

use url::Url;

#[derive(Clone)]
pub struct Settings {
    /// Confines the run to this existing child project.
    pub user_id: Option<String>,
    /// A second company's key, for the tenancy checks.
    pub other_key: Option<String>,
    pub model: String,
    /// The model that serves `standard` and `flex`.
    pub window_model: String,
    /// None means [`DEFAULT_MAX_SPEND`](Self::DEFAULT_MAX_SPEND), or no limit if the model is simulated.
    pub max_spend_micro_usd: Option<u64>,
    /// How long to wait for one thing to happen, such as the end of a task.
    pub wait: Duration,
    /// How often work that ends in an error is tried again.
    pub retries: usize,
    /// Leaves what the run made, paused.
    pub keep: bool,
    pub callback: Option<Callback>,
}

impl Settings {
    pub const DEFAULT_MODEL: &str = "anthropic/claude-sonnet-5";
    pub const DEFAULT_WINDOW_MODEL: &str = "zai-org/GLM-5.2-FP8";
    /// In micro-USD.
    pub const DEFAULT_MAX_SPEND: u64 = 2_000_000;
    pub const DEFAULT_RETRIES: usize = 2;
    pub const DEFAULT_WAIT: Duration = Duration::from_secs(120);
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            user_id: None,
            other_key: None,
            model: Self::DEFAULT_MODEL.to_owned(),
            window_model: Self::DEFAULT_WINDOW_MODEL.to_owned(),
            max_spend_micro_usd: None,
            wait: Self::DEFAULT_WAIT,
            retries: Self::DEFAULT_RETRIES,
            keep: false,
            callback: None,
        }
    }
}

/// Where outbound notifications are received.
#[derive(Clone)]
pub struct Callback {
    pub listen: SocketAddr,
    /// How the deployment reaches that socket. None means at the socket's own address.
    pub url: Option<Url>,
}

impl Callback {
    /// For a deployment on the same machine.
    pub fn loopback() -> Self {
        Self { listen: ([127, 0, 0, 1], 0).into(), url: None }
    }
}
