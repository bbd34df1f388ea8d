use agents_conformance::client::{Client, Connection};
use axum::http::StatusCode;
use rstest::rstest;

use super::nginx::{Certificates, Nginx, SERVER};
use super::{KEY, Mock};

/// The status of an answer from a server with the certificate `server`, or why none came.
async fn connect(certificates: &Certificates, trusted: Option<String>) -> String {
    let mock = Mock::start(|_| StatusCode::OK).await;
    let front = Nginx::start(certificates, "server", &mock.url, "").await;
    let mut connection = Connection::new(&front.url, KEY).unwrap();
    trusted.inspect(|pem| connection.trust(pem.as_bytes()).unwrap());
    let reply = Client::new(connection).unwrap().status().once().await;
    reply.map_or_else(|error| error.to_string(), |reply| format!("answered {}", reply.status))
}

#[rstest]
#[case::as_openssl_makes_it(SERVER, "(or IP:ADDRESS), and pass that one as --ca-cert")]
#[case::with_no_name("-addext basicConstraints=critical,CA:FALSE", "names no host")]
#[case::as_the_message_says(&format!("-addext basicConstraints=critical,CA:FALSE {SERVER}"), "answered 200")]
#[tokio::test]
#[ignore = "second tier: needs nginx and openssl"]
async fn a_self_signed_certificate_works_or_the_fix_is_given(
    #[case] options: &str,
    #[case] words: &str,
) {
    let certificates = Certificates::new().await;
    certificates.make("server", options).await;
    let outcome = connect(&certificates, Some(certificates.read("server.pem"))).await;
    assert!(outcome.contains(words), "{outcome}");
}

#[tokio::test]
#[ignore = "second tier: needs nginx and openssl"]
async fn each_other_fault_of_a_certificate_gets_plain_words() {
    let certificates = Certificates::new().await;
    let explains = async |trusted: Option<String>, words: &str| {
        let outcome = connect(&certificates, trusted).await;
        assert!(outcome.contains(words), "{words}: {outcome}");
    };
    let ca = || Some(certificates.read("ca.pem"));

    certificates.issue("server", "-addext subjectAltName=DNS:other.example").await;
    explains(ca(), "is for another host").await;
    explains(ca(), "other.example").await;
    certificates.issue("server", &format!("{SERVER} -addext extendedKeyUsage=clientAuth")).await;
    explains(ca(), "not meant for a server").await;

    certificates.issue("server", SERVER).await;
    explains(None, "an issuer that is not trusted").await;
    explains(Some(Certificates::new().await.read("ca.pem")), "If the authority was made again")
        .await;

    certificates.make("server", &format!("-addext basicConstraints=CA:FALSE {SERVER}")).await;
    let for_no_time = "x509 -in server.pem -CA ca.pem -CAkey ca.key -days 0 -out server.pem";
    certificates.openssl(for_no_time).await;
    tokio::time::sleep(std::time::Duration::from_secs(1)).await;
    explains(ca(), "has expired").await;
}

#[tokio::test]
async fn https_to_a_plain_port_gets_plain_words() {
    let mock = Mock::start(|_| StatusCode::OK).await;
    let client = crate::support::reference::client(&mock.url.replace("http", "https"), KEY);
    let error = client.status().once().await.unwrap_err();
    assert!(error.to_string().contains("does not speak TLS"), "{error}");
}

#[rstest]
#[case::with_a_bom(|pem: &str| format!("\u{feff}{pem}"))]
#[case::with_crlf(|pem: &str| pem.replace('\n', "\r\n"))]
#[case::with_no_final_newline(|pem: &str| pem.trim().to_owned())]
#[case::with_all_three(|pem: &str| format!("\u{feff}{}", pem.trim().replace('\n', "\r\n")))]
#[case::indented_among_comments(|pem: &str| format!("# ours\n{}", pem.trim()).replace('\n', "\n  "))]
#[tokio::test]
#[ignore = "second tier: needs nginx and openssl"]
async fn both_of_two_joined_files_are_trusted(#[case] saved: fn(&str) -> String) {
    let certificates = Certificates::new().await;
    certificates.make("other", "").await;
    certificates.issue("server", SERVER).await;
    for files in [["ca.pem", "other.pem"], ["other.pem", "ca.pem"]] {
        let joined = files.map(|file| saved(&certificates.read(file))).concat();
        assert_eq!(connect(&certificates, Some(joined)).await, "answered 200");
    }
}

#[rstest]
#[case::cut_short(|pem: &str| pem[..200].to_owned())]
#[case::without_its_start(|pem: &str| pem[40..].to_owned())]
#[case::without_a_line(|pem: &str| format!("{}{}", &pem[..93], &pem[158..]))]
#[case::with_trust_settings(|pem: &str| pem.replace("CERTIFICATE", "TRUSTED CERTIFICATE"))]
#[case::in_utf_16(|pem: &str| pem.chars().flat_map(|character| [character, '\0']).collect())]
#[tokio::test]
#[ignore = "second tier: needs openssl"]
async fn a_file_is_refused_whole_if_one_certificate_cannot_be_read(
    #[case] damaged: fn(&str) -> String,
) {
    let sound = Certificates::new().await.read("ca.pem");
    let mut connection = Connection::new("https://api.example", KEY).unwrap();
    for joined in [sound.clone() + &damaged(&sound), damaged(&sound) + &sound] {
        assert!(connection.trust(joined.as_bytes()).is_err(), "{joined}");
    }
}
