//! Runs a deployment in a container, for `--image`.

use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use testcontainers::bollard::models::PortBinding;
use testcontainers::core::ContainerPort;
use testcontainers::runners::AsyncRunner;
use testcontainers::{ContainerAsync, GenericImage, ImageExt};

use super::connection::{KEY_VARIABLE, OTHER_KEY_VARIABLE, key_in};
use crate::client::{Client, Connection};

const READY_WITHIN: Duration = Duration::from_secs(120);
/// Where the reference's image looks for its keys.
const REFERENCE_KEYS: &str = "AGENTS_REFERENCE_KEYS";

pub struct Container {
    pub url: String,
    pub key: String,
    pub other_key: Option<String>,
    running: ContainerAsync<GenericImage>,
}

impl Container {
    /// With no key in the environment it makes two up, and offers them as the reference takes them.
    ///
    /// A key from the environment enters the container only if `variables` names it.
    pub async fn start(image: &str, port: u16, variables: &[String]) -> anyhow::Result<Self> {
        let (name, tag) = name_and_tag(image);
        let port = ContainerPort::Tcp(port);
        let mut request =
            GenericImage::new(name, tag).with_exposed_port(port).with_startup_timeout(READY_WITHIN);
        if docker_is_local() {
            request = request.with_host_config_modifier(move |config| {
                let loopback =
                    PortBinding { host_ip: Some("127.0.0.1".to_owned()), host_port: None };
                config.publish_all_ports = Some(false);
                config.port_bindings = Some([(port.to_string(), Some(vec![loopback]))].into());
            });
        }
        let (key, other_key) = match key_in(KEY_VARIABLE) {
            Some(key) => (key, key_in(OTHER_KEY_VARIABLE)),
            None => {
                let [key, other] =
                    [(); 2].map(|()| format!("nv_sk_{:032x}", rand::random::<u128>()));
                request = request.with_env_var(REFERENCE_KEYS, format!("{key},{other}"));
                (key, Some(other))
            }
        };
        for variable in variables {
            request = match variable.split_once('=') {
                Some((name, value)) => request.with_env_var(name, value),
                None => {
                    let value = std::env::var(variable)
                        .context("--image-env names a variable that is not set")?;
                    request.with_env_var(variable, value)
                }
            };
        }
        let running = request
            .start()
            .await
            .with_context(|| format!("cannot start a container of {image}"))?;
        let address = async {
            anyhow::Ok(format!(
                "http://{}:{}",
                running.get_host().await?,
                running.get_host_port_ipv4(port).await?
            ))
        };
        let url = address
            .await
            .with_context(|| format!("the container of {image} stopped, or published no port"))?;
        let container = Self { url, key, other_key, running };
        container.ready().await?;
        Ok(container)
    }

    /// Any answer below 500 will do: a deployment need have no health route.
    async fn ready(&self) -> anyhow::Result<()> {
        let (client, started) =
            (Client::new(Connection::new(&self.url, &self.key)?)?, Instant::now());
        while !client.status().once().await.is_ok_and(|reply| reply.status < 500) {
            if !self.running.is_running().await? {
                let log =
                    String::from_utf8_lossy(&self.running.stderr_to_vec().await?).into_owned();
                let last = client.redactor().line(log.lines().last().unwrap_or_default());
                bail!("the container stopped before it answered: {last}");
            } else if started.elapsed() > READY_WITHIN {
                bail!("the container did not answer within {READY_WITHIN:?}; see --image-port");
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        Ok(())
    }

    pub async fn remove(self) -> anyhow::Result<()> {
        self.running.rm().await.context("cannot remove the container")
    }
}

/// Whether a port on Docker's loopback is on ours, so that the container need not be open to the network.
fn docker_is_local() -> bool {
    let by_socket = std::env::var("DOCKER_HOST").map_or(true, |host| host.starts_with("unix:"));
    by_socket && !std::path::Path::new("/.dockerenv").exists()
}

/// The two are joined again with a colon, so a digest splits in the same way as a tag.
fn name_and_tag(image: &str) -> (&str, &str) {
    image.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((image, "latest"))
}

#[cfg(test)]
mod tests {
    use super::name_and_tag;

    #[test]
    fn a_port_in_an_image_name_is_not_its_tag() {
        assert_eq!(name_and_tag("host.example:5000/api"), ("host.example:5000/api", "latest"));
        assert_eq!(name_and_tag("host.example:5000/api:1.2"), ("host.example:5000/api", "1.2"));
        assert_eq!(name_and_tag("api@sha256:0a1b"), ("api@sha256", "0a1b"));
    }
}
