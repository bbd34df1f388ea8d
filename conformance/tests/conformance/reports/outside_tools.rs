//! The reports, read by programs that we did not write. `ci/test-second-tier` provides what these need.

use std::path::Path;
use std::process::Command;

use agents_conformance::outcome::Run;
use agents_conformance::report::Format;
use serde_json::{Value, json};

use super::render;
use super::sample::{hostile, mixed};

/// Runs `command` on a file that holds `text`, and returns what it prints.
fn run_on(command: &mut Command, name: &str, text: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, text).unwrap();
    let output =
        command.env("HOME", folder.path()).arg(path).output().expect("the program is installed");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
#[ignore = "second tier: needs xmllint, and the schema that JUNIT_SCHEMA names"]
fn junit_is_valid_under_the_common_schema() {
    let schema = std::env::var_os("JUNIT_SCHEMA").expect("JUNIT_SCHEMA names junit-10.xsd");
    for run in [mixed(), hostile(), Run::of(Vec::new())] {
        let mut xmllint = Command::new("xmllint");
        run_on(
            xmllint.args(["--nonet", "--noout", "--schema"]).arg(Path::new(&schema)),
            "report.xml",
            &render(Format::Junit, &run),
        );
    }
}

/// Opens the report in Chromium and evaluates `script` there, after the page's own.
fn in_chromium(run: &Run, script: &str) -> Value {
    let probe = format!(
        "<script>addEventListener('load', () => {{
            const $ = (selector) => document.querySelector(selector);
            const shown = () => [...document.querySelectorAll('.check .name > code')]
                .filter((id) => id.checkVisibility()).map((id) => id.textContent);
            const type = (text) => {{ $('[name=query]').value = text; $('#filter').dispatchEvent(new Event('input')); }};
            document.body.textContent = 'RESULT' + JSON.stringify((() => {{ {script} }})()) + 'RESULT';
        }})</script>"
    );
    let mut chromium = Command::new("chromium");
    // Chromium's sandbox does not start as root, which CI often is. No name resolves, so it calls nobody.
    chromium.args([
        "--headless",
        "--no-sandbox",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        "--dump-dom",
    ]);
    let dom = run_on(&mut chromium, "report.html", &(render(Format::Html, run) + &probe));
    serde_json::from_str(dom.split("RESULT").nth(1).unwrap())
        .unwrap_or_else(|_| panic!("the script failed: {dom}"))
}

#[test]
#[ignore = "second tier: needs chromium"]
fn the_html_report_filters_by_verdict_clause_defect_and_text() {
    let seen = in_chromium(
        &mixed(),
        "const seen = {headline: $('h1').innerText, all: shown().length, drifted: document.querySelectorAll('.matrix .broken').length};
         $('[value=pass]').click(); seen.withoutPasses = $('output').value;
         $('.totals [data-verdict=skip]').click(); seen.skips = shown();
         $('[data-query=TASK-1]').click(); seen.clause = shown();
         $('[data-query=kind-filter-ignored]').click(); seen.defect = shown();
         $('.check:not([hidden]) > summary').click(); seen.evidence = $('.check[open] pre').checkVisibility();
         type('TASKS prior'); seen.typed = shown();
         return seen;",
    );
    let expected = json!({
        "headline": "Does not conform", "all": 8, "drifted": 2, "withoutPasses": "5 of 8",
        "skips": ["tasks/priority-late"], "clause": ["tasks/body"], "defect": ["events/kind-filter"], "evidence": true,
        "typed": ["tasks/priority-late", "tasks/priority"],
    });
    assert_eq!(seen, expected);
}

#[test]
#[ignore = "second tier: needs chromium"]
fn hostile_text_stays_text_in_a_browser() {
    let seen = in_chromium(
        &hostile(),
        "return [document.title, document.images.length, shown().length, $('samp').textContent.includes('<script>')];",
    );
    assert_eq!(seen, json!(["Does not conform · Agents API conformance", 0, 8, true]));
}
