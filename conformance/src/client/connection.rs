//! How to reach a deployment, and where else a client may go on its word.

use std::net::IpAddr;
use std::time::Duration;

use reqwest::Certificate;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use url::{Host, Url};

use super::{Error, certificates, flaw_in_key};

#[derive(Clone)]
pub struct Connection {
    pub(super) url: Url,
    pub(super) key: String,
    pub(super) headers: HeaderMap,
    pub(super) authorities: Vec<Certificate>,
    /// None follows `HTTPS_PROXY` and its kin, except on loopback.
    pub proxy: Option<Url>,
    /// How long one request may take, and how long one read of a stream may wait.
    pub timeout: Duration,
    /// A rate to keep to, whatever the deployment announces.
    pub calls_per_minute: Option<u32>,
    /// For a deployment in a container, the port that it listens on inside. It cannot know where that is published,
    /// so the URLs that it hands out for its own loopback are sent to the published address instead.
    pub container_port: Option<u16>,
}

impl Connection {
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

    /// `url` may have a path prefix, and may end in `/` or `/v1`.
    pub fn new(url: &str, key: &str) -> Result<Self, Error> {
        let key = key.trim();
        if let Some(flaw) = flaw_in_key(key) {
            return Err(Error::Settings(format!("the key {flaw}")));
        }
        Ok(Self {
            url: base_url(url)?,
            key: key.to_owned(),
            headers: HeaderMap::new(),
            authorities: Vec::new(),
            proxy: None,
            timeout: Self::DEFAULT_TIMEOUT,
            calls_per_minute: None,
            container_port: None,
        })
    }

    /// Adds `Name: value` to every request to the deployment's origin. The value is treated as a secret.
    pub fn add_header(&mut self, line: &str) -> Result<(), Error> {
        let malformed = || settings("an extra header must have the form `Name: value`");
        let (name, value) = line.split_once(':').ok_or_else(malformed)?;
        let name = HeaderName::try_from(name.trim()).map_err(|_| malformed())?;
        if name == AUTHORIZATION {
            return Err(settings(
                "`Authorization` carries the key, so it cannot be an extra header",
            ));
        }
        let mut value = HeaderValue::try_from(value.trim()).map_err(|_| malformed())?;
        value.set_sensitive(true);
        self.headers.append(name, value);
        Ok(())
    }

    /// Trusts the certificate authorities in a PEM bundle, beside the system's.
    pub fn trust(&mut self, pem: &[u8]) -> Result<(), Error> {
        self.authorities.extend(certificates::read(pem).map_err(settings)?);
        Ok(())
    }

    /// Where a request to a handed-out URL goes. A deployment must not steer the harness at the harness's own
    /// machine, or at a cloud's metadata service.
    pub(super) fn destination(&self, url: Url) -> Result<Url, String> {
        let link_local = match address(&url) {
            Some(IpAddr::V4(address)) => address.is_link_local(),
            Some(IpAddr::V6(address)) => address.is_unicast_link_local(),
            None => false,
        };
        let shares_loopback = is_loopback(&self.url) && self.container_port.is_none();
        let fault = if !is_http(&url) {
            "is not HTTP"
        } else if url.origin() == self.url.origin() {
            return Ok(url);
        } else if is_loopback(&url) && url.port_or_known_default() == self.container_port {
            let mut published = self.url.clone();
            published.set_path(url.path());
            published.set_query(url.query());
            return Ok(published);
        } else if link_local {
            "is link-local"
        } else if address(&url).is_some_and(|address| address.is_unspecified()) {
            "names no host"
        } else if is_loopback(&url) && !shares_loopback {
            "points at the harness's own machine"
        } else {
            return Ok(url);
        };
        Err(format!("the deployment handed out a URL that {fault}, so it was not followed"))
    }
}

fn settings(message: &str) -> Error {
    Error::Settings(message.to_owned())
}

/// The messages leave the URL out, since a bad one may hold a key.
fn base_url(text: &str) -> Result<Url, Error> {
    let mut url = Url::parse(text)
        .ok()
        .filter(is_http)
        .ok_or_else(|| settings("the URL must be absolute and start with http:// or https://"))?;
    if !url.username().is_empty() || url.password().is_some() || url.query().is_some() {
        return Err(settings("the URL must not hold a user name, a password or a query"));
    }
    let path = url.path().trim_end_matches('/');
    let prefix = path.strip_suffix("/v1").unwrap_or(path).to_owned();
    url.set_path(&prefix);
    url.set_fragment(None);
    Ok(url)
}

fn is_http(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}

fn address(url: &Url) -> Option<IpAddr> {
    match url.host()? {
        Host::Ipv4(address) => Some(address.into()),
        Host::Ipv6(address) => Some(address.to_canonical()),
        Host::Domain(_) => None,
    }
}

pub(super) fn is_loopback(url: &Url) -> bool {
    url.host_str() == Some("localhost")
        || address(url).is_some_and(|address| address.is_loopback() || address.is_unspecified())
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("https://api.example/gate")]
    #[case("https://api.example/gate/")]
    #[case("https://api.example/gate/v1")]
    #[case(" HTTPS://API.example/gate/v1/ ")]
    fn spellings_of_one_address_agree(#[case] url: &str) {
        assert_eq!(base_url(url).unwrap().as_str(), "https://api.example/gate");
    }

    #[rstest]
    #[case("https://me:hunter2@api.example")]
    #[case("https://api.example/?key=hunter2")]
    #[case("api.example/hunter2")]
    fn a_bad_address_is_refused_without_being_repeated(#[case] url: &str) {
        assert!(!base_url(url).unwrap_err().to_string().contains("hunter2"));
    }

    #[rstest]
    #[case("https://api.example", "https://bucket.example/a", true)]
    #[case("http://127.0.0.1:1", "http://localhost:2/a", true)]
    #[case("https://api.example", "http://127.0.0.1:2/a", false)]
    #[case("https://api.example", "http://[::ffff:127.0.0.1]/a", false)]
    #[case("http://127.0.0.1:1", "http://169.254.0.1/a", false)]
    #[case("https://api.example", "file:///a", false)]
    #[case("http://127.0.0.1:1", "http://0.0.0.0:2/a", false)]
    fn handed_out_urls_are_classified(#[case] base: &str, #[case] url: &str, #[case] ok: bool) {
        let connection = Connection::new(base, "nv_sk_test").unwrap();
        assert_eq!(connection.destination(url.parse().unwrap()).is_ok(), ok);
    }

    #[test]
    fn a_containers_own_address_leads_to_where_it_is_published() {
        let mut connection = Connection::new("http://localhost:32770", "nv_sk_test").unwrap();
        connection.container_port = Some(8787);
        let destination =
            |url: &str| connection.destination(url.parse().unwrap()).map(String::from);
        assert_eq!(
            destination("http://0.0.0.0:8787/a?b=c").unwrap(),
            "http://localhost:32770/a?b=c"
        );
        assert!(destination("http://127.0.0.1:9000/a").is_err());
    }
}
