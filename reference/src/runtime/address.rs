//! Keeps outbound notifications away from the server's own network.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use url::{Host, Url};

/// Filters at connection time, so a name cannot pass a check and then resolve to something else.
pub struct PublicOnly;

impl Resolve for PublicOnly {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let addresses = tokio::net::lookup_host((name.as_str().to_owned(), 0)).await?;
            Ok(Box::new(addresses.filter(|address| is_public(address.ip()))) as Addrs)
        })
    }
}

/// Judges what can be judged without resolving. A literal address never reaches the resolver.
pub fn may_be_public(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => {
            name.trim_end_matches('.').rsplit('.').next() != Some("localhost")
        }
        Some(Host::Ipv4(address)) => is_public_v4(address),
        Some(Host::Ipv6(address)) => is_public_v6(address),
        None => false,
    }
}

fn is_public(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    let is_reserved = matches!(
        address.octets(),
        [0 | 224..=255, ..] | [100, 64..=127, ..] | [192, 0, 0, _] | [198, 18 | 19, ..]
    );
    !(is_reserved || address.is_loopback() || address.is_private() || address.is_link_local())
}

/// Only global unicast passes, less the ranges that tunnel to an IPv4 address.
fn is_public_v6(address: Ipv6Addr) -> bool {
    let [first, second, ..] = address.segments();
    let is_tunnel = first == 0x2002 || (first, second) == (0x2001, 0);
    first & 0xe000 == 0x2000 && !is_tunnel
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("http://127.0.0.1/", false)]
    #[case("http://2130706433/", false)]
    #[case("http://0x7f.1/", false)]
    #[case("http://0.0.0.0/", false)]
    #[case("http://10.1.2.3/", false)]
    #[case("http://172.31.0.1/", false)]
    #[case("http://192.168.0.1/", false)]
    #[case("http://169.254.0.7/", false)]
    #[case("http://100.64.0.1/", false)]
    #[case("http://[::1]/", false)]
    #[case("http://[::ffff:10.0.0.1]/", false)]
    #[case("http://[fe80::1]/", false)]
    #[case("http://[fd00::1]/", false)]
    #[case("http://[2002:a00:1::]/", false)]
    #[case("http://LOCALHOST./", false)]
    #[case("http://app.localhost/", false)]
    #[case("http://172.32.0.1/", true)]
    #[case("http://[2600::1]/", true)]
    #[case("https://example.com/", true)]
    fn notify_3_private_targets_are_told_from_public_ones(
        #[case] url: Url,
        #[case] is_public: bool,
    ) {
        assert_eq!(may_be_public(&url), is_public);
    }
}
