//! The reader, on entries in the manner of each program that saves them.

use std::io::{Cursor, Read, repeat};
use std::time::Duration;

use agents_conformance::har::{self, Body, Entry, Extent, MAX_ENTRY_BYTES, Message};
use rstest::rstest;
use serde_json::{Value, json};

fn entry(response: Value) -> Value {
    let request = json!({"method": "GET", "url": "https://api.example/v1/agents"});
    json!({"startedDateTime": "2026-03-01T10:00:00.5+01:00", "request": request, "response": response})
}

fn file(entries: &[Value]) -> String {
    let log = json!({"version": "1.2", "pages": [{"entries": [1]}], "entries": entries, "_n": 1});
    format!("{:#}", json!({"log": log}))
}

fn read(source: impl Read) -> Result<Vec<Entry>, String> {
    har::read(source).and_then(Iterator::collect).map_err(|error| format!("{error:#}"))
}

fn only(entry: Value) -> Entry {
    read(file(&[entry]).as_bytes()).unwrap().remove(0)
}

#[rstest]
#[case::plain(json!({"size": 2, "text": "{}"}), "{}", Extent::Whole)]
#[case::base64(json!({"text": "e3\r\n0", "encoding": "base64"}), "{}", Extent::Whole)]
#[case::bad_base64(json!({"text": "{}", "encoding": "base64"}), "", Extent::Absent)]
#[case::size_as_compressed(json!({"size": 1, "compression": 1, "text": "{}"}), "{}", Extent::Whole)]
#[case::size_with_headers(json!({"size": 300, "text": "{}"}), "{}", Extent::Whole)]
#[case::cut(json!({"size": 2_000_000, "text": "{\"a"}), "{\"a", Extent::Start)]
#[case::not_kept(json!({"size": 70, "mimeType": "application/json"}), "", Extent::Absent)]
#[case::left_out(json!({"size": 0, "text": "", "comment": "Not included."}), "", Extent::Absent)]
#[case::null(json!({"size": -1, "text": null}), "", Extent::Absent)]
fn a_body_is_whole_only_if_the_file_holds_all_of_it(
    #[case] content: Value,
    #[case] text: &str,
    #[case] extent: Extent,
) {
    let body = only(entry(json!({"status": 200, "content": content}))).answer.body;
    assert_eq!(body, Body { bytes: text.into(), extent, is_redacted: false });
}

#[rstest]
#[case(json!({"status": 0, "content": {}, "_error": "net::ERR_FAILED"}), Some("net::ERR_FAILED"))]
#[case(json!({"status": -1, "headers": [], "_error": null}), None)]
#[case(Value::Null, None)]
fn a_lost_answer_has_no_status(#[case] response: Value, #[case] failure: Option<&str>) {
    let entry = only(entry(response));
    assert_eq!((entry.status, entry.failure.as_deref()), (None, failure));
}

#[test]
fn chromiums_additions_are_understood() {
    let headers = json!([{"name": ":status", "value": "200"}, {"name": "Content-Type", "value": "text/event-stream"}]);
    let mut saved = entry(json!({"status": 200, "headers": headers, "content": {"size": 0}}));
    saved["_fromCache"] = "disk".into();
    saved["time"] = 12.5.into();
    saved["timings"] = json!({"blocked": -1, "ssl": null, "receive": 2});
    saved["_eventSourceMessages"] =
        json!([{"time": 1.5, "eventName": "delta", "eventId": "7", "data": "a\nb"}]);

    let entry = only(saved);

    assert_eq!(entry.started.to_rfc3339(), "2026-03-01T09:00:00.500+00:00");
    assert_eq!((entry.duration.as_micros(), entry.receiving.as_micros()), (12_500, 2_000));
    assert!(entry.is_from_cache);
    assert_eq!(entry.answer.headers, [("content-type".into(), "text/event-stream".into())]);
    assert_eq!(entry.answer.body.bytes, b"event: delta\nid: 7\ndata: a\ndata: b\n\n");
    assert_eq!(entry.answer.body.extent, Extent::Start);
}

#[test]
fn a_mark_windows_line_ends_and_half_a_surrogate_pair_do_no_harm() {
    let clean = file(&[entry(json!({"status": 200, "content": {"text": "HALF"}}))]);
    let saved = format!("\u{feff}\n{}\n\n", clean.replace("HALF", r"\udc80")).replace('\n', "\r\n");
    let entries = read(saved.as_bytes()).unwrap();
    assert!(String::from_utf8_lossy(&entries[0].answer.body.bytes).contains('\u{fffd}'));
}

#[rstest]
#[case(b"", "the file is empty")]
#[case(b"<!doctype html>", "this is no HAR file: it has no `log.entries`")]
#[case(br#"{"format": 1, "checks": []}"#, "this is no HAR file: it has no `log.entries`")]
#[case(b"\xff\xfe{\0", "the file is in UTF-16: save it as UTF-8")]
#[case(b"\x1f\x8b\x08", "the file is compressed: unpack it first")]
#[case(br#"{"log": {"entries": [{"time": 1}]}}"#, "in entry 1: missing field `startedDateTime`")]
#[case(
    br#"{"log": {"entries": [{"time": "s3cret"}]}}"#,
    "in entry 1: invalid type: string, expected f64"
)]
#[case(br#"{"log": {"entries": []}} {}"#, "after the last entry: more follows the end of the log")]
fn what_is_no_har_file_is_refused_with_its_cause(#[case] file: &[u8], #[case] message: &str) {
    assert_eq!(read(file).unwrap_err(), message);
}

#[test]
fn a_file_that_is_cut_anywhere_is_said_to_be() {
    let answered = entry(json!({"status": 200, "content": {"size": -1, "text": "é\u{1}\""}}));
    let whole = file(&[answered.clone(), answered]);
    for length in 1..whole.len() {
        let error = read(&whole.as_bytes()[..length]).unwrap_err();
        assert!(error.contains("the file ends early"), "at {length}: {error}");
    }
}

#[test]
fn an_endless_entry_is_refused_at_the_limit() {
    let mut endless = repeat(b'a').take(u64::MAX);
    let start = Cursor::new(r#"{"log": {"entries": [{"comment": ""#);
    assert_eq!(read(start.chain(&mut endless)).unwrap_err(), "in entry 1: it is longer than 64 MB");
    assert!(u64::MAX - endless.limit() <= MAX_ENTRY_BYTES as u64);
}

#[test]
fn what_is_written_reads_the_same_across_many_buffers() {
    let message = |bytes: Vec<u8>, extent| Message {
        headers: vec![("content-type".into(), "text/plain".into())],
        body: Body { bytes, extent, is_redacted: extent == Extent::Start },
    };
    let entries = (0..40).map(|number| Entry {
        duration: Duration::from_micros(1_001 * number as u64),
        method: "POST".into(),
        url: format!("https://api.example/v1/agents?n={number}"),
        request: message("é".repeat(number).into(), Extent::Whole),
        status: Some(200),
        answer: message(vec![b'a' + number as u8; 3_000 * number], Extent::Start),
        ..Entry::default()
    });
    let mut written = Vec::new();
    har::write(&mut written, entries.clone().map(Ok)).unwrap();
    assert!(read(&written[..]).unwrap().into_iter().eq(entries));
}
