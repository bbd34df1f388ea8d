use agents_conformance::outcome::{CheckResult, Run, Verdict};
use agents_conformance::report::Format;
use insta::assert_snapshot;

use super::sample::{check, failure, mixed};
use super::{render, verbose};

#[test]
fn the_terminal_report_explains_each_failure() {
    assert_snapshot!("terminal", render(Format::Terminal, &mixed()));
    assert_snapshot!("verbose", verbose(&mixed()));
}

#[test]
fn the_json_report_keeps_its_fields() {
    let checks =
        mixed().checks.into_iter().filter(|check| check.id == "events/kind-filter").collect();
    assert_snapshot!("json", render(Format::Json, &Run { checks, window_matrix: None, ..mixed() }));
}

#[test]
fn the_junit_report_has_a_case_for_each_check() {
    assert_snapshot!("junit", render(Format::Junit, &mixed()));
}

#[test]
fn the_markdown_report_sums_up_the_run() {
    assert_snapshot!("markdown", render(Format::Markdown, &mixed()));
}

#[test]
fn the_html_report_holds_the_whole_run() {
    let page = render(Format::Html, &mixed());
    assert_snapshot!("html", &page[page.find("<header").unwrap()..page.find("<script>").unwrap()]);
}

#[test]
fn the_html_report_loads_nothing() {
    let page = render(Format::Html, &mixed());
    for loader in ["src=", "<link", "url(", "@import"] {
        assert!(!page.contains(loader), "{loader}");
    }
}

#[test]
fn a_run_of_skips_is_not_green_in_junit() {
    let report =
        render(Format::Junit, &Run::of(vec![check("tasks/body", "TASK-1", Verdict::Skip)]));
    assert!(report.contains(r#"tests="2" failures="0" errors="1""#), "{report}");
}

#[test]
fn the_markdown_report_fits_a_job_summary_however_much_fails() {
    let mut broken = failure("events/after", "EVENT-2", None);
    broken.mismatches[0].actual = "x".repeat(10_000);
    broken.mismatches = vec![broken.mismatches[0].clone(); 5];
    let report = render(Format::Markdown, &Run::of(vec![broken; 120]));
    assert!(
        report.len() < 128 * 1024 && report.contains("The other 70 are in"),
        "{}",
        report.len()
    );
}

#[test]
fn a_defect_is_not_called_absent_while_a_check_for_it_was_skipped() {
    let looking = |id, verdict| CheckResult {
        looks_for: vec!["mode-coerced".into()],
        ..check(id, "TASK-2", verdict)
    };
    let run = Run::of(vec![
        looking("tasks/mode", Verdict::Pass),
        looking("tasks/mode-case", Verdict::Skip),
    ]);
    let page = render(Format::Html, &run);
    assert!(page.contains("Could not tell") && !page.contains("Not found"));
}
