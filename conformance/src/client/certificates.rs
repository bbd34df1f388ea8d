//! Reads the authorities that a user trusts, and says in plain words why a TLS connection was refused.

use reqwest::Certificate;

/// Words of the TLS library's message, and what they mean. The first that occurs applies.
const FAILURES: [(&str, &str); 11] = [
    (
        "CaUsedAsEndEntity",
        "the server's certificate is marked as an authority's, as `openssl req -x509` does by default, so it cannot \
         also be a server's. Make it again with `-addext basicConstraints=critical,CA:FALSE -addext \
         subjectAltName=DNS:HOST` (or IP:ADDRESS), and pass that one as --ca-cert",
    ),
    (
        "UnknownIssuer",
        "the server's certificate comes from an issuer that is not trusted. Pass the issuer's certificate as \
         --ca-cert, and have the server send any intermediate ones",
    ),
    (
        "BadSignature",
        "the server's certificate was not signed by the trusted authority of that name. If the authority was made \
         again, pass the new one as --ca-cert",
    ),
    (
        "UnsupportedCertVersion",
        "the server's certificate is of version 1, which cannot name a host. Issue it again with a subjectAltName",
    ),
    (
        "not valid for any names",
        "the server's certificate names no host, since a common name does not count. Make it again with `-addext \
         subjectAltName=DNS:HOST` (or IP:ADDRESS)",
    ),
    (
        "not valid for name",
        "the server's certificate is for another host. Use one of its names in --url, or add this one to its \
         subjectAltName",
    ),
    (
        "certificate expired",
        "the server's certificate has expired. Renew it, or correct this machine's clock",
    ),
    (
        "not valid yet",
        "the server's certificate is not valid yet. Check this machine's clock, and the issuer's",
    ),
    (
        "EkuError",
        "the server's certificate is not meant for a server. Issue it again with extendedKeyUsage=serverAuth",
    ),
    (
        "CertificateRequired",
        "the server asks for a client certificate, and the harness has none. Reach it through a proxy that presents one",
    ),
    ("InvalidContentType", "the server does not speak TLS on this port. Try http:// in --url"),
];

/// None if `cause` is no failure of TLS that is known here.
pub(super) fn in_plain_words(cause: &str) -> Option<String> {
    let (_, meaning) = FAILURES.iter().find(|(words, _)| cause.contains(words))?;
    let names =
        cause.split_once("is only valid for ").map(|(_, names)| format!(". It is for {names}"));
    Some(format!("{meaning}{}", names.unwrap_or_default()))
}

/// Every certificate in PEM files that were joined in any way. If one cannot be read, none is.
pub(super) fn read(pem: &[u8]) -> Result<Vec<Certificate>, &'static str> {
    if pem.contains(&0) {
        return Err("some of it is DER or UTF-16; save it as PEM, in UTF-8");
    }
    // The parser passes over a marker that does not begin its line.
    let text = String::from_utf8_lossy(pem).replace("-----BEGIN", "\n-----BEGIN");
    let text = text.replace("CERTIFICATE-----", "CERTIFICATE-----\n");
    let lines: Vec<_> = text.split(['\r', '\n', '\u{feff}']).map(str::trim).collect();
    let markers = lines.iter().filter(|line| line.ends_with("CERTIFICATE-----")).count();
    if markers == 0 {
        return Err("it holds no certificate in PEM form");
    }
    // Only a client that is built with them parses what is between the markers.
    let parse = |all: &Vec<Certificate>| {
        reqwest::Client::builder().no_proxy().tls_certs_only(all.clone()).build().is_ok()
    };
    Certificate::from_pem_bundle(lines.join("\n").as_bytes())
        .ok()
        .filter(|all| all.len() * 2 == markers && parse(all))
        .ok_or("a certificate in it is damaged or of another kind; `openssl x509 -in FILE` writes a plain one")
}
