//! The options, shared by every command that talks to a deployment, that say how to reach it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, bail};

use super::destinations::note;
use crate::client::{Client, Connection, Redactor, flaw_in_key};
use crate::report::invocation::{Invocation, option, words};

pub const KEY_VARIABLE: &str = "NAIVE_API_KEY";
pub const OTHER_KEY_VARIABLE: &str = "NAIVE_OTHER_API_KEY";

/// Values that may hold a secret are parsed here and not by clap, whose errors would repeat them.
#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Connection")]
pub struct ConnectionArgs {
    /// The deployment's address, with any path prefix. Its key is read from NAIVE_API_KEY
    #[arg(long)]
    pub url: Option<String>,
    /// Stay inside this existing child project, and make no other
    #[arg(long, value_name = "ID")]
    pub user_id: Option<String>,
    /// Send "Name: value" with every request to the deployment's origin. Repeatable
    #[arg(long = "header", value_name = "HEADER")]
    headers: Vec<String>,
    /// Connect through this HTTP proxy [default: HTTPS_PROXY, HTTP_PROXY and NO_PROXY]
    #[arg(long, value_name = "URL")]
    proxy: Option<String>,
    /// Also trust the certificate authorities in this PEM file
    #[arg(long, value_name = "PATH")]
    ca_cert: Option<PathBuf>,
    /// Send no more than this many requests a minute [default: as the deployment's headers and refusals allow]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    calls_per_minute: Option<u32>,
    /// How long one request may take
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = positive_duration)]
    timeout: Duration,
}

impl Default for ConnectionArgs {
    fn default() -> Self {
        let timeout = Connection::DEFAULT_TIMEOUT;
        Self {
            url: None,
            user_id: None,
            headers: Vec::new(),
            proxy: None,
            ca_cert: None,
            calls_per_minute: None,
            timeout,
        }
    }
}

impl ConnectionArgs {
    pub fn client(&self, url: &str, key: &str) -> anyhow::Result<Client> {
        let client = Client::new(self.connection(url, key)?)?;
        client.pacer().report_waits(note);
        Ok(client)
    }

    /// For a command that has no built-in reference to fall back on.
    pub fn required_client(&self) -> anyhow::Result<Client> {
        self.client(self.url.as_ref().context("pass the deployment's --url")?, &required_key()?)
    }

    /// For the commands that a report suggests. What may be a secret is left to a variable of the shell's.
    pub fn invocation(&self, command: &str) -> Invocation {
        let from_variable = |name: &str| {
            format!(
                "\"${{{}:?}}\"",
                name.to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_")
            )
        };
        let headers = self.headers.iter().map(|header| {
            let name = header.split(':').next().unwrap_or_default().trim();
            option("header", [format!("{name}: ")]) + &from_variable(&format!("HEADER_{name}"))
        });
        let proxy = match &self.proxy {
            Some(proxy) if proxy.contains('@') => format!("--proxy {}", from_variable("PROXY")),
            proxy => option("proxy", proxy),
        };
        let timeout = (self.timeout != Connection::DEFAULT_TIMEOUT).then(|| written(self.timeout));
        let place = words(&[&option("url", &self.url), &option("user-id", &self.user_id)]);
        let target = words(&[
            &Redactor::default().redact(&place),
            &headers.collect::<Vec<_>>().join(" "),
            &proxy,
            &option("ca-cert", self.ca_cert.as_deref().map(Path::display)),
            &option("calls-per-minute", self.calls_per_minute),
            &option("timeout", timeout),
        ]);
        let (command, has_a_url) = (command.to_owned(), self.url.is_some());
        Invocation { command, target, has_a_url, ..Invocation::default() }
    }

    pub fn connection(&self, url: &str, key: &str) -> anyhow::Result<Connection> {
        let mut connection = Connection::new(url, key)?;
        connection.timeout = self.timeout;
        connection.calls_per_minute = self.calls_per_minute;
        if let Some(proxy) = &self.proxy {
            let proxy = proxy.parse().ok().filter(url::Url::has_host);
            connection.proxy =
                Some(proxy.context("--proxy must be a URL, such as http://proxy.example:3128")?);
        }
        for header in &self.headers {
            connection.add_header(header)?;
        }
        if let Some(path) = &self.ca_cert {
            let trusted = std::fs::read(path)
                .map_err(anyhow::Error::from)
                .and_then(|pem| Ok(connection.trust(&pem)?));
            trusted.with_context(|| format!("cannot use {} as --ca-cert", path.display()))?;
        }
        Ok(connection)
    }
}

/// None if the variable is unset or blank, as a CI system leaves a secret that it does not have. A key that came with
/// quotes or the like is refused, by the name of its variable.
pub fn key_in(variable: &str) -> anyhow::Result<Option<String>> {
    let key = std::env::var_os(variable).map(|key| key.to_string_lossy().trim().to_owned());
    let key = key.filter(|key| !key.is_empty());
    match key.as_deref().and_then(flaw_in_key) {
        Some(flaw) => bail!("{variable} {flaw}; set it to the key alone"),
        None => Ok(key),
    }
}

pub fn required_key() -> anyhow::Result<String> {
    key_in(KEY_VARIABLE)?.with_context(|| format!("set {KEY_VARIABLE} to the deployment's key"))
}

/// A whole number and a unit: `500ms`, `30s`, `5m`, `2h`, `7d`.
pub fn duration(text: &str) -> Result<Duration, &'static str> {
    let units = [("ms", 1), ("s", 1_000), ("m", 60_000), ("h", 3_600_000), ("d", 86_400_000)];
    let milliseconds = units.into_iter().find_map(|(unit, factor)| {
        Some(u64::from(text.strip_suffix(unit)?.parse::<u32>().ok()?) * factor)
    });
    milliseconds
        .map(Duration::from_millis)
        .ok_or("write a whole number and a unit, such as 500ms, 30s, 5m, 2h or 7d")
}

pub fn positive_duration(text: &str) -> Result<Duration, &'static str> {
    Some(duration(text)?)
        .filter(|duration| !duration.is_zero())
        .ok_or("it must be longer than zero")
}

/// As [`duration`] reads it.
pub fn written(duration: Duration) -> String {
    match duration.subsec_millis() {
        0 => format!("{}s", duration.as_secs()),
        _ => format!("{}ms", duration.as_millis()),
    }
}
