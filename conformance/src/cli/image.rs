//! Runs a deployment in a container, for `--image`. The `docker` command knows contexts, TLS and registries' logins.

use std::net::Ipv4Addr;
use std::path::Path;
use std::process::Output;
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use tokio::process::Command;
use url::Url;

use super::connection::{KEY_VARIABLE, OTHER_KEY_VARIABLE, key_in};
use crate::client::{Client, Connection};

const READY_WITHIN: Duration = Duration::from_secs(120);
/// Where the reference's image looks for its keys.
const REFERENCE_KEYS: &str = "AGENTS_REFERENCE_KEYS";
const LOOPBACK: &str = "127.0.0.1";

/// It is removed when this is dropped.
pub struct Container {
    pub url: String,
    pub key: String,
    pub other_key: Option<String>,
    name: String,
}

impl Container {
    /// With no key in the environment it makes two up, and offers them as the reference takes them.
    ///
    /// A key from the environment enters the container only if `variables` names it.
    pub async fn start(image: &str, port: u16, variables: &[String]) -> anyhow::Result<Self> {
        let is_known = |name: &String| name.contains('=') || std::env::var_os(name).is_some();
        ensure!(variables.iter().all(is_known), "--image-env names a variable that is not set");
        let host = published_host().await?;
        let interface = if host == LOOPBACK { LOOPBACK } else { "" };
        let name = format!("agents-conformance-{:016x}", rand::random::<u64>());
        let publish = format!("--publish={interface}::{port}");
        let mut run = docker(&["run", "--detach", "--name", &name, &publish]);
        let (key, other_key) = match key_in(KEY_VARIABLE)? {
            Some(key) => (key, key_in(OTHER_KEY_VARIABLE)?),
            None => {
                let [key, other] =
                    [(); 2].map(|()| format!("nv_sk_{:032x}", rand::random::<u128>()));
                // By name, since other users of the machine can read a command's arguments.
                run.env(REFERENCE_KEYS, format!("{key},{other}")).args(["--env", REFERENCE_KEYS]);
                (key, Some(other))
            }
        };
        run.args(variables.iter().map(|variable| format!("--env={variable}"))).args(["--", image]);

        let mut container = Self { url: String::new(), key, other_key, name };
        answer_of(run).await.with_context(|| format!("cannot start a container of {image}"))?;
        let address = answer_of(docker(&["port", &container.name, &port.to_string()])).await;
        let address = address.with_context(|| format!("the container of {image} stopped"))?;
        let published = address.lines().next().and_then(|line| line.rsplit(':').next());
        container.url = format!("http://{host}:{}", published.unwrap_or_default());
        container.ready().await?;
        Ok(container)
    }

    /// Any answer below 500 will do: a deployment need have no health route.
    async fn ready(&self) -> anyhow::Result<()> {
        let (client, started) =
            (Client::new(Connection::new(&self.url, &self.key)?)?, Instant::now());
        while !client.status().once().await.is_ok_and(|reply| reply.status < 500) {
            let running = docker(&["inspect", "--format={{.State.Running}}", &self.name]);
            if answer_of(running).await? != "true" {
                let log = docker(&["logs", &self.name]).output().await?.stderr;
                let log = String::from_utf8_lossy(&log);
                let last = client.redactor().line(log.lines().last().unwrap_or_default());
                bail!("the container stopped before it answered: {last}");
            } else if started.elapsed() > READY_WITHIN {
                bail!("the container did not answer within {READY_WITHIN:?}; see --image-port");
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        Ok(())
    }

    /// Unlike dropping it, this tells of a failure.
    pub async fn remove(self) -> anyhow::Result<()> {
        answer_of(self.removal()).await.map(drop).context("cannot remove the container")
    }

    fn removal(&self) -> Command {
        docker(&["rm", "--force", "--volumes", &self.name])
    }
}

impl Drop for Container {
    fn drop(&mut self) {
        _ = self.removal().into_std().output();
    }
}

/// Where Docker's published ports are. On loopback, the container need not be open to the network.
async fn published_host() -> anyhow::Result<String> {
    let daemon = docker(&["context", "inspect", "--format={{.Endpoints.docker.Host}}"]);
    let remote = Url::parse(&answer_of(daemon).await?).ok().filter(|url| url.scheme() != "npipe");
    match remote.as_ref().and_then(Url::host_str) {
        Some(host) => Ok(host.to_owned()),
        None if is_beside_the_containers().await? => {
            let bridge = "--format={{with index .IPAM.Config 0}}{{or .Gateway .Subnet}}{{end}}";
            let bridge = answer_of(docker(&["network", "inspect", bridge, "bridge"])).await?;
            gateway(&bridge).context("cannot find the address of Docker's host")
        }
        None => Ok(LOOPBACK.to_owned()),
    }
}

/// Whether the harness is in a container itself, with the daemon outside it.
async fn is_beside_the_containers() -> anyhow::Result<bool> {
    let own_name = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default();
    Ok(Path::new("/.dockerenv").exists()
        && answer_of(docker(&["info", "--format={{.Name}}"])).await? != own_name.trim())
}

/// A daemon that has just made its bridge names only the subnet, whose first address it has taken.
fn gateway(address_or_subnet: &str) -> Option<String> {
    let address: Ipv4Addr = match address_or_subnet.split_once('/') {
        Some((subnet, _)) => (subnet.parse::<Ipv4Addr>().ok()?.to_bits() | 1).into(),
        None => address_or_subnet.parse().ok()?,
    };
    Some(address.to_string())
}

fn docker(arguments: &[&str]) -> Command {
    let mut command = Command::new("docker");
    command.args(arguments).kill_on_drop(true);
    command
}

async fn answer_of(mut command: Command) -> anyhow::Result<String> {
    let Output { status, stdout, stderr } =
        command.output().await.context("--image needs the `docker` command")?;
    ensure!(status.success(), "{}", String::from_utf8_lossy(&stderr).trim().replace('\n', " "));
    Ok(String::from_utf8_lossy(&stdout).trim().to_owned())
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_gateway_is_the_one_named_or_the_first_address_of_the_subnet() {
        let found = ["172.17.0.9", "172.17.0.0/16", ""].map(super::gateway);
        assert_eq!(found, [Some("172.17.0.9".into()), Some("172.17.0.1".into()), None]);
    }
}
