use std::sync::Arc;

use agents_conformance::outcome::{Run, Verdict};
use parking_lot::Mutex;
use rstest::rstest;
use serde_json::{Value, json};
use tokio::process::Command;

use super::inventory;
use crate::support::binary::{finish, harness_at, report};
use crate::support::json_path;
use crate::support::mutant::{on, refusal};
use crate::support::proxy::Proxy;
use crate::support::reference::{client, reference};

/// Standard output, standard error, and every file that `check` can write.
async fn outputs(mut command: Command) -> Vec<(&'static str, String)> {
    let folder = tempfile::tempdir().unwrap();
    let files = ["json", "junit", "html", "markdown", "write-baseline"];
    for file in files {
        command.arg(format!("--{file}")).arg(folder.path().join(file));
    }
    let ended = finish(command).await;
    assert_eq!(ended.status, Some(1), "{ended:#?}");
    let written =
        files.map(|file| (file, std::fs::read_to_string(folder.path().join(file)).unwrap()));
    written.into_iter().chain([("stdout", ended.stdout), ("stderr", ended.stderr)]).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn no_output_holds_a_secret_even_when_the_deployment_repeats_them_all() {
    let server = reference(&[]).await;
    let gate = "gateway-password";
    let secrets = Arc::new(Mutex::new(vec![
        server.key().to_owned(),
        server.other_key().to_owned(),
        gate.to_owned(),
    ]));
    let known = Arc::clone(&secrets);
    let indiscreet = on("* /agents/*/**|/agents/*")
        .response(move |_, response| {
            for path in ["**.secret", "**.upload_url", "**.download_url"] {
                json_path::edit(&mut response.json, path, &|value| {
                    known.lock().extend(value.as_str().map(str::to_owned))
                });
            }
            // Leading the body, they are not cut off. Only what this answer or the first three reveal is sure to be known.
            if let Some(fields) = response.json.as_object_mut() {
                let text = Value::from(fields.clone()).to_string();
                let known = known.lock();
                let told: Vec<_> = known
                    .iter()
                    .enumerate()
                    .filter(|(index, secret)| *index < 3 || text.contains(*secret))
                    .collect();
                fields.shift_insert(0, "debug".to_owned(), json!(format!("{told:?}")));
            }
        })
        // Failures, so that the exchanges which handle secrets are shown.
        .and(on("GET /agents/*/webhooks|/agents/*/deliverables").refuse(500, "internal_error"))
        .and(on("POST /webhooks/hooks/*").refuse(400, "invalid_input"))
        .and(
            on("GET /**")
                .when(|request| request.header("authorization").is_none())
                .answer(200, json!("wrong bytes")),
        );
    let proxy = Proxy::start(server.url(), indiscreet).await;
    let mut command = harness_at(
        &proxy.url,
        server.key(),
        &["check", "--header", &format!("X-Gate: {gate}"), "--wait", "2s"],
    );
    command.args([
        "--only",
        "HOOK-?",
        "--only",
        "DELIV-5",
        "--only",
        "DELIV-6",
        "--only",
        "traffic/*",
    ]);
    command.env("NAIVE_OTHER_API_KEY", server.other_key());

    let outputs = outputs(command).await;

    let secrets = secrets.lock();
    assert!(
        secrets.iter().any(|secret| secret.starts_with("http"))
            && secrets.iter().any(|secret| secret.starts_with("whsec_"))
    );
    assert!(outputs[0].1.contains("debug") && outputs[0].1.contains("[redacted]"));
    for ((name, text), secret) in
        outputs.iter().flat_map(|output| secrets.iter().map(move |secret| (output, secret)))
    {
        // The tail is the part that grants access, and no format escapes it.
        assert!(!text.contains(&secret[secret.len() - 12..]), "{name} holds {secret}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn no_retry_or_leftover_holds_a_signature_that_was_echoed_alone() {
    let server = reference(&[]).await;
    let signatures = Arc::<Mutex<Vec<String>>>::default();
    let (noted, echoed) = (Arc::clone(&signatures), Arc::clone(&signatures));
    let echo = move |body: &mut Value| {
        let last = echoed.lock().last().cloned().unwrap_or_default();
        body["message"] = format!("echo {last} {}", last.to_uppercase()).into();
    };
    let indiscreet = on("POST /webhooks/hooks/*")
        .request(move |request| {
            noted.lock().extend(request.header("x-naive-signature").map(Into::into))
        })
        .answer(502, json!({}))
        .edit("", echo.clone())
        .and(on("DELETE /agents/*").refuse(409, "conflict").edit("error", echo))
        .and(on("GET /agents/*/events").drop_query("kind"));
    let proxy = Proxy::start(server.url(), indiscreet).await;
    let args = ["check", "--only", "hooks/*/bare-hex", "--only", "events/kind-filter"];

    let outputs = outputs(harness_at(&proxy.url, server.key(), &args)).await;

    let run: Run = serde_json::from_str(&outputs[0].1).unwrap();
    for shown in [&run.retries[0].error, &run.leftovers[0]] {
        assert!(shown.contains("echo [redacted] [redacted]"), "{shown}");
    }
    for (name, text) in outputs {
        let holds = |signature: &String| text.to_lowercase().contains(&signature[..16]);
        assert!(!signatures.lock().iter().any(holds), "{name} holds a signature");
    }
}

#[tokio::test]
async fn markup_and_escapes_from_a_deployment_stay_text() {
    let server = reference(&[]).await;
    let attack = "<script>alert(1)</script>\u{1b}[2J\u{9b}]]>\"'`\n::error::forged";
    let mut error = refusal(attack);
    error["error"]["message"] = attack.into();
    let mutant = on("GET /agents/status")
        .set("harness_sha256", attack)
        .and(on("GET /agents/*/events").when_query("kind").set("items.*.seq", attack))
        .and(on("GET /agents/*").when_status(404).status(500).set("", error));
    let proxy = Proxy::start(server.url(), mutant).await;
    let args = ["check", "--only", "events/kind-filter", "--only", "traffic/no-server-error"];

    for (name, text) in outputs(harness_at(&proxy.url, server.key(), &args)).await {
        assert!(!text.contains(['\u{1b}', '\u{9b}']) || name == "json", "{name} holds an escape");
        assert!(!text.contains("\n::error::"), "{name} lets the deployment start a line");
        if matches!(name, "html" | "junit") {
            assert!(text.contains("alert(1)") && !text.contains("<script>alert"), "{name}");
        }
    }
}

#[rstest]
#[case::a_gigabyte_of_json("application/json", "[0,")]
#[case::a_stream_that_never_ends("text/event-stream", "data: {}\n\n")]
#[tokio::test(flavor = "multi_thread")]
async fn a_flood_ends_the_checks_that_meet_it_and_not_the_run(
    #[case] content_type: &'static str,
    #[case] piece: &'static str,
) {
    let server = reference(&[]).await;
    let company = client(server.url(), server.key());
    let before = inventory(&company).await;
    let flood = on("GET /agents/*/events").when_query("kind").flood(content_type, piece);
    let proxy = Proxy::start(server.url(), flood).await;

    let args =
        ["check", "--only", "EVENT-3", "--only", "events/after", "--timeout", "5s", "--wait", "5s"];
    let run = report(harness_at(&proxy.url, server.key(), &args)).await;

    let verdict = |id| run.checks.iter().find(|check| check.id == id).unwrap().verdict;
    assert!(matches!(verdict("events/kind-filter"), Verdict::Error | Verdict::Inconclusive));
    assert_eq!(verdict("events/after"), Verdict::Pass);
    assert_eq!(inventory(&company).await, before);
}
