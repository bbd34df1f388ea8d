//! The terminal's summary: how long it is, and what it points at.

use agents_conformance::outcome::{
    CheckResult, Exchange, RecordedRequest, RecordedResponse, Run, Verdict,
};
use agents_conformance::report::Format;

use super::sample::{check, failure};
use super::{render, verbose};

/// So many failures that have nothing in common.
fn unrelated(count: u32) -> Run {
    let failing = |number: u32| {
        let mut failed = failure(&format!("events/case-{number}"), "EVENT-2", None);
        failed.mismatches[0].subject = "field".repeat(number as usize + 1);
        failed
    };
    Run::of((0..count).map(failing).collect())
}

#[test]
fn the_summary_fits_a_screen_however_much_fails() {
    for count in [1, 2, 3, 4, 15, 16, 17, 18, 19, 20, 21, 500] {
        let report = render(Format::Terminal, &unrelated(count));
        let is_wide =
            |line: &&str| line.chars().count() > 100 && !line.contains("agents-conformance");
        assert!(
            report.lines().count() <= 36 && !report.lines().any(|line| is_wide(&line)),
            "{report}"
        );
        let shown = report.matches("NEW DEVIATION").count();
        let rest = format!("and {} more, which -v shows", count as usize - shown);
        assert!(shown == count as usize || report.contains(&rest), "{report}");
        assert!(report.contains("^^^"), "the first is given in full: {report}");
    }
    assert_eq!(verbose(&unrelated(500)).matches("NEW DEVIATION").count(), 500);
}

#[test]
fn a_green_run_stays_short_with_hundreds_of_skips_and_warnings() {
    let case = |number: u32| CheckResult {
        warnings: vec![format!("oddity {number}")],
        ..check(
            &format!("tasks/case-{number}"),
            "TASK-1",
            [Verdict::Pass, Verdict::Skip][number as usize % 2],
        )
    };
    let report = render(Format::Terminal, &Run::of((0..500).map(case).collect()));
    assert!(report.contains("CONFORMS  250 of 500") && report.lines().count() <= 10, "{report}");
}

#[test]
fn the_pointer_stands_under_the_field_after_ids_are_shortened() {
    let mut failed = failure("tasks/window", "WINDOW-2", None);
    let mismatch = &mut failed.mismatches[0];
    mismatch.field = Some("task.window".into());
    mismatch.exchange.as_mut().unwrap().response.as_mut().unwrap().body =
        r#"{"window":0,"task":{"id":"7c9e6679-7425-40de-944b-e07fc1f90ae7","window":"asap"}}"#
            .into();

    let report = render(Format::Terminal, &Run::of(vec![failed]));

    let lines = [
        r#"  answer      200 …task":{"id":"…0ae7","window":"asap"}}"#,
        r#"                                       ^^^^^^^^^^^^^^^ task.window"#,
    ];
    assert!(report.contains(&lines.join("\n")), "{report}");
}

#[test]
fn a_field_that_is_absent_is_pointed_at_by_its_record() {
    let mut failed = failure("events/kinds/envelope", "EVENT-8", None);
    (failed.mismatches[0].field, failed.mismatches[0].actual) =
        (Some("items.1.data.text".into()), "nothing".into());
    let report = render(Format::Terminal, &Run::of(vec![failed]));
    assert!(report.contains(&format!("{:39}^ lacks data.text", "")), "{report}");
}

#[test]
fn an_inconclusive_shows_what_was_asked_and_what_the_model_did() {
    let exchange = |method: &str, route: &str, sent: &str, answer: &str| Exchange {
        request: RecordedRequest {
            method: method.into(),
            url: format!("http://deployment.invalid/v1/agents/a1/{route}"),
            body: sent.into(),
            ..Default::default()
        },
        response: Some(RecordedResponse { status: 200, body: answer.into(), ..Default::default() }),
        ..Exchange::default()
    };
    let exchanges = vec![
        exchange(
            "POST",
            "tasks",
            r#"{"text":"Ask me a question."}"#,
            r#"{"task":{"status":"queued"}}"#,
        ),
        exchange(
            "GET",
            "tasks/t1",
            "",
            r#"{"task":{"status":"done","result":"No\u001b.","error":null}}"#,
        ),
        exchange(
            "GET",
            "events",
            "",
            r#"{"items":[{"kind":"tool_call","data":{"name":"deliver","argum"#,
        ),
    ];
    let run = Run::of(vec![CheckResult {
        exchanges,
        ..check("tasks/reply", "TASK-13", Verdict::Inconclusive)
    }]);

    for format in [Format::Terminal, Format::Markdown, Format::Junit, Format::Html] {
        let report = render(format, &run);
        for words in ["Ask me a question.", "called deliver; the task was last seen done", "u{1b}."]
        {
            assert!(report.contains(words), "{format:?} lacks {words}: {report}");
        }
    }
}
