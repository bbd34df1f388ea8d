//! Chooses the deployment that a command works on: one at a URL, one in a container, or the built-in reference.

use std::any::Any;
use std::collections::BTreeSet;

use anyhow::{Context, anyhow, bail};
use futures_util::future::BoxFuture;

use super::connection::{ConnectionArgs, OTHER_KEY_VARIABLE, key_in, required_key};
use super::image::Container;
use super::{Failure, note, usage};
use crate::client::Client;
use crate::outcome::{Run, TargetInfo};
use crate::report::invocation::{option, words};
use crate::runner::did_you_mean;
use crate::safety::RunId;

const IMAGE_PORT: u16 = 8787;

/// Starts the reference server with these defects. Only the binary knows how.
pub type Launcher = fn(Vec<String>) -> BoxFuture<'static, anyhow::Result<LaunchedServer>>;

pub struct LaunchedServer {
    pub url: String,
    pub key: String,
    pub other_key: String,
    /// The server stops when this is dropped.
    pub server: Box<dyn Any + Send>,
}

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Without --url")]
pub struct TargetArgs {
    /// The defects of the built-in reference: none, or the 16 reported of the vendor's staging [default: spec]
    #[arg(long, value_parser = ["spec", "staging"], conflicts_with_all = ["url", "image"])]
    profile: Option<String>,
    /// Switch on a documented defect in the built-in reference. Repeatable
    #[arg(long = "defect", value_name = "ID", conflicts_with_all = ["url", "image"])]
    defects: Vec<String>,
    /// Leave a defect of the profile out of the built-in reference. Repeatable
    #[arg(long = "without-defect", value_name = "ID", conflicts_with_all = ["url", "image"])]
    without_defects: Vec<String>,
    /// Start a container of this image with Docker, work on it, and remove it
    #[arg(long, conflicts_with = "url")]
    pub image: Option<String>,
    /// The port that the container listens on
    #[arg(long, value_name = "PORT", default_value_t = IMAGE_PORT, requires = "image")]
    image_port: u16,
    /// Set NAME=VALUE in the container, or pass NAME on from the environment. Repeatable
    #[arg(long, value_name = "NAME[=VALUE]", requires = "image")]
    image_env: Vec<String>,
}

impl TargetArgs {
    /// For the commands that a report suggests. A value for the container may be a secret, so only its name is given,
    /// and the command refuses to start until the environment has it.
    pub fn words(&self) -> String {
        let names = self.image_env.iter().filter_map(|variable| variable.split('=').next());
        words(&[
            &option("profile", &self.profile),
            &option("defect", &self.defects),
            &option("without-defect", &self.without_defects),
            &option("image", &self.image),
            &option("image-port", Some(self.image_port).filter(|port| *port != IMAGE_PORT)),
            &option("image-env", names),
        ])
    }

    /// Refuses any deployment but that of the `earlier` run. The built-in reference gets the defects that it had; an
    /// address is never taken from a report, since the key would be sent to it.
    pub fn resume(&mut self, connection: &ConnectionArgs, earlier: &Run) -> Result<(), Failure> {
        let TargetInfo { url, embedded, defects, image, .. } = &earlier.target;
        let is_ours = connection.url.is_none() && self.image.is_none();
        let (is_same, advice) = if let Some(image) = image {
            (self.image.as_ref() == Some(image), format!("the image {image}: pass that as --image"))
        } else if *embedded {
            if self.profile.is_none() && self.defects.is_empty() && self.without_defects.is_empty()
            {
                self.defects = defects.clone().map_or(earlier.defects.clone(), Vec::from_iter);
            }
            let chosen = self.chosen_defects().map_err(usage)?;
            let advice = "the built-in reference, with the defects that it had: name no deployment and no defect";
            (is_ours && defects.as_ref().is_none_or(|had| *had == chosen), advice.to_owned())
        } else {
            let named = connection.url.as_ref().map(|url| Target::remote(connection, url));
            let named = named.transpose()?.map(|it| it.client.redactor().line(it.client.url()));
            (named.as_ref() == Some(url), format!("{url}: pass that as --url"))
        };
        match is_same {
            true => Ok(()),
            false => Err(usage(anyhow!("the report that --rerun names is of {advice}"))),
        }
    }

    /// Those of the built-in reference.
    pub fn chosen_defects(&self) -> anyhow::Result<BTreeSet<String>> {
        let documented = agents_fixtures::defects();
        let mut named = self.defects.iter().chain(&self.without_defects);
        if let Some(unknown) = named.find(|id| agents_fixtures::defect(id).is_none()) {
            let hint = did_you_mean(unknown, documented.iter().map(|defect| &defect.id));
            bail!("there is no defect {unknown:?}{hint}");
        }
        let is_staging = self.profile.as_deref() == Some("staging");
        let in_profile = documented.iter().filter(|defect| is_staging && defect.staging);
        let all = in_profile.map(|defect| &defect.id).chain(&self.defects);
        Ok(all.filter(|id| !self.without_defects.contains(id)).cloned().collect())
    }
}

/// A deployment that is ready for requests. Follow it with [`stop`](Self::stop).
pub struct Target {
    pub client: Client,
    pub other_key: Option<String>,
    server: Option<Box<dyn Any + Send>>,
    container: Option<Container>,
}

impl Target {
    pub async fn start(
        connection: &ConnectionArgs,
        args: &TargetArgs,
        launcher: Option<Launcher>,
    ) -> Result<Self, Failure> {
        if let Some(url) = &connection.url {
            Self::remote(connection, url)
        } else if let Some(image) = &args.image {
            let container = Container::start(image, args.image_port, &args.image_env).await?;
            let mut published =
                connection.connection(&container.url, &container.key).map_err(usage)?;
            published.container_port = Some(args.image_port);
            let client = Client::new(published)?;
            let other_key = container.other_key.clone();
            Ok(Self { client, other_key, server: None, container: Some(container) })
        } else {
            let defects = Vec::from_iter(args.chosen_defects().map_err(usage)?);
            Self::embedded(connection, defects, launcher).await
        }
    }

    pub fn remote(connection: &ConnectionArgs, url: &str) -> Result<Self, Failure> {
        let key = required_key().map_err(usage)?;
        let other_key = key_in(OTHER_KEY_VARIABLE).map_err(usage)?;
        if other_key.as_ref() == Some(&key) {
            return Err(usage(anyhow!(
                "{OTHER_KEY_VARIABLE} must be another company's key, not the same one"
            )));
        }
        let client = connection.client(url, &key).map_err(usage)?;
        Ok(Self { client, other_key, server: None, container: None })
    }

    /// The built-in reference. It has keys of its own: those in the environment are not sent to it.
    pub async fn embedded(
        connection: &ConnectionArgs,
        defects: Vec<String>,
        launcher: Option<Launcher>,
    ) -> Result<Self, Failure> {
        let launch =
            launcher.context("this build has no reference server: pass --url").map_err(usage)?;
        let LaunchedServer { url, key, other_key, server } =
            launch(defects).await.map_err(usage)?;
        let client = connection.client(&url, &key).map_err(usage)?;
        Ok(Self { client, other_key: Some(other_key), server: Some(server), container: None })
    }

    pub fn is_embedded(&self) -> bool {
        self.server.is_some()
    }

    /// Call it before the work, since the id is what `cleanup --run` needs after a kill.
    pub fn announce(&self, run_id: &RunId) {
        if !self.is_embedded() {
            note(&format!("Run {run_id} on {}", self.client.redactor().line(self.client.url())));
        }
    }

    pub async fn stop(self) -> anyhow::Result<()> {
        match self.container {
            Some(container) => container.remove().await,
            None => Ok(()),
        }
    }
}
