use agents_conformance::outcome::Run;
use agents_conformance::report::Format;
use rstest::rstest;

use super::sample::{hostile, mixed};
use super::{render, verbose};

#[rstest]
fn no_control_character_or_workflow_command_gets_through(
    #[values(Format::Terminal, Format::Junit, Format::Markdown, Format::Html)] format: Format,
) {
    let report = render(format, &hostile());
    let is_harmful =
        |each: char| (each.is_control() && each != '\n') || matches!(each, '\u{ffff}' | '\u{202e}');
    assert_eq!(report.chars().find(|each| is_harmful(*each)), None);
    assert!(report.contains("u{1b}"), "an escape is shown, not dropped");
    assert!(!report.contains("##["));
}

#[test]
fn no_line_on_a_terminal_starts_with_a_workflow_command() {
    for report in [render(Format::Terminal, &hostile()), verbose(&hostile())] {
        assert!(!report.lines().any(|line| line.trim_start().starts_with("::")));
        assert!(!report.contains(['\x1b', '\r', '\u{202e}']) && !report.contains("##["));
    }
}

#[test]
fn json_reads_back_as_exactly_what_was_seen() {
    assert_eq!(serde_json::from_str::<Run>(&render(Format::Json, &hostile())).unwrap(), hostile());
}

#[rstest]
fn markup_gains_no_element(#[values(Format::Junit, Format::Html)] format: Format) {
    let (attacked, plain) = (render(format, &hostile()), render(format, &mixed()));
    for tag in ["<script", "<img", "</pre>", "</details>", "]]>"] {
        assert_eq!(attacked.matches(tag).count(), plain.matches(tag).count(), "{tag}");
    }
}

#[test]
fn markdown_gains_no_markup_outside_its_literal_blocks() {
    let outside = |run: &Run| -> String {
        let report = render(Format::Markdown, run);
        let prose: String =
            report.split_inclusive('\n').filter(|line| !line.starts_with("    ")).collect();
        regex_lite::Regex::new(r"\\.").unwrap().replace_all(&prose, "").into_owned()
    };
    let (attacked, plain) = (outside(&hostile()), outside(&mixed()));
    for syntax in ["<", "|", "`", "[", "#", "@", "://", "www."] {
        assert_eq!(attacked.matches(syntax).count(), plain.matches(syntax).count(), "{syntax}");
    }
}
