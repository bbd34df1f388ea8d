use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};
use rstest::rstest;
use serde_json::{Value, json};

use super::*;

const SIGNATURE: &str = "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08";
const SECRET: &str = "Zk9/x+Qw7&Lm2>>?Pv8Rt4Yb";

fn having_seen(body: &Value) -> Redactor {
    let redactor = Redactor::default();
    redactor.learn_from(body.to_string().as_bytes());
    redactor
}

#[test]
fn a_secret_that_was_handed_out_is_hidden_wherever_it_returns() {
    let redactor = Redactor::default();
    redactor.learn_from(
        br#"{"hook": {"secret": "open sesame"}, "upload_url": "https://s3.example/o?sig=abcdef"}"#,
    );
    let shown = redactor.redact("open sesame, ?s=open+sesame, PUT /o?sig=abcdef");
    assert_eq!(shown, "[redacted], ?s=[redacted], PUT [redacted]");
}

#[test]
fn secrets_are_hidden_by_field_and_by_prefix_without_being_learnt() {
    let shown =
        Redactor::default().redact(r#"{"download_url": "https:\/\/a\/b", "hint": "nv_sk_a1"}"#);
    assert_eq!(shown, r#"{"download_url": "[redacted]", "hint": "[redacted]"}"#);
}

#[test]
fn a_line_is_redacted_before_it_is_cut_and_holds_no_escape() {
    let redactor = Redactor::default();
    redactor.learn("hunter2hunter2");
    let line = redactor.line(&format!("\x1b[2J{}hunter2hunter2", "a".repeat(LINE_CHARS - 11)));
    assert!(line.starts_with(" [2J") && line.ends_with("[redact…"), "{line}");
}

#[rstest]
#[case::in_an_array(json!({"items": [{"hooks": [[{"secret": SIGNATURE}]]}]}))]
#[case::in_a_bare_array(json!([{"secret": SIGNATURE}]))]
#[case::as_an_array(json!({"signingSecrets": ["other", SIGNATURE]}))]
#[case::as_an_object(json!({"secret": {"current": {"value": SIGNATURE}}}))]
#[case::in_json_within_json(json!({"result": json!({"secret": SIGNATURE}).to_string()}))]
#[case::after_a_prefix(json!({"note": format!("it is whsec_{SIGNATURE}")}))]
#[case::in_a_query(json!({"download_url": format!("https://a.example/b?X-Amz-Signature={SIGNATURE}")}))]
#[case::under_any_name(json!({"download_url": format!("https://a.example/b?s={SIGNATURE}")}))]
#[case::in_a_token(json!({"upload_url": format!("/files/b?token=1798.7.{SIGNATURE}")}))]
#[case::in_a_path(json!({"download_url": format!("https://a.example/{SIGNATURE}/b.txt")}))]
#[case::in_prose(json!({"message": format!("see https://a.example/b?x=1&amp;sig={SIGNATURE}")}))]
fn a_secret_is_learnt_wherever_it_stands(#[case] body: Value) {
    assert_eq!(having_seen(&body).redact(&format!("got {SIGNATURE}.")), "got [redacted].");
}

#[rstest]
#[case::json(r"Zk9\/x+Qw7\u0026Lm2\u003e\u003E?Pv8Rt4Yb".into())]
#[case::json_twice(r"Zk9\\\/x+Qw7\\u0026Lm2>>?Pv8Rt4Yb".into())]
#[case::query("Zk9%2fx%2BQw7%26Lm2%3E%3E%3FPv8Rt4Yb".into())]
#[case::query_twice("Zk9%252Fx%252BQw7%2526Lm2>>?Pv8Rt4Yb".into())]
#[case::html("Zk9&#x2F;x&#43;Qw7&amp;Lm2&gt;&gt;?Pv8Rt4Yb".into())]
#[case::hex(hex::encode_upper(SECRET))]
#[case::base64(STANDARD.encode(SECRET))]
#[case::base64_for_urls(URL_SAFE.encode(SECRET))]
#[case::in_capitals(SIGNATURE.to_uppercase())]
#[case::cut_short(SIGNATURE[..32].into())]
#[case::a_digest_in_base64(STANDARD.encode(hex::decode(SIGNATURE).unwrap()).replace('=', ""))]
fn a_secret_is_hidden_in_any_encoding(#[case] echo: String) {
    let redactor = having_seen(&json!({"secret": SECRET, "signature": SIGNATURE}));
    assert_eq!(redactor.redact(&format!("é%20 {echo} \\/é")), "é%20 [redacted] \\/é");
}

#[rstest]
fn a_secret_is_hidden_within_longer_base64(#[values("user:", "Bearer ", "Basic ")] before: &str) {
    let shown = having_seen(&json!({"secret": SECRET}))
        .redact(&STANDARD.encode(format!("{before}{SECRET}")));
    assert!(shown.contains("[redacted]") && shown.len() < 28, "{shown}");
}

#[test]
fn ordinary_evidence_stays_readable() {
    let (agent, id) = ("0198c5c2-7d1e-7c3a-9f00-5b1f6f0a2c11", "dlv_01J9ZK3V7Q8X4M2N6P");
    let query = "X-Amz-Date=20270101T120000Z&type=application%2Fjson&name=report-2027-01.csv";
    let redactor = having_seen(&json!({
        "id": id,
        "sha256": SIGNATURE,
        "download_url": format!("https://files.example/{agent}/{id}/{SIGNATURE}?{query}&s=aB3dE6gH9jK2mN5pQ8"),
        "details": {"signature": "mismatch"},
        "secrets": ["AWS_S3_ACCESS_KEY_ID"],
    }));
    let text = format!(
        r#"https://files.example/v1/agents/{agent}?cursor={id} {SIGNATURE} 20270101T120000Z
           application/json report-2027-01.csv key_subject_mismatch {{"secret":null,"secrets":["AWS_S3_ACCESS_KEY_ID"],"input_tokens":5}}"#
    );
    assert_eq!(redactor.redact(&text), text);
}

proptest::proptest! {
    #[test]
    fn no_surroundings_reveal_a_secret(
        before in r#"([%&#;\\"u0-9é]|sig=|"secret":){0,8}"#,
        after in r#"[%&#;\\"u0-9é]{0,8}"#,
    ) {
        let redactor = Redactor::default();
        redactor.learn("41hunter2%");
        redactor.learn("41hunter2%0 and more");
        let shown = redactor.redact(&format!("{before}41hunter2%{after}"));
        assert!(!shown.contains("hunter"), "{shown}");
    }
}
